#include <algorithm>
#include <memory>

#include "compiler/ad/custom.h"
#include "compiler/ad/linear_solve.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/rules.h"
#include "compiler/composites/loops.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Control;
using ir::Value;
using ir::Values;
using ir::ValueSet;
using enum ir::OpKind;
using Parts = std::shared_ptr<const Linearized>;

absl::StatusOr<Parts> parts_of(ir::Function region, const Ints& wrt, const Ints& of,
                               const Ints& invariant = {}) {
  TG_ASSIGN_OR_RETURN(Linearized parts, linearize(region, wrt, of, invariant));
  return std::make_shared<const Linearized>(std::move(parts));
}

Values call(ir::Function function, const Values& arguments) {
  return ir::Builder::current().inline_call(function, arguments);
}

Values coefficients(LinearFunction& linear, const Values& primals) {
  return map(primals, [&](Value x) { return linear.coefficient(x); });
}

// With the op itself as the primal.
ControlFragment unchanged(const Control& op, const ValueSet& active) {
  return {.results = ir::Builder::current().clone(op.op, op.all()),
          .wrt = positions_among(op.op.operands(), active),
          .of = positions_among(op.op.results(), active),
          .tangents = {}};
}

// What the two loops share. A carry has a tangent if it gets one in any iteration, and any
// iteration needs it.
struct LoopTangents {
  LoopTangents(const Control& loop, const ValueSet& active) {
    const Values arguments = values_of(loop.regions[0].arguments());
    const ir::Roles<Value> roles = loop.cut(arguments);
    wrt = positions_among(arguments, active);
    of = positions_among(concat(roles.carries, all_after(loop.op.results(), loop.carries.size())),
                         active);
    const auto active_ones = [&](const Values& all) {
      return pick(all, positions_among(all, active));
    };
    model = {active_ones(roles.invariants), active_ones(roles.carries), active_ones(roles.inputs)};
  }

  Ints wrt;
  Ints of;
  ir::Roles<Value> model;
};

// The first scan also stacks its body's residuals, and the second steps the tangents through those.
// ir::scan leaves out of the scanned outputs an invariant, and what is an input already.
absl::StatusOr<ControlFragment> linearize_scan(const Control& loop, const ValueSet& active) {
  const LoopTangents which(loop, active);
  TG_ASSIGN_OR_RETURN(const Parts body, parts_of(loop.regions[0], which.wrt, which.of,
                                                 ir::all_axes(std::ssize(loop.invariants))));
  TG_ASSIGN_OR_RETURN(const Values all, loop.with_regions([&](int64_t, const Values& own) {
    return call(body->primal, concat(loop.invariants, own));
  }));
  const size_t count = loop.op.results().size();
  const auto tangents = [=](LinearFunction& linear, const Values& flat) {
    const ir::Roles<Value> d = which.model.cut(flat);
    return scan(d.carries, concat(d.inputs, coefficients(linear, all_after(all, count))),
                loop.length(), loop.is_reversed(),
                [&](const Values& own) { return call(body->linear, concat(d.invariants, own)); });
  };
  return ControlFragment{first_of(all, count), which.wrt, which.of, tangents};
}

// There is nowhere to keep residuals, so the first loop only counts its iterations, and the second
// makes as many again beside the tangents.
absl::StatusOr<ControlFragment> linearize_while(const Control& loop, const ValueSet& active) {
  const LoopTangents which(loop, active);
  TG_ASSIGN_OR_RETURN(const Parts body, parts_of(loop.regions[0], which.wrt, which.of));
  erase_effects(body->primal);
  TG_ASSIGN_OR_RETURN(const ir::Counted first, counted_while(loop));
  const auto tangents = [=](LinearFunction& linear, const Values& flat) -> absl::StatusOr<Values> {
    const ir::Roles<Value> d = which.model.cut(flat);
    const ir::BodyForOutputs primal(loop, body->primal);
    const Values invariants = coefficients(linear, primal.invariants());
    const Values starts = coefficients(linear, primal.carries());
    const size_t count = starts.size();
    const auto step = [&](const Values& own) {
      const Values next = primal.call(invariants, first_of(own, count));
      return concat(
          first_of(next, count),
          call(body->linear, concat(d.invariants, all_after(own, count), all_after(next, count))));
    };
    TG_ASSIGN_OR_RETURN(
        const Values all,
        repeat(linear.coefficient(first.trips), concat(starts, d.carries), loop.max_trips(), step));
    return all_after(all, count);
  };
  return ControlFragment{first.results, which.wrt, which.of, tangents};
}

