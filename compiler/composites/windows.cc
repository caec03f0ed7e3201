#include "compiler/composites/windows.h"

#include <algorithm>

#include "compiler/composites/indexing.h"
#include "compiler/composites/marks.h"
#include "compiler/composites/ordering.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/support/status.h"
#include "runtime/float_format.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// Where the windows lie in the padded input.
struct Sliding {
  Ints low, high, interior;
  Shape padded;
  Shape shape;  // Of windows_of().
  Indexing indexing;
  Values starts;  // A scalar for each axis that is indexed.

  Values indices() const {
    return map(starts, [&](Value start) { return broadcast_in_dim(start, shape, {}); });
  }
  Value windows(Value x, Value fill) const {
    return gather(pad(x, fill, low, high, interior), indices(), indexing, shape);
  }
  Ints element_axes() const { return axes_between(std::ssize(padded), std::ssize(shape)); }
  int64_t window_size() const {
    return product(Type{.shape = pick(shape, element_axes())}.sizes());
  }
  Shape places() const { return pick(shape, all_axes(std::ssize(padded))); }
};

absl::StatusOr<Extent> count_of_places(const Extent& room, const WindowAxis& along) {
  if (room.is_static())
    return along.span() > room.size() ? 0 : (room.size() - along.span()) / along.stride + 1;
  TG_ASSIGN_OR_RETURN(const Extent starts, or_too_large(room.plus(1 - along.span())));
  return count_of_steps(starts, along.stride);
}

Value centred_start(const Extent& extent, const WindowAxis& along) {
  const Value last = extent_value(extent, DType::i64) - 1;
  const Value past_last_start = apply(Rem, {maximum(last, 0), integer_like(last, along.stride)});
  const Value padding = maximum(integer_like(last, along.span() - 1) - past_last_start, 0);
  return integer_like(last, along.low) - padding / 2;
}

absl::StatusOr<Sliding> slide(Value x, const Window& window) {
  const Type type = x.type();
  if (std::ssize(window) != type.rank()) {
    return error("needs a window with the {} axes of {}, not {}", type.rank(), type, window.size());
  }
  Sliding sliding;
  for (const WindowAxis& along : window) {
    TG_RETURN_IF_ERROR(along.validate());
    sliding.low.push_back(along.low);
    sliding.high.push_back(along.high);
    sliding.interior.push_back(along.input_dilation - 1);
  }
  const OpSpec padding{
      Pad,
      {{attr::low, sliding.low}, {attr::high, sliding.high}, {attr::interior, sliding.interior}}};
  TG_ASSIGN_OR_RETURN(const Type padded, infer_type(padding, {{type, Type{type.dtype, {}}}}));
  sliding.shape = sliding.padded = padded.shape;

  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    const WindowAxis& along = window[axis];
    sliding.indexing.walks.push_back({axis, axis, along.stride});
    if (along == WindowAxis()) continue;
    TG_ASSIGN_OR_RETURN(sliding.shape[axis], count_of_places(padded.shape[axis], along));
    if (along.is_centred) {
      sliding.indexing.indexed.push_back(axis);
      sliding.starts.push_back(centred_start(type.shape[axis], along));
    }
    if (along.size == 1) continue;
    sliding.indexing.walks.push_back({axis, std::ssize(sliding.shape), along.dilation});
    sliding.shape.emplace_back(along.size);
  }
  TG_RETURN_IF_ERROR(validate({type.dtype, sliding.shape}));
  return sliding;
}

