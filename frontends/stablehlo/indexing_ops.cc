// StableHLO's gathers, scatters, dynamic slices and sorts.

#include <fmt/ranges.h>

#include <utility>

#include "compiler/composites/indexing.h"
#include "compiler/composites/ordering.h"
#include "compiler/ir/control.h"
#include "frontends/stablehlo/ops.h"
#include "frontends/stablehlo/regions.h"
#include "frontends/stablehlo/symbolic.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;
using Built = absl::StatusOr<Value>;

// The dimension numbers of a gather or a scatter.
struct Dimensions {
  Ints window;     // Of the result or the updates.
  Ints collapsed;  // Of the operand.
  Ints operand_batching;
  Ints indices_batching;
  Ints indexed;
  int64_t index_vector = 0;
};

// `walker` is the gather's result or the scatter's updates.
absl::StatusOr<std::pair<ir::Indexing, Values>> resolve(const Dimensions& dimensions,
                                                        const ir::Type& operand, Value starts,
                                                        const ir::Type& walker) {
  if (dimensions.index_vector == starts.rank())
    starts = reshape(starts, ir::concat(starts.shape(), ir::Shape{1}));
  const Ints hidden = ir::concat(dimensions.collapsed, dimensions.operand_batching);
  TG_RETURN_IF_ERROR(check_axes(hidden, operand));
  TG_RETURN_IF_ERROR(check_axes(dimensions.window, walker));
  TG_RETURN_IF_ERROR(check_axes(
      ir::concat(dimensions.indices_batching, Ints{dimensions.index_vector}), starts.type()));
  const Ints spanned = ir::other_axes(operand.rank(), hidden);
  const Ints batch = ir::other_axes(walker.rank(), dimensions.window);
  const Ints batch_of_starts = ir::other_axes(starts.rank(), Ints{dimensions.index_vector});
  const ir::Shape batch_shape = ir::pick(starts.shape(), batch_of_starts);
  if (spanned.size() != dimensions.window.size() || ir::pick(walker.shape, batch) != batch_shape ||
      dimensions.operand_batching.size() != dimensions.indices_batching.size() ||
      starts.shape()[dimensions.index_vector] != std::ssize(dimensions.indexed)) {
    return error("has dimension numbers that do not fit {}, {} and {}", operand, starts.type(),
                 walker);
  }

  ir::Indexing indexing{.indexed = dimensions.indexed};
  for (size_t i = 0; i < spanned.size(); ++i)
    indexing.walks.push_back({spanned[i], dimensions.window[i]});
  const Ints paired =
      ir::pick(batch, ir::positions_in(batch_of_starts, dimensions.indices_batching));
  for (size_t i = 0; i < paired.size(); ++i)
    indexing.walks.push_back({dimensions.operand_batching[i], paired[i]});
  Values indices;
  for (int64_t i = 0; i < std::ssize(dimensions.indexed); ++i) {
    const Value component =
        reshape(slice_axis(starts, dimensions.index_vector, i, i + 1), batch_shape);
    indices.push_back(broadcast_in_dim(component, walker.shape, batch));
  }
  return std::pair(indexing, indices);
}

// The result's type gives the `sizes` of a slice too. If it is empty they change nothing.
absl::Status check_slice_sizes(const SourceOp& op, const Ints& sizes) {
  const SourceOp::Names names = {"slice_sizes", "sizes"};
  TG_ASSIGN_OR_RETURN(const Ints given, op.list(names, std::ssize(sizes), 0));
  if (!op.has(names) || given == sizes || is_empty(op.result.shape)) return absl::OkStatus();
  return error("has the `slice_sizes` {}, but its result has {}", given, sizes);
}