// Where each branch of a switch leaves its residuals: in further results, which the branches share
// by type. An invariant needs none.
struct ResidualSlots {
  ResidualSlots(const std::vector<Parts>& branches, size_t results) {
    for (const Parts& branch : branches) {
      const Values invariants = values_of(branch->primal.arguments());
      Ints& own = places.emplace_back();
      for (Value residual : all_after(values_of(branch->primal.results()), results)) {
        int64_t place = std::ranges::find(invariants, residual) - invariants.begin();
        const auto slot = [&] { return place - std::ssize(invariants); };
        while (slot() >= 0 && slot() < std::ssize(types) &&
               (types[slot()] != residual.type() || ir::contains(own, place)))
          ++place;
        if (slot() == std::ssize(types)) types.push_back(residual.type());
        own.push_back(place);
      }
    }
  }

  ir::Types types;
  std::vector<Ints> places;  // For each branch, among the invariants and then the slots.
};

absl::StatusOr<ControlFragment> linearize_switch(const Control& choice, const ValueSet& active,
                                                 const Ints& invariant) {
  const Ints wrt = positions_among(choice.op.operands(), active);
  const Ints of = positions_among(choice.op.results(), active);
  std::vector<Parts> branches;
  for (ir::Function region : choice.regions) {
    TG_ASSIGN_OR_RETURN(branches.emplace_back(), parts_of(region, wrt, of, invariant));
  }
  const size_t count = choice.op.results().size();
  const ResidualSlots slots(branches, count);
  const auto with_residuals = [&](int64_t branch, const Values&) {
    const Values outputs = call(branches[branch]->primal, choice.invariants);
    Values kept = concat(choice.invariants,
                         map(slots.types, [](const ir::Type& type) { return full(type, 0); }));
    for (size_t i = count; i < outputs.size(); ++i)
      kept[slots.places[branch][i - count]] = outputs[i];
    return concat(first_of(outputs, count), all_after(kept, choice.invariants.size()));
  };
  TG_ASSIGN_OR_RETURN(const Values all, choice.with_regions(with_residuals));
  const auto tangents = [=](LinearFunction& linear, const Values& d) {
    const Values kept = concat(choice.invariants, all_after(all, count));
    return switch_on(
        linear.coefficient(choice.inputs[0]), std::ssize(branches), [&](int64_t branch) {
          return call(branches[branch]->linear,
                      concat(d, coefficients(linear, pick(kept, slots.places[branch]))));
        });
  };
  return ControlFragment{first_of(all, count), wrt, of, tangents};
}

// The operands are the only residuals.
absl::StatusOr<ControlFragment> linearize_by_recomputing(const Control& op,
                                                         const ValueSet& active) {
  ControlFragment fragment = unchanged(op, active);
  TG_ASSIGN_OR_RETURN(const Parts body, parts_of(op.regions[0], fragment.wrt, fragment.of));
  fragment.tangents = [=](LinearFunction& linear, const Values& d) {
    return ir::checkpoint(/*recomputes=*/true,
                          [&] { return body->tangents_at(coefficients(linear, op.all()), d); });
  };
  return fragment;
}