// True at the first extremum of each window, which is never in the padding.
Value is_first_extremum(OpKind extremum, Value x, Value windows, const Sliding& sliding,
                        NanChoice nans = NanChoice::kFirst) {
  const Ints axes = sliding.element_axes();
  Value is_eligible =
      x.shape() == sliding.padded && sliding.low == Ints(x.rank(), 0)
          ? Value()
          : sliding.windows(full(x.type().with(DType::boolean), 1), full({DType::boolean, {}}, 0));
  const DType dtype = sliding.window_size() < INT32_MAX ? DType::i32 : DType::i64;
  if (nans == NanChoice::kRestart && is_float(x.dtype())) {
    const Value numbers = flat_positions(windows.type().with(dtype), axes);
    const auto last_of = [&](Value marked) {
      return unreduce(reduce(ReduceMax, select(marked, numbers, -1), axes), sliding.shape, axes);
    };
    const auto count = static_cast<double>(sliding.window_size());
    const Value last = is_eligible ? last_of(is_eligible) : full_like(numbers, count - 1);
    const Value is_late = greater(numbers, last_of(is_nan(windows))) | equal(numbers, last);
    is_eligible = is_eligible ? is_eligible & is_late : is_late;
    windows = select(is_late, windows, full(sliding.shape, identity_of(extremum, x.dtype())));
  }
  const Value first =
      unreduce(first_extremum(extremum, windows, axes, dtype, is_eligible), sliding.shape, axes);
  return equal(flat_positions(first.type(), axes), first);
}

absl::Status check_channels(const Type& x, const Type& kernel, const Convolution& convolution) {
  const int64_t rank = std::ssize(convolution.window) + 2;
  if (x.rank() != rank || kernel.rank() != rank) {
    return error("needs an input and a kernel of {} axes each, not {} and {}", rank, x.rank(),
                 kernel.rank());
  }
  if (!Type{.shape = all_after(kernel.shape, 2)}.is_static())
    return error("needs a kernel whose window is static, not {}", kernel);
  const int64_t groups = convolution.groups;
  const std::optional<Extent> channels = x.shape[1].divided_by(groups);
  if (!channels || !kernel.shape[0].divided_by(groups)) {
    return error("cannot split {} input and {} output channels into {} groups", x.shape[1],
                 kernel.shape[0], groups);
  }
  if (kernel.shape[1] == *channels) return absl::OkStatus();
  return error("has a kernel for {} channels, but the input has {}{}", kernel.shape[1], *channels,
               groups == 1 ? "" : " in each group");
}

// `x` with `axis` as two, of which the first is the group.
Value split_groups(Value x, int64_t axis, int64_t groups) {
  Shape shape = x.shape();
  shape[axis] = shape[axis].divided_by(groups).value();
  shape.insert(shape.begin() + axis, groups);
  return reshape(x, shape);
}

// A gather whose axes are those of `sliding`, in another order.
Value reordered_windows(Value x, Sliding sliding, const Ints& order) {
  sliding.shape = pick(sliding.shape, order);
  const Ints places = inverse_permutation(order);
  for (Indexing::Walk& walk : sliding.indexing.walks) walk.follows = places[walk.follows];
  return sliding.windows(x, full({x.dtype(), {}}, 0));
}

}  // namespace

