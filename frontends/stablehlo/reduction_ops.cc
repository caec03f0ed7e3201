// StableHLO's reductions, over axes and over windows.

#include <algorithm>
#include <functional>
#include <optional>

#include "compiler/composites/folding.h"
#include "compiler/composites/windows.h"
#include "frontends/stablehlo/ops.h"
#include "frontends/stablehlo/precision.h"
#include "frontends/stablehlo/regions.h"
#include "frontends/stablehlo/syntax.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;
using Built = absl::StatusOr<Value>;
using enum ir::OpKind;

// The operands and the body of a reduce or a reduce_window.
struct Reduction {
  ir::Function body;
  Values inputs = {};
  Values starts = {};

  static absl::StatusOr<Reduction> of(const SourceOp& op) {
    Reduction reduction{op.regions[0].entry()};
    std::vector<DType> dtypes;
    for (const ir::Parameter& parameter : reduction.body.results())
      dtypes.push_back(parameter.value.dtype());
    if (dtypes.empty() || op.operands.size() != 2 * dtypes.size())
      return error("needs an input and an initial value for each result");
    TG_RETURN_IF_ERROR(check_region(reduction.body, ir::concat(dtypes, dtypes), dtypes));
    for (size_t i = 0; i < dtypes.size(); ++i) {
      reduction.inputs.push_back(convert(op.operands[i], dtypes[i]));
      reduction.starts.push_back(convert(op.operands[dtypes.size() + i], dtypes[i]));
      if (op.operands[i].shape() == op.operands[0].shape() && reduction.starts[i].rank() == 0)
        continue;
      return error("needs inputs of one shape, and scalars as initial values");
    }
    return reduction;
  }

  // The reduction op that the body repeats, if there is one and the initial value changes nothing.
  std::optional<ir::OpKind> plain_kind() const {
    const std::optional<ir::OpKind> combiner = combiner_in(body);
    const std::optional<Array> start = splat_of(starts[0]);
    if (!combiner || !start) return std::nullopt;
    const Array identity = identity_of(reduction_by(*combiner), start->dtype());
    if (start->complex(0) != identity.complex(0) || start->integer(0) != identity.integer(0))
      return std::nullopt;
    return reduction_by(*combiner);
  }

  Values combine(const Values& earlier, const Values& later) const {
    return map_region(body, ir::concat(earlier, later));
  }

  Values starts_in(const ir::Shape& shape) const {
    Values spread = starts;
    for (Value& start : spread) start = broadcast_in_dim(start, shape, {});
    return spread;
  }

  Values after_starts(const Values& totals) const {
    return combine(starts_in(totals[0].shape()), totals);
  }

  absl::StatusOr<Values> over(const Values& tensors, const Ints& axes) const {
    const ir::Type type = tensors[0].type();
    TG_RETURN_IF_ERROR(check_axes(axes, type));
    if (const auto kind = plain_kind()) return Values{reduce(*kind, tensors[0], axes)};
    if (const auto combiner = combiner_in(body))
      return after_starts({reduce(reduction_by(*combiner), tensors[0], axes)});

    const ir::Type terms{type.dtype, ir::pick(type.shape, axes)};
    if (!terms.is_static()) return error("needs static extents to reduce with this body");
    if (is_empty(terms.shape))
      return starts_in(ir::pick(type.shape, ir::other_axes(type.rank(), axes)));
    return after_starts(fold(tensors, axes, std::bind_front(&Reduction::combine, this)));
  }
};

absl::StatusOr<Values> import_reduce(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Reduction reduction, Reduction::of(op));
  TG_ASSIGN_OR_RETURN(const Ints axes, op.get<Ints>({"dimensions"}));
  return reduction.over(reduction.inputs, axes);
}

