#include "compiler/passes/shapes/bounded_extents.h"

#include <cstring>

#include "compiler/composites/indexing.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/shapes/bounded_sizes.h"

namespace tangram::passes {
namespace {

using ir::Extent;
using ir::Op;
using ir::Shape;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

Ints bounded_axes(const Shape& shape) { return positions_where(shape, &Extent::is_bounded); }

Value spread(Value scalar, const Shape& shape) { return broadcast_in_dim(scalar, shape, {}); }

// The numbers of elements from each bounded axis up to the next. A reshape that keeps those keeps
// the padding in place too.
std::vector<std::optional<Extent>> runs_in(const Shape& shape) {
  std::vector<Shape> runs(1);
  for (const Extent& extent : shape) {
    if (extent.is_bounded()) runs.emplace_back();
    runs.back().push_back(extent);
  }
  return map(runs, ir::count_of);
}

// Every op's results are masked, so what it made of the zeros (1/0, say) goes no further. Nor does
// it in a derivative, since what a select discards contributes nothing.
class Padder final : public ir::PaddedExtents {
 public:
  // The padded results.
  absl::StatusOr<Values> run(ir::Function function, const Values& arguments) {
    return interpret(function, arguments,
                     [&](Op op, const Values& operands) -> absl::StatusOr<Values> {
                       ir::Builder::current().set_location(op.location());
                       TG_ASSIGN_OR_RETURN(Values results, lower(op, operands));
                       const Values models = op.results();
                       for (size_t i = 0; i < results.size(); ++i)
                         results[i] = masked(results[i], models[i].shape());
                       TG_RETURN_IF_ERROR(status_);
                       return results;
                     });
  }

  Value enter(Value x) {
    for (int64_t axis : bounded_axes(x.shape())) {
      const Extent extent = x.shape()[axis];
      for (const Extent& own : concat(Shape{extent}, counted_parts(extent)))
        sizes_.define(own, extent_value(own, DType::i64));
      x = pad_to(x, axis, extent.capacity());
    }
    return x;
  }

  // `x` under a bounded extent again. If that is a formula, its parts get their sizes too, since
  // the caller may need those for another formula of them.
  Value leave(Value x, int64_t axis, const Extent& extent) {
    BoundedSizes outside;
    for (const Extent& part : counted_parts(extent)) {
      const Value size = sizes_.of(part);
      if (!size) break;
      const Value ones = ir::full({DType::i64, {part.capacity()}}, 1);
      outside.define(part, sum(dynamic_truncate(ones, 0, size, part), {0}));
    }
    const Value from_parts = outside.of(extent);
    return dynamic_truncate(x, axis, from_parts ? from_parts : size_of(extent), extent);
  }

  void define(const Extent& extent, Value size) override { sizes_.define(extent, size); }

  Value size_of(const Extent& extent) override {
    if (const Value size = sizes_.of(extent)) return size;
    status_.Update(error(
        "the extent {} has no size here: no argument has it, and no truncation in sight makes it",
        extent));
    return ir::full({DType::i64, {}}, 0);
  }

  Value is_inside(const Shape& shape) override {
    const ir::Type indices = ir::Type{DType::i64, shape}.capacity();
    Value all;
    for (int64_t axis : bounded_axes(shape)) {
      // Vectors hold twice as many of the narrower type.
      const DType dtype =
          shape[axis].bound().value_or(INT64_MAX) < INT32_MAX ? DType::i32 : DType::i64;
      const Value size = spread(convert(size_of(shape[axis]), dtype), indices.shape);
      const Value own = less(iota(indices.with(dtype), axis), size);
      all = all ? all & own : own;
    }
    return all;
  }

 private:
  Value masked(Value x, const Shape& shape, const std::optional<Array>& fill = std::nullopt) {
    const Value mask = is_inside(shape);
    return mask ? select(mask, x, ir::full(x.shape(), fill.value_or(Array::scalar(x.dtype(), 0))))
                : x;
  }

  // ---- Ops