absl::Status WindowAxis::validate() const {
  constexpr int64_t kMost = int64_t{1} << 31;
  for (const auto& [name, amount] :
       {std::pair("window size", size), std::pair("stride", stride),
        std::pair("dilation", dilation), std::pair("input dilation", input_dilation)}) {
    if (amount < 1 || amount > kMost)
      return error("needs a {} from 1 to 2^31, not {}", name, amount);
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> windows_of(Value x, Value fill, const Window& window) {
  TG_ASSIGN_OR_RETURN(const Sliding sliding, slide(x, window));
  return sliding.windows(x, fill);
}

absl::StatusOr<Value> reduce_window(OpKind reduction, Value x, const Window& window) {
  TG_ASSIGN_OR_RETURN(const Sliding sliding, slide(x, window));
  const Ints axes = sliding.element_axes();
  const Value windows = sliding.windows(x, constant(identity_of(reduction, x.dtype())));
  const Value total = reduce(reduction, windows, axes);
  if (reduction == ReduceSum || reduction == ReduceProd || !is_inexact(x.dtype())) return total;
  return with_tangent(total, sum(choose(is_first_extremum(reduction, x, windows, sliding), windows,
                                        zeros_like(windows)),
                                 axes));
}

absl::StatusOr<Value> select_and_scatter(OpKind extremum, Value x, Value source,
                                         const Window& window, NanChoice nans) {
  TG_ASSIGN_OR_RETURN(const Sliding sliding, slide(x, window));
  if (source.shape() != sliding.places()) {
    return error("needs a source with one element for each window, {}, not {}",
                 Type{source.dtype(), sliding.places()}, source.type());
  }
  if (sliding.interior != Ints(x.rank(), 0)) return error("cannot dilate its input");
  const Value windows = sliding.windows(x, constant(identity_of(extremum, x.dtype())));
  const Value is_chosen = is_first_extremum(extremum, x, windows, sliding, nans);
  const Value updates =
      select(is_chosen, unreduce(source, sliding.shape, sliding.element_axes()), 0);
  const Value padded = scatter(source.dtype() == DType::boolean ? ScatterMax : ScatterAdd,
                               full({source.dtype(), sliding.padded}, 0), updates,
                               sliding.indices(), sliding.indexing);

  const auto negated = [](Ints amounts) {
    for (int64_t& amount : amounts) amount = -amount;
    return amounts;
  };
  return pad(padded, full({source.dtype(), {}}, 0), negated(sliding.low), negated(sliding.high),
             sliding.interior);
}

absl::StatusOr<Value> convolve(Value x, Value kernel, Convolution convolution) {
  TG_RETURN_IF_ERROR(check_channels(x.type(), kernel.type(), convolution));
  const int64_t dimensions = std::ssize(convolution.window);
  const Shape kernel_shape = kernel.shape();
  Shape taps;  // The kernel's axes of one element are left out, as they are of the windows.
  for (int64_t i = 0; i < dimensions; ++i) {
    convolution.window[i].size = kernel_shape[2 + i].size();
    if (kernel_shape[2 + i] != 1) taps.push_back(kernel_shape[2 + i]);
  }
  const Extent mapped = x.shape()[0];
  // Overlapping windows sum their cotangents, which has to happen in f32 too.
  const DType dtype = x.dtype();
  x = split_groups(convert(x, accumulator_of(dtype)), 1, convolution.groups);
  kernel = reshape(convert(kernel, accumulator_of(kernel.dtype())),
                   concat(pick(kernel_shape, Ints{0, 1}), taps));
  kernel = split_groups(kernel, 0, convolution.groups);
  TG_ASSIGN_OR_RETURN(const Sliding sliding, slide(x, concat(Window(3), convolution.window)));

  // The windows' axes are [image, group, channel, place…, tap…], and the kernel's [group, output,
  // channel, tap…]. The windows are a view. Their order is that in which a cotangent is written.
  const Ints places = axes_between(3, 3 + dimensions);
  const Ints kernel_taps = axes_between(3, kernel.rank());
  const bool last = convolution.channels_last;
  const Ints terms =
      last ? concat(sliding.element_axes(), Ints{2}) : concat(Ints{2}, sliding.element_axes());
  const Ints kernel_terms = last ? concat(kernel_taps, Ints{2}) : concat(Ints{2}, kernel_taps);
  const Ints order = last ? concat(Ints{0, 1}, places, terms) : concat(Ints{0, 1}, terms, places);
  const Value product = dot_general(reordered_windows(x, sliding, order), kernel,
                                    {{1}, {0}, positions_in(order, terms), kernel_terms});

  // In the product, the output channel stands where the input's did.
  const Ints product_axes = concat(Ints{1, 0}, places, Ints{2});
  const Shape shape = concat(Shape{mapped, kernel_shape[0]}, pick(sliding.shape, places));
  return convert(reshape(transpose(product, inverse_permutation(product_axes)), shape), dtype);
}

}  // namespace tangram::ir