absl::StatusOr<ir::Window> window_of(const SourceOp& op, int64_t rank) {
  TG_ASSIGN_OR_RETURN(const Ints sizes, op.list({"window_dimensions"}, rank, 1));
  TG_ASSIGN_OR_RETURN(const Ints strides, op.list({"window_strides", "stride"}, rank, 1));
  TG_ASSIGN_OR_RETURN(const Ints dilations,
                      op.list({"window_dilations", "rhs_dilation", "rhs_dilate"}, rank, 1));
  TG_ASSIGN_OR_RETURN(const Ints spread,
                      op.list({"base_dilations", "lhs_dilation", "lhs_dilate"}, rank, 1));
  TG_ASSIGN_OR_RETURN(const Ints padding, op.list({"padding", "pad"}, 2 * rank, 0));
  ir::Window window;
  for (int64_t i = 0; i < rank; ++i)
    window.push_back(
        {sizes[i], strides[i], dilations[i], padding[2 * i], padding[2 * i + 1], spread[i]});
  return window;
}

// JAX spells a running total as a window as long as its axis, padded on one side.
struct Running {
  int64_t axis;
  Ints reversed;  // That axis, or none.

  static std::optional<Running> of(const ir::Window& window, const ir::Shape& shape) {
    const auto moves = [](const ir::WindowAxis& along) { return along != ir::WindowAxis(); };
    if (std::ranges::count_if(window, moves) != 1) return std::nullopt;
    const int64_t axis = std::ranges::find_if(window, moves) - window.begin();
    const int64_t size = window[axis].size;
    if (size < 1 || shape[axis] != size) return std::nullopt;
    if (window[axis] == ir::WindowAxis{.size = size, .low = size - 1}) return Running{axis, {}};
    if (window[axis] == ir::WindowAxis{.size = size, .high = size - 1})
      return Running{axis, {axis}};
    return std::nullopt;
  }

  Values flipped(Values tensors) const {
    for (Value& x : tensors) x = reverse(x, reversed);
    return tensors;
  }

  Values totals(const Reduction& reduction) const {
    const Values inputs = flipped(reduction.inputs);
    if (const auto kind = reduction.plain_kind())
      return flipped({cumulative(cumulative_by(combiner_of(*kind)), inputs[0], axis)});
    const auto combine = [&](const Values& earlier, const Values& later) {
      return reversed.empty() ? reduction.combine(earlier, later)
                              : map_region(reduction.body, ir::concat(later, earlier));
    };
    return reduction.after_starts(flipped(running_fold(inputs, axis, combine)));
  }
};

absl::StatusOr<Values> import_reduce_window(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Reduction reduction, Reduction::of(op));
  const Value x = reduction.inputs[0];
  TG_ASSIGN_OR_RETURN(const ir::Window window, window_of(op, x.rank()));
  // A plain body with another initial value counts that once for each element of padding.
  const auto kind = reduction.plain_kind();
  const auto running = Running::of(window, x.shape());
  if (running && (kind || !combiner_in(reduction.body))) return running->totals(reduction);
  if (kind) {
    TG_ASSIGN_OR_RETURN(const Value totals, reduce_window(*kind, x, window));
    return Values{totals};
  }
  Values windows(reduction.inputs.size());
  for (size_t i = 0; i < windows.size(); ++i) {
    TG_ASSIGN_OR_RETURN(windows[i], windows_of(reduction.inputs[i], reduction.starts[i], window));
  }
  return reduction.over(windows, ir::axes_between(x.rank(), windows[0].rank()));
}

Built import_select_and_scatter(const SourceOp& op) {
  const Value x = op.operands[0];
  const DType dtype = op.result.dtype;
  const ir::Function chooser = op.regions[0].entry();
  TG_RETURN_IF_ERROR(check_region(chooser, {x.dtype(), x.dtype()}, {DType::boolean}));
  TG_RETURN_IF_ERROR(check_region(op.regions[1].entry(), {dtype, dtype}, {dtype}));
  const Value keeps = chooser.results()[0].value;
  if ((!keeps.is(Ge) && !keeps.is(Le)) ||
      keeps.producer().operands() != values_of(chooser.arguments()) ||
      combiner_in(op.regions[1].entry()) != (dtype == DType::boolean ? Max : Add)) {
    return error("is supported only if it selects by GE or LE, and scatters by add");
  }

  TG_ASSIGN_OR_RETURN(const ir::Window window, window_of(op, x.rank()));
  TG_ASSIGN_OR_RETURN(const Value totals, select_and_scatter(keeps.is(Ge) ? ReduceMax : ReduceMin,
                                                             x, convert(op.operands[1], dtype),
                                                             window, ir::NanChoice::kRestart));
  if (is_splat(op.operands[2], 0)) return totals;
  return map_region(op.regions[1].entry(),
                    {broadcast_in_dim(convert(op.operands[2], dtype), x.shape(), {}), totals})[0];
}