  absl::StatusOr<Values> lower(Op op, const Values& operands) {
    if (ir::is_control(op.kind())) return lower_control(ir::Control(op, operands));
    if (std::ranges::none_of(types_of(concat(op.operands(), op.results())), &ir::Type::is_bounded))
      return ir::Builder::current().clone(op, operands);
    if (info(op.kind()).padding == ir::Padding::Sizes) return lower_with_sizes(op, operands);
    return Values{lower_plain(op, operands)};
  }

  absl::StatusOr<Values> lower_with_sizes(Op op, const Values& operands) {
    const ir::OpKind kind = op.kind();
    if (kind == CustomCall) return callee_of(op.spec()).on_padded(op, operands, *this);
    if (ir::is_resize(kind)) return Values{lower_resize(op, operands[0], operands[1])};
    if (kind == Gather || ir::is_scatter(kind)) return Values{lower_indexing(op, operands)};
    if (kind == Reshape) return Values{lower_reshape(op, operands[0])};
    if (kind == Pad) return Values{lower_pad(op, operands[0], operands[1])};
    if (kind == Concatenate) return Values{lower_concatenate(op, operands)};
    if (kind == Reverse) return Values{lower_reverse(op, operands[0])};
    return error(ErrorKind::unsupported, "{} does not take a bounded extent", op.name());
  }

  Value lower_plain(Op op, Values operands) {
    ir::OpSpec spec = op.spec();
    spec.result = spec.result.capacity();
    if (spec.kind == ReduceSum && op.input().rank() == 1 && spec.result.dtype == DType::i64 &&
        is_splat(op.input(), 1))
      return size_of(op.input().shape()[0]);
    if (info(spec.kind).padding == ir::Padding::Identity)
      operands[0] =
          masked(operands[0], op.input().shape(), identity_of(spec.kind, spec.result.dtype));
    return ir::Builder::current().create(spec, operands);
  }

  Value lower_resize(Op op, Value x, Value count) {
    const int64_t axis = op.get(ir::attr::axis);
    const Extent from = op.input().shape()[axis];
    const Extent to = op.result().shape()[axis];
    const auto require_equal = [&](Value a, Value b) {
      if (a != b)
        x = require(
            x, equal(a, b),
            "a tangent or a cotangent has to have the shape of its primal, whose bounded extent is",
            b);
    };
    if (op.kind() == PadToMatch) {
      require_equal(size_of(from), count);
      if (least(from, to) != from) {
        x = require(x, ir::apply(Le, {count, size_of(to)}),
                    "pad_to_match cannot shorten an axis of size", count);
      }
    } else if (to.is_bounded() && !sizes_.is_defined_as(to, count)) {
      const Value most = minimum(size_of(from), size_of(to.capacity()));
      const Value size = minimum(maximum(count, 0), most);
      require_equal(sizes_.define(to, size), size);
    }
    return pad_to(x, axis, to.capacity());
  }

  Value lower_pad(Op op, Value x, Value fill) {
    const Shape from = op.input().shape();
    const Shape to = op.result().shape();
    x = select(is_inside(from), x, spread(fill, x.shape()));
    for (int64_t axis : bounded_axes(from)) {
      if (op.get(ir::attr::interior)[axis] > 0)
        x = require(x, greater(size_of(from[axis]), 0), std::string(ir::kCannotSpreadEmptyAxis));
    }
    x = pad(x, fill, op.get(ir::attr::low), op.get(ir::attr::high), op.get(ir::attr::interior));
    for (int64_t axis : bounded_axes(to)) x = pad_to(x, axis, to[axis].capacity());
    return x;
  }

  // Each part overwrites the padding of the one before.
  Value lower_concatenate(Op op, const Values& parts) {
    const int64_t axis = op.get(ir::attr::axis);
    const Extent total = op.result().shape()[axis];
    if (!total.is_bounded()) return concatenate(parts, axis);
    const ir::Indexing indexing{{axis}, ir::walks_in_step(parts[0].rank()), false, true};
    Value joined = pad_to(parts[0], axis, total.capacity());
    Value start = size_of(op.input().shape()[axis]);
    for (int64_t i = 1; i < std::ssize(parts); ++i) {
      joined = scatter(ScatterSet, joined, parts[i], {spread(start, parts[i].shape())}, indexing);
      start = start + size_of(op.operand(i).shape()[axis]);
    }
    return joined;
  }

