// Batching of the ops with regions.

#include <algorithm>

#include "compiler/ad/batching/batch.h"
#include "compiler/ad/batching/batcher.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

// Whether the mask of a select after the region reaches all its ops: see Cotangent.
bool is_elementwise(ir::Function region) {
  return std::ranges::all_of(region.ops(), [](ir::Op op) {
    return ir::is_elementwise(op.kind()) || op.kind() == Constant || op.kind() == BroadcastInDim;
  });
}

// For each batch element, its own number if it is `chosen`, and otherwise that of one that is.
Value with_stand_ins(Value chosen) {
  const Value elements = ir::iota(chosen.type().with(DType::i64), 0);
  const Value stand_in = reduce(ReduceMax, select(chosen, elements, 0), {0});
  return choose(chosen, elements, broadcast_in_dim(stand_in, chosen.shape(), {}));
}

// Between [batch, step, …] and [step, batch, …].
class ControlBatcher {
 public:
  ControlBatcher(const Batcher& batcher, ir::Op op, const BatchedValues& operands)
      : batcher_(batcher),
        source_(op),
        operands_(source_.cut(operands)),
        mapped_(ir::Flow({op}).downstream(
            pick(op.operands(), ir::positions_where(operands, &Batched::is_mapped)))) {}

  absl::StatusOr<BatchedValues> batch() const {
    TG_ASSIGN_OR_RETURN(const Values results, build());
    return as_batched(results, source_.op.results());
  }

 private:
  absl::StatusOr<Values> build() const {
    switch (source_.spec.kind) {
      case Scan: return scan();
      case While: return mapped_.contains(yielded(source_.op, 1)[0]) ? while_any() : in_step();
      case Switch: return operands_.inputs[0].is_mapped ? every_branch() : in_step();
      case Checkpoint: return in_step();
      case CustomJvp:
      case LinearMap: return with_rule();
      default: return error("{} has no batching rule", source_.op.name());
    }
  }

  // `values` are mapped where `models`, of the source, are.
  BatchedValues as_batched(const Values& values, const Values& models) const {
    BatchedValues batched_values;
    for (size_t i = 0; i < values.size(); ++i)
      batched_values.push_back({values[i], mapped_.contains(models[i])});
    return batched_values;
  }

  Values as_values(const BatchedValues& batched_values, const Values& models) const {
    Values values;
    for (size_t i = 0; i < batched_values.size(); ++i)
      values.push_back(mapped_.contains(models[i]) ? batcher_.mapped(batched_values[i])
                                                   : batched_values[i].value);
    return values;
  }

  // A carry is mapped from the start if any iteration maps it.
  Values carries() const { return as_values(operands_.carries, source_.op.results()); }

  BatchedValues arguments(int64_t region, const Values& own) const {
    return ir::concat(operands_.invariants, as_batched(own, own_arguments(source_.op, region)));
  }

  absl::StatusOr<Values> run(int64_t region, const Values& own) const {
    TG_ASSIGN_OR_RETURN(const BatchedValues results,
                        batcher_.run(source_.regions[region], arguments(region, own)));
    const bool is_test = source_.spec.kind == While && region == 1;
    return as_values(results, is_test ? yielded(source_.op, 1) : source_.op.results());
  }

  // All batch elements take the same way through the op.
  absl::StatusOr<Values> in_step(const Values& inputs) const {
    return control(source_.spec, carries(), inputs, std::ssize(source_.regions),
                   [&](int64_t region, const Values& own) { return run(region, own); });
  }
  absl::StatusOr<Values> in_step() const {
    return in_step(ir::map(operands_.inputs, &Batched::value));
  }

  absl::StatusOr<Values> scan() const {
    TG_ASSIGN_OR_RETURN(Values results, in_step(ir::map(operands_.inputs, [](const Batched& x) {
                          return x.is_mapped ? swap_first_axes(x.value) : x.value;
                        })));
    const Values models = source_.op.results();
    for (size_t i = operands_.carries.size(); i < results.size(); ++i) {
      if (mapped_.contains(models[i])) results[i] = swap_first_axes(results[i]);
    }
    return results;
  }