// The axes of a convolution's tensor, in the order that ir::convolve() takes.
absl::StatusOr<Ints> convolution_order(const SourceOp& op, std::string_view which, int64_t rank) {
  TG_ASSIGN_OR_RETURN(const Ints roles, op.get<Ints>({which}));
  if (rank >= 2 && std::ranges::is_permutation(roles, ir::all_axes(rank)))
    return ir::inverse_permutation(roles);
  return error("has dimension numbers that do not fit its tensors of {} axes", rank);
}

// Batch groups are feature groups whose channels lie along the batch's axis.
Built batch_groups_as_channels(Value x, int64_t groups) {
  if (groups == 1) return x;
  const Ints sizes = x.type().sizes();
  // Any number divides an empty batch.
  const int64_t most = ir::kMaxElements / std::max<int64_t>(sizes[1], 1);
  if (groups < 1 || groups > most || !x.type().is_static() || sizes[0] % groups != 0)
    return error("cannot split the batch of {} into {} groups", x.type(), groups);
  const ir::Shape space = ir::shape_of(std::span(sizes).subspan(2));
  x = reshape(x, ir::concat(ir::Shape{groups, sizes[0] / groups, sizes[1]}, space));
  x = transpose(x, ir::concat(Ints{1, 0}, ir::axes_between(2, x.rank())));
  return reshape(x, ir::concat(ir::Shape{sizes[0] / groups, groups * sizes[1]}, space));
}

Built import_convolution(const SourceOp& op) {
  const int64_t rank = op.result.rank();
  TG_ASSIGN_OR_RETURN(const Ints input_order,
                      convolution_order(op, kConvolutionRoles[0], op.operands[0].rank()));
  TG_ASSIGN_OR_RETURN(const Ints kernel_order,
                      convolution_order(op, kConvolutionRoles[1], op.operands[1].rank()));
  TG_ASSIGN_OR_RETURN(const Ints output_order, convolution_order(op, kConvolutionRoles[2], rank));
  TG_ASSIGN_OR_RETURN(const ir::Window window, window_of(op, rank - 2));
  TG_ASSIGN_OR_RETURN(const Ints is_reversed, op.list({"window_reversal", "reverse"}, rank - 2, 0));
  Ints reversed = ir::axes_between(2, rank);
  std::erase_if(reversed, [&](int64_t axis) { return is_reversed[axis - 2] == 0; });

  TG_ASSIGN_OR_RETURN(const int64_t batch_groups, op.get_or<int64_t>({"batch_group_count"}, 1));
  TG_ASSIGN_OR_RETURN(const int64_t feature_groups, op.get_or<int64_t>({"feature_group_count"}, 1));
  if (batch_groups != 1 && feature_groups != 1)
    return error("cannot have both batch and feature groups");
  TG_ASSIGN_OR_RETURN(const Values factors, factors_of(op));
  TG_ASSIGN_OR_RETURN(const Value x,
                      batch_groups_as_channels(transpose(factors[0], input_order), batch_groups));
  const Value kernel = reverse(transpose(factors[1], kernel_order), reversed);
  TG_ASSIGN_OR_RETURN(
      const Value y,
      convolve(x, kernel, {window, batch_groups * feature_groups, input_order[1] == rank - 1}));
  return transpose(convert(y, op.result.dtype), ir::inverse_permutation(output_order));
}

}  // namespace

Imports reduction_imports() {
  return {
      {"stablehlo.convolution", {2, import_convolution}},
      {"stablehlo.reduce", {Import::kAnyNumber, import_reduce, 1}},
      {"stablehlo.reduce_window", {Import::kAnyNumber, import_reduce_window, 1}},
      {"stablehlo.select_and_scatter", {3, import_select_and_scatter, 2}},
  };
}

}  // namespace tangram::stablehlo
