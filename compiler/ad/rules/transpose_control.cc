#include <algorithm>

#include "compiler/ad/custom.h"
#include "compiler/ad/linear_solve.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/rules.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Control;
using ir::Value;
using ir::Values;
using ir::ValueSet;
using Operand = LinearOp::Operand;
using Operands = std::vector<Operand>;
using enum ir::OpKind;

Ints seeded_in(const Cotangents& results) {
  return ir::positions_where(results, &std::optional<Cotangent>::has_value);
}

Value settled(const std::optional<Cotangent>& cotangent, const ir::Type& type) {
  return cotangent ? cotangent->settled() : ir::full(type, 0);
}

void send(const Operand& operand, Value cotangent) {
  if (operand.is_linear()) *operand.accumulator += Cotangent(cotangent);
}

// The values whose cotangents are not zero.
ValueSet reached(ir::Op op, const Cotangents& results, const ValueSet& linear) {
  ValueSet values = ir::Flow({op}).upstream(pick(op.results(), seeded_in(results)));
  absl::erase_if(values, [&](Value value) { return !linear.contains(value); });
  return values;
}

// The sums of some operands' cotangents, which a region carries on with. An indexed read in the
// region then costs an indexed add, however large the operand.
using Sums = std::vector<Cotangent>;

Sums lend(const Operands& operands) {
  return ir::map(operands, [](const Operand& x) { return x.accumulator->lend(x.type); });
}

void restore(const Operands& operands, const Sums& sums) {
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i].accumulator->restore(operands[i].type, sums[i]);
}

// A loop carries no masks.
Values lend_values(const Operands& operands) { return map(lend(operands), &Cotangent::settled); }
Sums unmasked(const Values& sums) {
  return map(sums, [](Value sum) { return Cotangent(sum); });
}

// A region's arguments, with accumulators of their own for the linear ones.
struct Arguments {
  Arguments(ir::Function region, const Values& coefficients, const ValueSet& linear) {
    const Values arguments = values_of(region.arguments());
    accumulators.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      all.push_back({arguments[i].type(), coefficients[i],
                     linear.contains(arguments[i]) ? &accumulators[i] : nullptr});
    }
  }

  std::vector<Accumulator> accumulators;
  Operands all;
};

// A scan the other way, which carries the carries' cotangents and the sums of the invariants'.
absl::Status transpose_scan(const Control& loop, const Operands& operands,
                            const Cotangents& results, const ValueSet& linear) {
  const ir::Function body = loop.regions[0];
  const Values arguments = values_of(body.arguments());
  const ValueSet live = reached(loop.op, results, linear);
  const ir::Roles<int64_t> places = loop.cut(ir::all_axes(std::ssize(operands)));
  const auto live_ones = [&](const Ints& all) {
    return ir::pick(all, positions_among(pick(arguments, all), live));
  };
  const Ints summed = live_ones(places.invariants);
  const Ints carried = live_ones(places.carries);
  const Ints stacked = live_ones(places.inputs);
  Ints known = places.inputs;
  std::erase_if(known, [&](int64_t i) { return operands[i].is_linear(); });

  // The results whose cotangents the body takes: the carries', and then the scanned outputs'.
  Ints seeded = ir::positions_in(places.carries, carried);
  std::ranges::copy_if(seeded_in(results), std::back_inserter(seeded),
                       [&](int64_t i) { return i >= std::ssize(places.carries); });
  const Values outputs = loop.op.results();
  const Values seeds =
      ir::map(seeded, [&](int64_t i) { return settled(results[i], outputs[i].type()); });
  const Values coefficients = ir::map(operands, &Operand::coefficient);

  const auto step = [&](const Values& own) -> absl::StatusOr<Values> {
    auto next = own.begin() + std::ssize(summed);
    Cotangents cotangents(outputs.size());
    for (int64_t i : seeded) cotangents[i] = Cotangent(*next++);
    Values rows = coefficients;
    for (int64_t i : known) rows[i] = *next++;
    const Arguments inner(body, rows, linear);
    restore(ir::pick(inner.all, summed), unmasked(own));
    TG_RETURN_IF_ERROR(pull_back(body, inner.all, cotangents));
    const Values sums = lend_values(ir::pick(inner.all, summed));
    return concat(sums, ir::map(ir::pick(inner.all, ir::concat(carried, stacked)),
                                [](const Operand& x) { return x.accumulator->settled(x.type); }));
  };
  TG_ASSIGN_OR_RETURN(
      const Values all,
      scan(concat(lend_values(ir::pick(operands, summed)), first_of(seeds, carried.size())),
           concat(all_after(seeds, carried.size()), pick(coefficients, known)), loop.length(),
           !loop.is_reversed(), step));

  restore(ir::pick(operands, summed), unmasked(all));
  auto next = all.begin() + std::ssize(summed);
  for (int64_t i : ir::concat(carried, stacked)) send(operands[i], *next++);
  return absl::OkStatus();
}