  Value lower_reverse(Op op, Value x) {
    for (int64_t axis : op.get(ir::attr::axes)) {
      const Extent extent = op.input().shape()[axis];
      const auto sources = [&] {
        const Value last = spread(size_of(extent) - 1, x.shape());
        return last - iota(last.type(), axis);
      };
      x = extent.is_bounded() ? at_positions(x, axis, sources()) : reverse(x, {axis});
    }
    return x;
  }

  Value lower_reshape(Op op, Value x) {
    const Shape from = op.input().shape();
    const Shape to = op.result().shape();

    const ir::Type positions = op.result().type().with(DType::i64).capacity();
    if (runs_in(from) == runs_in(to) && runs_in(x.shape()) == runs_in(positions.shape))
      return reshape(x, positions.shape);

    Value rest = ir::full(positions, 0);
    for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
      rest = rest * spread(size_of(to[axis]), positions.shape);
      rest = rest + iota(positions, axis);
    }
    Values indices(from.size());
    for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
      const Value size = spread(size_of(from[axis]), positions.shape);
      indices[axis] = ir::apply(Rem, {rest, size});
      rest = rest / size;
    }
    return gather(x, indices, {.indexed = ir::all_axes(x.rank())}, positions.shape);
  }

  // The start that the op has on an axis, or -1 if that is out of range for the true sizes. The
  // walks that depend on a count are added to it, since at their capacity they might leave the
  // axis.
  Value true_index(Value start, int64_t axis, const Extent& extent, const ir::Type& walker,
                   ir::Indexing& indexing) {
    const auto is_on_axis = [&](const ir::Indexing::Walk& walk) { return walk.axis == axis; };
    const auto is_counted = [&](const ir::Indexing::Walk& walk) {
      const Extent& length = walker.shape[walk.follows];
      return is_on_axis(walk) && length.is_bounded() && length != extent;
    };
    Value last = size_of(extent) - 1;
    Value walked = zeros_like(start);
    for (const ir::Indexing::Walk& walk : indexing.walks) {
      const auto step = static_cast<double>(walk.step);
      if (is_on_axis(walk)) last = last - (size_of(walker.shape[walk.follows]) - 1) * step;
      if (is_counted(walk)) walked = walked + iota(start.type(), walk.follows) * step;
    }
    const bool has_walks = std::ranges::any_of(indexing.walks, is_on_axis);
    if (has_walks && indexing.clamps) {
      last = require(last, greater(last, -1), "a slice is longer than its axis, whose size is",
                     size_of(extent));
    }
    std::erase_if(indexing.walks, is_counted);
    last = spread(last, start.shape());
    if (indexing.clamps) start = minimum(maximum(start, 0), last);
    return has_walks ? select(less(start, 0) | greater(start, last), -1, start + walked) : start;
  }

  // The indices of the padding are put out of range.
  Value lower_indexing(Op op, const Values& operands) {
    const bool is_gather = op.kind() == Gather;
    const Shape input = op.input().shape();
    const ir::Type walker = (is_gather ? op.result() : op.operand(1)).type();
    auto indexing = ir::Indexing::of(op.spec());
    Values indices = all_after(operands, is_gather ? 1 : 2);
    for (size_t i = 0; i < indices.size(); ++i) {
      const int64_t axis = indexing.indexed[i];
      const Value index =
          true_index(convert(indices[i], DType::i64), axis, input[axis], walker, indexing);
      indices[i] = masked(index, walker.shape, Array::scalar(DType::i64, -1));
    }
    indexing.clamps = false;
    if (is_gather) return gather(operands[0], indices, indexing, walker.capacity().shape);
    const bool takes_zeros = op.kind() == ScatterAdd || op.kind() == ScatterSet;
    const Value updates =
        takes_zeros ? operands[1]
                    : masked(operands[1], walker.shape, identity_of(op.kind(), walker.dtype));
    return scatter(op.kind(), operands[0], updates, indices, indexing);
  }

  // What a region defines does not outlast it.
  absl::StatusOr<Values> run_region(const ir::Control& op, int64_t region,
                                    const Values& own) const {
    return Padder(*this).run(op.regions[region], concat(op.invariants, own));
  }