// The op stays in the primal function, so a derivative of the rule finds the rule again in `y`.
absl::StatusOr<ControlFragment> linearize_custom(const Control& op, const ValueSet& active) {
  if (!positions_among(values_of(op.regions[0].arguments()), active).empty()) {
    return error(
        ErrorKind::no_derivative,
        "a function with a custom derivative captures a tensor that is being differentiated\n"
        "help: pass that tensor as an argument, so that the rule covers it, or capture its "
        "stop_gradient");
  }
  TG_RETURN_IF_ERROR(check_rule_exists(op.regions[1]));
  TG_RETURN_IF_ERROR(check_rule(op.regions[1], rule_tangents(op.op)));
  ControlFragment fragment{
      .results = {}, .wrt = {}, .of = positions_among(op.op.results(), active), .tangents = {}};
  TG_ASSIGN_OR_RETURN(fragment.results, differentiated_results(op));
  const Ints inputs = positions_among(rule_tangents(op.op), active);
  const auto after = [&](size_t others) {
    return ir::map(inputs, [&](int64_t i) { return i + static_cast<int64_t>(others); });
  };
  const Values known = concat(op.all(), fragment.results);
  fragment.wrt = after(op.invariants.size());

  // A linear function is its own derivative. Taking that parts its coefficients from its fragment.
  TG_ASSIGN_OR_RETURN(const Parts rule, parts_of(op.regions[1], after(known.size()), fragment.of));
  const Values residuals = all_after(
      call(rule->primal, concat(known, map(op.inputs, ir::zeros_like))), fragment.results.size());
  fragment.tangents = [=](LinearFunction& linear, const Values& d) {
    return call(rule->linear, concat(d, coefficients(linear, residuals)));
  };
  return fragment;
}

// A·x = b, so dx = A⁻¹·(db − dA·x).
absl::StatusOr<ControlFragment> linearize_linear_solve(const Control& op, const ValueSet& active) {
  ControlFragment fragment = unchanged(op, active);
  TG_ASSIGN_OR_RETURN(const ir::Graph residual, residual_of_solve(op.op));
  TG_ASSIGN_OR_RETURN(const Parts parts, parts_of(residual.entry(), fragment.wrt, {0}));
  const Values kept = all_after(call(parts->primal, concat(op.all(), fragment.results)), 1);
  fragment.tangents = [=](LinearFunction& linear, const Values& d) {
    const Values change = call(parts->linear, concat(d, coefficients(linear, kept)));
    if (is_splat(change[0], 0)) return Values{change[0]};
    return linear.builder().clone(op.op, concat(coefficients(linear, op.invariants), change));
  };
  return fragment;
}

absl::StatusOr<ControlFragment> linearize_linear_map(const Control& op, const ValueSet& active) {
  if (!positions_among(op.op.roles().invariants, active).empty()) {
    if (is_linear_solve(op.op)) return linearize_linear_solve(op, active);
    TG_RETURN_IF_ERROR(check_forward_mode(op.regions[0]));
    return linearize_by_recomputing(op, active);
  }
  ControlFragment fragment = unchanged(op, active);
  fragment.tangents = [op, wrt = fragment.wrt, of = fragment.of](LinearFunction& linear,
                                                                 const Values& d) {
    Values operands = concat(coefficients(linear, op.invariants), map(op.inputs, ir::zeros_like));
    for (size_t i = 0; i < wrt.size(); ++i) operands[wrt[i]] = d[i];
    return pick(linear.builder().clone(op.op, operands), of);
  };
  return fragment;
}

}  // namespace

absl::StatusOr<ControlFragment> linearize_control(const Control& op, const ValueSet& active,
                                                  LinearFunction& linear) {
  switch (op.spec.kind) {
    case Scan: return linearize_scan(op, active);
    case While: return linearize_while(op, active);
    case Switch:
      return linearize_switch(op, active, positions_where(op.invariants, [&](Value x) {
                                return linear.is_invariant(x);
                              }));
    case Checkpoint: return linearize_by_recomputing(op, active);
    case CustomJvp: return linearize_custom(op, active);
    case LinearMap: return linearize_linear_map(op, active);
    default: return error(ErrorKind::no_derivative, "{} has no derivative rule", op.op.name());
  }
}

}  // namespace tangram::ad