  // The region's results for the batch elements that are `chosen`, and `otherwise` for the rest.
  // The rest run it on a chosen batch element's operands: their own might give NaN, fail, or loop
  // for ever.
  absl::StatusOr<Values> for_chosen(Value chosen, ir::Function region, BatchedValues operands,
                                    Values otherwise) const {
    if (!is_elementwise(region)) {
      const Value sources = with_stand_ins(chosen);
      for (Batched& operand : operands) operand.rows = operand.is_mapped ? sources : Value();
    }
    TG_ASSIGN_OR_RETURN(const BatchedValues results, batcher_.run(region, operands));
    for (size_t i = 0; i < results.size(); ++i) {
      const Value result = batcher_.mapped(results[i]);
      otherwise[i] = select(broadcast_in_dim(chosen, result.shape(), {0}), result, otherwise[i]);
    }
    return otherwise;
  }

  absl::StatusOr<Values> while_any() const {
    // The step repeats the test, but not its effects.
    ir::Graph silent = ir::Graph::beside(source_.regions[1]);
    ir::Builder builder(silent.add_function("test"));
    TG_RETURN_IF_ERROR(builder.finish_unnamed(builder.inline_call(
        source_.regions[1], builder.add_arguments(source_.regions[1].arguments()))));
    erase_effects(silent.entry());
    const auto step = [&](const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(const BatchedValues go_on,
                          batcher_.run(silent.entry(), arguments(1, own)));
      return for_chosen(batcher_.mapped(go_on[0]), source_.regions[0], arguments(0, own), own);
    };
    const auto test = [&](const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(const Values go_on, run(1, own));
      return Values{any_of(go_on[0])};
    };
    return while_loop(carries(), source_.max_trips(), step, test);
  }

  absl::StatusOr<Values> every_branch() const {
    const Value index = minimum(maximum(operands_.inputs[0].value, 0),
                                static_cast<double>(source_.regions.size() - 1));
    Values results = map(source_.op.results(),
                         [&](Value model) { return batcher_.mapped({zeros_like(model)}); });
    for (size_t branch = 0; branch < source_.regions.size(); ++branch) {
      const ir::Function region = source_.regions[branch];
      const Value chosen = equal(index, static_cast<double>(branch));
      const auto run_if = [&](int64_t is_taken) {
        return is_taken ? for_chosen(chosen, region, operands_.invariants, results) : results;
      };
      TG_ASSIGN_OR_RETURN(
          results, is_elementwise(region) ? run_if(1) : switch_on(any_of(chosen), 2, run_if));
    }
    return results;
  }

  // A linear_map gets every input mapped, so that the cotangents of a shared one add up outside it.
  absl::StatusOr<Values> with_rule() const {
    const bool is_map = source_.spec.kind == LinearMap;
    const BatchedValues inputs = ir::map(operands_.inputs, [&](const Batched& x) {
      return is_map ? Batched{batcher_.mapped(x), true} : x;
    });
    const BatchedValues outputs(source_.op.results().size(), {Value(), true});
    const auto batched = [&](int64_t region, const Values& own) -> absl::StatusOr<Values> {
      BatchedValues batched_values = inputs;
      if (region == 1) batched_values = is_map ? outputs : ir::concat(inputs, outputs, inputs);
      for (size_t i = 0; i < own.size(); ++i) batched_values[i].value = own[i];
      TG_ASSIGN_OR_RETURN(
          const BatchedValues results,
          batcher_.run(source_.regions[region], ir::concat(operands_.invariants, batched_values)));
      return batcher_.all_mapped(results);
    };
    return control(source_.spec, {}, ir::map(inputs, &Batched::value), 2, batched);
  }

  const Batcher& batcher_;
  ir::Control source_;
  ir::Roles<Batched> operands_;
  ir::ValueSet mapped_;  // Of the source.
};

}  // namespace

// No user can make the mark of a choice.
Value without_stand_ins(Value numbers) {
  if (!numbers.is(Select)) return {};
  const Values x = numbers.producer().operands();
  const bool matches = has_role(x[0], ir::Role::kChoice) && x[1].is(Iota) &&
                       x[2].is(BroadcastInDim) && x[2].producer().input().is(ReduceMax);
  return matches ? x[1] : Value();
}

absl::StatusOr<BatchedValues> batch_control(const Batcher& batcher, ir::Op op,
                                            const BatchedValues& operands) {
  return ControlBatcher(batcher, op, operands).batch();
}

}  // namespace tangram::ad