  absl::StatusOr<Values> lower_control(const ir::Control& op) {
    const Extent length = op.spec.kind == Scan ? ir::Control(op.op).length() : 0;
    if (!length.is_bounded())
      return op.with_regions(
          [&](int64_t region, const Values& own) { return run_region(op, region, own); });

    // A row of the padding leaves the carries as they are.
    const Value is_row = is_inside({length});
    const auto step = [&](const Values& own) {
      return switch_on(own.back(), 2, [&](int64_t is_taken) -> absl::StatusOr<Values> {
        if (is_taken) return run_region(op, 0, first_of(own, own.size() - 1));
        return concat(first_of(own, op.carries.size()),
                      map(all_after(yielded(op.op, 0), op.carries.size()),
                          [](Value row) { return ir::full(row.type().capacity(), 0); }));
      });
    };
    return scan(op.carries, concat(op.inputs, Values{is_row}), length.capacity(), op.is_reversed(),
                step);
  }

  BoundedSizes sizes_;
  absl::Status status_;
};

// `leave` makes the function's results from the padded ones.
absl::StatusOr<ir::Graph> lowered(
    ir::Function function,
    absl::FunctionRef<std::vector<ir::Parameter>(std::vector<ir::Parameter>, Padder&)> leave) {
  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function(function.name(), function.location()));
  const ir::Builder::Scope scope(builder);
  Padder padder;
  const Values arguments =
      map(builder.add_arguments(function.arguments()), [&](Value x) { return padder.enter(x); });
  TG_ASSIGN_OR_RETURN(const Values padded, padder.run(function, arguments));
  TG_RETURN_IF_ERROR(builder.finish(leave(with_values(function.results(), padded), padder)));
  graph.entry().erase_unused_ops();
  return graph;
}

Array cropped(const Array& padded, const Ints& shape) {
  if (shape == padded.shape()) return padded;
  Array array = Array::uninitialized(padded.dtype(), shape);
  const Ints strides = row_major_strides(padded.shape());
  const int64_t bytes = size_of(array.dtype());
  for (int64_t first = 0; first < array.size(); first += shape.back()) {
    int64_t source = 0;
    for (int64_t axis = std::ssize(shape) - 1, rest = first; axis >= 0; rest /= shape[axis--])
      source += rest % shape[axis] * strides[axis];
    std::memcpy(array.data() + first * bytes, padded.data() + source * bytes, shape.back() * bytes);
  }
  return array;
}

}  // namespace

bool has_bounded_extents(ir::Function function) {
  return function.has_nested(DynamicTruncate) ||
         std::ranges::any_of(types_of(values_of(function.arguments())), &ir::Type::is_bounded);
}

absl::StatusOr<ir::Graph> pad_to_bounds(ir::Function function) {
  const ir::Types types = types_of(values_of(function.results()));
  return lowered(function, [&](std::vector<ir::Parameter> results, Padder& padder) {
    for (size_t i = 0; i < results.size(); ++i) {
      for (int64_t axis : bounded_axes(types[i].shape))
        results[i].value = padder.leave(results[i].value, axis, types[i].shape[axis]);
    }
    return results;
  });
}

absl::StatusOr<ir::Graph> with_padded_results(ir::Function function) {
  return lowered(function, [&](std::vector<ir::Parameter> results, Padder& padder) {
    int64_t position = 0;
    for (const ir::Parameter& result : function.results()) {
      const std::string name = result.name.empty() ? std::to_string(position) : result.name;
      const Shape shape = result.value.shape();
      for (int64_t axis : bounded_axes(shape))
        results.push_back({padder.size_of(shape[axis]), fmt::format("{}_extent{}", name, axis)});
      ++position;
    }
    return results;
  });
}

std::vector<Array> crop_results(const ir::Types& types, const std::vector<Array>& padded) {
  std::vector<Array> results;
  size_t next = types.size();
  for (const ir::Type& type : types) {
    const Array& whole = padded[results.size()];
    Ints shape = whole.shape();
    for (int64_t axis : bounded_axes(type.shape)) shape[axis] = padded[next++].integer(0);
    results.push_back(cropped(whole, shape));
  }
  return results;
}

}  // namespace tangram::passes