// A scan that carries coefficients beside linear values cannot run backwards as it is. It is its
// own derivative, though, and that is a scan which stacks the coefficients and one which is all
// linear.
absl::Status transpose_mixed_scan(const Control& loop, const Operands& operands,
                                  const Cotangents& results) {
  ir::Graph graph = ir::Graph::beside(loop.regions[0]);
  {
    ir::Builder builder(graph.add_function("loop", loop.op.location()));
    const ir::Builder::Scope scope(builder);
    const Values arguments =
        ir::map(operands, [&](const Operand& x) { return builder.add_argument(x.type); });
    TG_RETURN_IF_ERROR(builder.finish_unnamed(builder.clone(loop.op, arguments)));
  }
  const Ints wrt = ir::positions_where(operands, &Operand::is_linear);
  TG_ASSIGN_OR_RETURN(const Linearized parts, linearize(graph.entry(), wrt, seeded_in(results)));
  Operands arguments = ir::pick(operands, wrt);
  for (Value residual : all_after(
           ir::Builder::current().inline_call(parts.primal, at_zero(operands)), results.size()))
    arguments.push_back({residual.type(), residual});
  return pull_back(parts.linear, arguments, ir::pick(results, seeded_in(results)));
}

// Whether a switch takes one of `branches`.
Value takes_any(Value index, const Ints& branches, int64_t count) {
  const Value taken = minimum(maximum(index, 0), static_cast<double>(count - 1));
  Value any = ir::full({DType::boolean, {}}, 0);
  for (int64_t branch : branches) any = any | equal(taken, static_cast<double>(branch));
  return any;
}

// A switch or a checkpoint: the same op, on the transposed regions.
absl::Status transpose_in_place(const Control& op, const Operands& operands,
                                const Cotangents& results, const ValueSet& linear) {
  const Ints summed = positions_among(op.invariants, reached(op.op, results, linear));
  const Sums sums = lend(ir::pick(operands, summed));
  const Values coefficients = ir::map(operands, &Operand::coefficient);
  std::vector<Ints> adding(summed.size());  // The regions that leave each sum other than zero.
  const auto transposed = [&](int64_t region, const Values&) -> absl::StatusOr<Values> {
    const Arguments inner(op.regions[region], coefficients, linear);
    restore(ir::pick(inner.all, summed), sums);
    TG_RETURN_IF_ERROR(pull_back(op.regions[region], inner.all, results));
    const Sums totals = lend(ir::pick(inner.all, summed));
    const Values values = map(totals, &Cotangent::settled);
    for (int64_t i : positions_where(values, [](Value total) { return !is_splat(total, 0); }))
      adding[i].push_back(region);
    return concat(values, map(totals, &Cotangent::mask));
  };
  const Control known(op.op, at_zero(operands));
  TG_ASSIGN_OR_RETURN(const Values all, known.with_regions(transposed));
  for (size_t i = 0; i < summed.size(); ++i) {
    const Operand& operand = operands[summed[i]];
    Value mask = all[summed.size() + i];
    // What feeds only the branches that are not taken is discarded, as by a select.
    if (!adding[i].empty() && adding[i].size() < op.regions.size()) {
      const Value is_used = takes_any(known.inputs[0], adding[i], std::ssize(op.regions));
      mask = mask & broadcast_in_dim(is_used, operand.type.shape, {});
    }
    operand.accumulator->restore(operand.type, is_splat(mask, 1)
                                                   ? Cotangent(all[i])
                                                   : Cotangent::zero_outside(all[i], mask));
  }
  return absl::OkStatus();
}

absl::Status transpose_linear_map(ir::Op op, const Operands& operands, const Cotangents& results) {
  const Control linear_map(op, at_zero(operands));
  Values seeds = op.results();
  for (size_t i = 0; i < seeds.size(); ++i) seeds[i] = settled(results[i], seeds[i].type());
  const auto forward = [&](const Values& own) { return linear_map.call(0, own); };
  const auto backward = [&](const Values& own) { return linear_map.call(1, own); };
  // A solve stays one, for the next derivative to find.
  TG_ASSIGN_OR_RETURN(const Values cotangents, is_linear_solve(op)
                                                   ? with_rule(LinearMap, seeds, backward, forward)
                                                   : absl::StatusOr<Values>(backward(seeds)));
  for (size_t i = 0; i < cotangents.size(); ++i)
    send(operands[linear_map.invariants.size() + i], cotangents[i]);
  return absl::OkStatus();
}

}  // namespace

absl::Status transpose_control(ir::Op op, const Operands& operands, const Cotangents& results,
                               const ValueSet& linear) {
  const Control control(op);
  const Values carries = first_of(op.results(), control.carries.size());
  switch (op.kind()) {
    case Scan:
      if (positions_among(carries, linear).size() == carries.size())
        return transpose_scan(control, operands, results, linear);
      return transpose_mixed_scan(control, operands, results);
    case While: return transpose_while(op, operands, results, linear);
    case Switch:
    case Checkpoint: return transpose_in_place(control, operands, results, linear);
    case CustomJvp: return pull_back(control.regions[0], operands, results);
    case LinearMap:
      TG_RETURN_IF_ERROR(check_reverse_mode(op.regions()[1]));
      return transpose_linear_map(op, operands, results);
    default: return error(ErrorKind::no_derivative, "{} has no transpose rule", op.name());
  }
}

}  // namespace tangram::ad