// With the sizes of a slice as an attribute or, if they are symbolic, as a third operand.
Built import_gather(const SourceOp& op) {
  Dimensions dimensions;
  TG_ASSIGN_OR_RETURN(dimensions.window, op.list({"offset_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.collapsed, op.list({"collapsed_slice_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.operand_batching, op.list({"operand_batching_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.indices_batching, op.list({"start_indices_batching_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.indexed, op.list({"start_index_map"}));
  TG_ASSIGN_OR_RETURN(dimensions.index_vector, op.get_or<int64_t>({"index_vector_dim"}, 0));
  const Value x = op.operands[0];
  const Ints spanned =
      ir::other_axes(x.rank(), ir::concat(dimensions.collapsed, dimensions.operand_batching));
  TG_RETURN_IF_ERROR(check_axes(dimensions.window, op.result));

  ir::Type result = op.result;
  const Ints batch = ir::other_axes(result.rank(), dimensions.window);
  const Ints given = ir::other_axes(op.operands[1].rank(), Ints{dimensions.index_vector});
  for (size_t i = 0; i < std::min(batch.size(), given.size()); ++i)
    result.shape[batch[i]] = op.operands[1].shape()[given[i]];
  if (op.operands.size() == 3) {
    TG_ASSIGN_OR_RETURN(const ir::Shape sizes, extents_in(op.operands[2]));
    if (std::ssize(sizes) != x.rank()) return error("needs a size for each axis of {}", x.type());
    for (size_t i = 0; i < std::min(spanned.size(), dimensions.window.size()); ++i)
      result.shape[dimensions.window[i]] = sizes[spanned[i]];
  }
  TG_ASSIGN_OR_RETURN(const auto resolved, resolve(dimensions, x.type(), op.operands[1], result));
  Ints sizes(x.rank(), 1);
  for (size_t i = 0; i < spanned.size(); ++i)
    sizes[spanned[i]] = result.shape[dimensions.window[i]].size();
  TG_RETURN_IF_ERROR(check_slice_sizes(op, sizes));
  return gather(x, resolved.second, resolved.first, result.shape);
}

// One update after another, since the body may depend on what the earlier ones have left.
Built scatter_in_turn(ir::Function body, Value x, Value updates, const Values& indices,
                      const ir::Indexing& indexing) {
  if (!x.type().is_static() || !updates.type().is_static())
    return error("needs static extents, or unique indices, for this body");
  const int64_t count = updates.type().element_count();
  // A dropped update reads 0, and so gets the place -1.
  const Value numbers = flat_positions(x.type().with(DType::i64), ir::all_axes(x.rank())) + 1;
  const Value places = reshape(gather(numbers, indices, indexing, updates.shape()), {count}) - 1;
  const auto step = [&](const Values& own) {
    const ir::Indexing one{.indexed = {0}, .clamps = false, .unique = true};
    const Value updated = map_region(body, {gather(own[0], {own[1]}, one, {}), own[2]})[0];
    return Values{scatter(ir::OpKind::ScatterSet, own[0], updated, {own[1]}, one)};
  };
  TG_ASSIGN_OR_RETURN(const Values all, ir::scan({reshape(x, {x.type().element_count()})},
                                                 {places, reshape(updates, {count})}, count,
                                                 /*reverse=*/false, step));
  return reshape(all[0], x.shape());
}

Built import_scatter(const SourceOp& op) {
  const DType dtype = op.result.dtype;
  const ir::Function body = op.regions[0].entry();
  TG_RETURN_IF_ERROR(check_region(body, {dtype, dtype}, {dtype}));
  Dimensions dimensions;
  TG_ASSIGN_OR_RETURN(dimensions.window, op.list({"update_window_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.collapsed, op.list({"inserted_window_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.operand_batching, op.list({"input_batching_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.indices_batching, op.list({"scatter_indices_batching_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.indexed, op.list({"scatter_dims_to_operand_dims"}));
  TG_ASSIGN_OR_RETURN(dimensions.index_vector, op.get_or<int64_t>({"index_vector_dim"}, 0));
  const Value x = convert(op.operands[0], dtype);
  const Value updates = convert(op.operands[2], dtype);
  TG_ASSIGN_OR_RETURN(auto resolved, resolve(dimensions, x.type(), op.operands[1], updates.type()));
  auto& [indexing, indices] = resolved;
  indexing.clamps = false;
  TG_ASSIGN_OR_RETURN(indexing.unique, op.is_set("unique_indices"));

  const std::optional<ir::OpKind> combiner = combiner_in(body);
  if (combiner || body.results()[0].value == body.arguments()[1].value)
    return scatter_by(combiner, x, updates, indices, indexing);
  if (const Value total = body.results()[0].value;
      total.is(ir::OpKind::Sub) && total.producer().operands() == values_of(body.arguments())) {
    return scatter_by(ir::OpKind::Add, x, -updates, indices, indexing);
  }
  if (!indexing.unique) return scatter_in_turn(body, x, updates, indices, indexing);
  const Value before = gather(x, indices, indexing, updates.shape());
  return scatter_by(std::nullopt, x, map_region(body, {before, updates})[0], indices, indexing);
}

Built import_dynamic_slice(const SourceOp& op) {
  if (op.operands.empty()) return error("needs a tensor");
  TG_RETURN_IF_ERROR(check_slice_sizes(op, op.result.sizes()));
  return dynamic_slice(op.operands[0], {op.operands.begin() + 1, op.operands.end()},
                       op.result.shape);
}

Built import_dynamic_update_slice(const SourceOp& op) {
  if (op.operands.size() < 2) return error("needs a tensor and an update");
  return dynamic_update_slice(op.operands[0], op.operands[1],
                              {op.operands.begin() + 2, op.operands.end()});
}

absl::StatusOr<Values> import_sort(const SourceOp& op) {
  if (op.operands.empty()) return error("needs a tensor");
  std::vector<DType> dtypes;
  for (Value x : op.operands) {
    if (x.shape() != op.result.shape)
      return error("needs operands of one shape, not {} and {}", op.result, x.type());
    dtypes.insert(dtypes.end(), 2, x.dtype());
  }
  TG_ASSIGN_OR_RETURN(int64_t axis, op.get_or<int64_t>({"dimension"}, -1));
  if (axis < 0) axis += op.result.rank();
  TG_RETURN_IF_ERROR(check_axes({axis}, op.result));
  TG_RETURN_IF_ERROR(check_region(op.regions[0].entry(), dtypes, {DType::boolean}));
  TG_ASSIGN_OR_RETURN(const Values keys, keys_for_comparator(op.regions[0].entry(), op.operands));

  const ir::Extent length = op.result.shape[axis];
  const Value order = sorting_order(keys, axis, length.is_static() ? length.size() : ir::kToEnd);
  Values sorted = op.operands;
  for (Value& x : sorted) x = take_along_axis(x, order, axis);
  return sorted;
}

absl::StatusOr<Values> import_top_k(const SourceOp& op) {
  const Value x = op.operands[0];
  TG_RETURN_IF_ERROR(check_axes({0}, x.type()));
  TG_ASSIGN_OR_RETURN(const int64_t count, op.get<int64_t>({"k"}));
  TG_ASSIGN_OR_RETURN(const int64_t largest, op.get_or<int64_t>({"largest"}, 1));
  const Value order = sorting_order(sort_keys(total_order_key(x), /*descending=*/largest != 0),
                                    x.rank() - 1, count);
  return Values{take_along_axis(x, order, x.rank() - 1), convert(order, DType::i32)};
}

}  // namespace

Imports indexing_imports() {
  return {
      {"chlo.top_k", {1, import_top_k}},
      {"stablehlo.dynamic_gather", {3, import_gather}},
      {"stablehlo.dynamic_slice", {Import::kAnyNumber, import_dynamic_slice}},
      {"stablehlo.dynamic_update_slice", {Import::kAnyNumber, import_dynamic_update_slice}},
      {"stablehlo.gather", {2, import_gather}},
      {"stablehlo.scatter", {3, import_scatter, 1}},
      {"stablehlo.sort", {Import::kAnyNumber, import_sort, 1}},
  };
}

}  // namespace tangram::stablehlo
