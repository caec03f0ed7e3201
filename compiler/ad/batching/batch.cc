#include "compiler/ad/batching/batch.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "compiler/ad/batching/batcher.h"
#include "compiler/ad/callee_rules.h"
#include "compiler/composites/indexing.h"
#include "compiler/ir/op_builders.h"
#include "compiler/support/status.h"

namespace tangram::ad {
namespace {

using ir::concat;
using ir::OpSpec;
using ir::Shape;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The same axes, after a new first one.
Ints moved_up(Ints axes) {
  for (int64_t& axis : axes) ++axis;
  return axes;
}

Ints after(int64_t first, const Ints& rest) { return concat(Ints{first}, rest); }

Value padded(const Batcher& batcher, const OpSpec& spec, const Batched& input,
             const Batched& fill) {
  const auto pad_with = [&](Value x, Value scalar) {
    return pad(x, scalar, after(0, spec.get(ir::attr::low)), after(0, spec.get(ir::attr::high)),
               after(0, spec.get(ir::attr::interior)));
  };
  const Value x = batcher.mapped(input);
  if (!fill.is_mapped) return pad_with(x, fill.value);
  const Value is_input =
      pad_with(ir::full(x.type().with(DType::boolean), 1), ir::full({DType::boolean, {}}, 0));
  const Value spread = pad_with(x, ir::full({x.dtype(), {}}, 0));
  return select(is_input, spread, broadcast_in_dim(fill.value, spread.shape(), {0}));
}

// The batch of one factor alone is one more of its free axes, so many products become one.
Value multiplied(ir::DotAxes axes, const Batched& lhs, const Batched& rhs) {
  const int64_t shared = std::ssize(axes.lhs_batch);
  const int64_t lhs_free = std::ssize(axes.lhs_free(lhs.value.rank()));
  if (lhs.is_mapped)
    axes = {moved_up(axes.lhs_batch), axes.rhs_batch, moved_up(axes.lhs_contracting),
            axes.rhs_contracting};
  if (rhs.is_mapped)
    axes = {axes.lhs_batch, moved_up(axes.rhs_batch), axes.lhs_contracting,
            moved_up(axes.rhs_contracting)};
  if (lhs.is_mapped && rhs.is_mapped) {
    axes.lhs_batch = after(0, axes.lhs_batch);
    axes.rhs_batch = after(0, axes.rhs_batch);
    return dot_general(lhs.value, rhs.value, axes);
  }
  const Value product = dot_general(lhs.value, rhs.value, axes);
  const int64_t place = lhs.is_mapped ? shared : shared + lhs_free;
  return transpose(product, ir::with_first(place, product.rank()));
}

Value contracted(ir::Network network, const BatchedValues& operands, const Shape& shape) {
  Ints used;
  for (const Ints& term : network.terms) used.insert(used.end(), term.begin(), term.end());
  int64_t label = 0;
  while (ir::contains(used, label)) ++label;

  Values values;
  for (const Batched& operand : operands) {
    Ints& term = network.terms[network.term_of(std::ssize(values))];
    if (operand.is_mapped) term = after(label, term);
    values.push_back(operand.value);
  }
  network.terms[network.output] = after(label, network.terms[network.output]);
  return einsum(values, network, shape);
}

ir::Indexing indexing_for(const OpSpec& spec, bool input_is_mapped) {
  ir::Indexing indexing = ir::Indexing::of(spec);
  for (ir::Indexing::Walk& walk : indexing.walks) {
    walk.axis += input_is_mapped;
    ++walk.follows;
  }
  if (input_is_mapped) {
    indexing.indexed = moved_up(indexing.indexed);
    indexing.walks.push_back({0, 0});
  }
  // Batch elements may read the same places of an input that they share.
  indexing.unique = indexing.unique && input_is_mapped;
  return indexing;
}

Value gathered(const OpSpec& spec, const Batched& input, Values indices, const Shape& shape) {
  ir::Indexing indexing = indexing_for(spec, input.is_mapped);
  if (input.rows) {
    indexing.walks.pop_back();
    indexing.indexed.push_back(0);
    indexing.unique = false;
    indices.push_back(broadcast_in_dim(input.rows, shape, {0}));
  }
  return gather(input.value, indices, indexing, shape);
}

Value scattered(const OpSpec& spec, const Values& operands) {
  return scatter(spec.kind, operands[0], operands[1], {operands.begin() + 2, operands.end()},
                 indexing_for(spec, /*input_is_mapped=*/true));
}

// The op's mapped result, of `shape`. At least one operand is mapped.
absl::StatusOr<Value> batch_plain(const Batcher& batcher, const OpSpec& spec,
                                  const BatchedValues& operands, const Shape& shape) {
  const ir::OpKind kind = spec.kind;
  const Value x = operands[0].value;
  if (ir::is_elementwise(kind))
    return ir::Builder::current().create(spec, batcher.all_mapped(operands));
  if (ir::is_reduction(kind)) return reduce(kind, x, moved_up(spec.get(ir::attr::axes)));
  if (ir::is_cumulative(kind)) return cumulative(kind, x, spec.get(ir::attr::axis) + 1);
  if (ir::is_scatter(kind)) return scattered(spec, batcher.all_mapped(operands));
  switch (kind) {
    case Transpose: return transpose(x, after(0, moved_up(spec.get(ir::attr::permutation))));
    case Reshape: return reshape(x, shape);
    case BroadcastInDim:
      return broadcast_in_dim(x, shape, after(0, moved_up(spec.get(ir::attr::axes))));
    case Reverse: return reverse(x, moved_up(spec.get(ir::attr::axes)));
    case Slice:
      return slice(x, after(0, spec.get(ir::attr::start)),
                   after(ir::kToEnd, spec.get(ir::attr::limit)),
                   after(1, spec.get(ir::attr::stride)));
    case Pad: return padded(batcher, spec, operands[0], operands[1]);
    case Concatenate:
      return concatenate(batcher.all_mapped(operands), spec.get(ir::attr::axis) + 1);
    case DotGeneral: return multiplied(ir::DotAxes::of(spec), operands[0], operands[1]);
    case Einsum: return contracted(ir::Network::of(spec), operands, shape);
    case Gather:
      return gathered(spec, operands[0], batcher.all_mapped(ir::all_after(operands, 1)), shape);
    case DynamicTruncate:
    case PadToMatch: {
      if (operands[1].is_mapped) {
        return error(
            "batch elements would have results of different shapes\n"
            "help: pad_to_match them before the mapped function returns");
      }
      const int64_t axis = spec.get(ir::attr::axis) + 1;
      return resize(kind, x, operands[1].value, axis, shape[axis]);
    }
    case Require: {
      const Value holds = reduce(ReduceMin, batcher.mapped(operands[1]), {0});
      Value detail;
      if (operands.size() > 2)
        detail = reduce(
            ReduceMin,
            select(batcher.mapped(operands[1]), ir::kMaxElements, batcher.mapped(operands[2])),
            {0});
      return require(batcher.mapped(operands[0]), holds, spec.get(ir::attr::message), detail);
    }
    case Check:
    case CheckIndex: {
      Values all = batcher.all_mapped(operands);
      // A size that all batch elements share stays a scalar.
      if (kind == CheckIndex && operands[2].value.rank() == 0) all[2] = operands[2].value;
      return ir::Builder::current().create(spec, all);
    }
    case Print:
      return batcher.mapped(
          {ir::Builder::current().create(spec, ir::map(operands, &Batched::value)),
           operands[0].is_mapped});
    default: return error("tg.{} has no batching rule", ir::info(kind).name);
  }
}

}  // namespace

absl::StatusOr<ir::Type> Batcher::with_batch(const ir::Type& type) const {
  ir::Type wider{type.dtype, concat(Shape{size_}, type.shape)};
  TG_RETURN_IF_ERROR(validate(wider));
  return wider;
}

Value Batcher::mapped(const Batched& value_in_batch) const {
  if (value_in_batch.rows)
    return take_along_axis(value_in_batch.value,
                           broadcast_in_dim(value_in_batch.rows, value_in_batch.value.shape(), {0}),
                           0);
  return value_in_batch.is_mapped
             ? value_in_batch.value
             : unreduce(value_in_batch.value, concat(Shape{size_}, value_in_batch.value.shape()),
                        {0});
}

Values Batcher::all_mapped(const BatchedValues& batched_values) const {
  return ir::map(batched_values,
                 [&](const Batched& value_in_batch) { return mapped(value_in_batch); });
}

absl::StatusOr<BatchedValues> Batcher::run(ir::Function function,
                                           const BatchedValues& arguments) const {
  ir::Builder& builder = ir::Builder::current();
  return interpret(
      function, arguments, [&](ir::Op op, BatchedValues operands) -> absl::StatusOr<BatchedValues> {
        if (std::ranges::none_of(operands, &Batched::is_mapped)) {
          return map(builder.clone(op, ir::map(operands, &Batched::value)),
                     [](Value x) { return Batched{x}; });
        }
        builder.set_location(op.location());
        for (Batched& operand : std::span(operands).subspan(op.kind() == Gather ? 1 : 0)) {
          if (operand.rows) operand = {mapped(operand), true};
        }
        // Past this check, no rule meets a stand-in for a value that could not be made.
        ir::Type type;
        for (Value result : op.results()) {
          TG_ASSIGN_OR_RETURN(type, with_batch(result.type()));
        }
        if (ir::is_control(op.kind())) return batch_control(*this, op, operands);
        if (op.kind() == CustomCall) {
          const OpSpec call = op.spec();
          TG_ASSIGN_OR_RETURN(const Values results,
                              ir::callee_as<CalleeRules>(call).batch(*this, call, operands));
          return map(results, [](Value x) { return Batched{x, true}; });
        }
        TG_ASSIGN_OR_RETURN(const Value result,
                            batch_plain(*this, op.spec(), operands, type.shape));
        return BatchedValues{{result, true}};
      });
}

absl::StatusOr<ir::Graph> batch(ir::Function function, const Ints& mapped, const ir::Extent& size) {
  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function(function.name(), function.location()));
  const ir::Builder::Scope scope(builder);
  const Batcher batcher(size);

  BatchedValues arguments;
  for (const ir::Parameter& parameter : function.arguments()) {
    const bool is_mapped = ir::contains(mapped, std::ssize(arguments));
    TG_ASSIGN_OR_RETURN(const ir::Type type, is_mapped ? batcher.with_batch(parameter.value.type())
                                                       : parameter.value.type());
    arguments.push_back({builder.add_argument(type, parameter.name, parameter.linear), is_mapped});
  }
  TG_ASSIGN_OR_RETURN(const BatchedValues results, batcher.run(function, arguments));
  builder.set_location(function.location());
  TG_RETURN_IF_ERROR(builder.finish(with_values(function.results(), batcher.all_mapped(results))));
  return graph;
}

}  // namespace tangram::ad
