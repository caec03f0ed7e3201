#include "tangram/nn.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "compiler/composites/indexing.h"
#include "compiler/composites/marks.h"
#include "compiler/composites/windows.h"
#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"

namespace tangram {
namespace {

using detail::apply;
using detail::Built;
using detail::Call;
using detail::stretch;
using detail::with;
using ir::concat;
using ir::pick;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

absl::StatusOr<Ints> for_each_axis(const PerAxis& given, std::string_view name, const Ints& usual) {
  if (given.values.empty()) return usual;
  if (given.values.size() == 1) return Ints(usual.size(), given.values[0]);
  if (given.values.size() == usual.size()) return given.values;
  return error("needs one `{}`, or one for each of {} axes, not {}", name, usual.size(),
               given.values);
}

absl::StatusOr<Ints> static_sizes(Value x, Ints axes) {
  for (int64_t& axis : axes) {
    TG_ASSIGN_OR_RETURN(axis, detail::static_size(x.type(), axis));
  }
  return axes;
}

// A window of `sizes` on axes of `extents`.
absl::StatusOr<ir::Window> window_for(const Ints& sizes, const ir::Shape& extents,
                                      const WindowOptions& options, const Ints& usual_strides,
                                      const Ints& spread) {
  const Ints ones(sizes.size(), 1);
  TG_ASSIGN_OR_RETURN(const Ints strides, for_each_axis(options.stride, "stride", usual_strides));
  TG_ASSIGN_OR_RETURN(const Ints dilations, for_each_axis(options.dilation, "dilation", ones));
  TG_ASSIGN_OR_RETURN(const Ints low,
                      for_each_axis(options.padding, "padding", Ints(sizes.size(), 0)));
  TG_ASSIGN_OR_RETURN(const Ints high, for_each_axis(options.padding_after, "padding_after", low));
  if (options.same && !(options.padding.values.empty() && options.padding_after.values.empty())) {
    return error("takes either `same` or a padding, not both");
  }

  ir::Window window;
  for (size_t i = 0; i < sizes.size(); ++i) {
    ir::WindowAxis& along =
        window.emplace_back(sizes[i], strides[i], dilations[i], low[i], high[i], spread[i]);
    TG_RETURN_IF_ERROR(along.validate());
    const bool is_static = extents[i].is_static();
    const int64_t size = extents[i].size();
    if (options.same) {
      const int64_t past_last_start = is_static ? (size - 1) % along.stride : 0;
      const int64_t total = std::max<int64_t>(along.span() - 1 - past_last_start, 0);
      along.low = total / 2;
      along.high = total - along.low;
      along.is_centred = !is_static && along.stride > 1 && along.low > 0;
    }
    if (!extents[i].bound()) continue;
    // As a double, which cannot overflow.
    const double room = static_cast<double>(size - 1) * spread[i] + 1 + along.low + along.high;
    if (along.span() <= room) continue;
    return error("cannot fit a window that spans {} elements into an axis of {}, padding included",
                 along.span(), room);
  }
  return window;
}

// `x`, with a check that the window fits each axis from `first` on that is not static.
Value with_room_for(Value x, const ir::Window& window, int64_t first) {
  for (int64_t i = 0; i < std::ssize(window); ++i) {
    if (x.shape()[first + i].is_static()) continue;
    const ir::WindowAxis& along = window[i];
    const double reach = static_cast<double>(along.span() - 1) - along.low - along.high;
    const double least = std::clamp(std::ceil(reach / along.input_dilation) + 1, 0.0, 0x1p62);
    x = with_room(x, first + i, static_cast<int64_t>(least));
  }
  return x;
}

// An input that has room for its window, which is on all its axes.
struct Windowed {
  Value x;
  ir::Window window;
};

absl::StatusOr<Windowed> window_on(Value x, const Ints& sizes, const WindowOptions& options,
                                   bool pools) {
  const int64_t limit = x.rank() - (options.channels_last ? 1 : 0);
  const int64_t first = limit - std::ssize(sizes);
  if (first < 0)
    return error("has more axes in its window, {}, than its input has room for", sizes);
  const ir::Shape extents = pick(x.shape(), ir::axes_between(first, limit));
  const Ints ones(sizes.size(), 1);
  TG_ASSIGN_OR_RETURN(const ir::Window window,
                      window_for(sizes, extents, options, pools ? sizes : ones, ones));
  for (const ir::WindowAxis& along : window) {
    if (!pools || std::max(along.low, along.high) < along.span()) continue;
    return error(
        "would have a window of nothing but padding: it spans {} elements, and the padding is {}",
        along.span(), std::max(along.low, along.high));
  }
  return Windowed{with_room_for(x, window, first),
                  concat(ir::Window(first), window, ir::Window(x.rank() - limit))};
}

Built convolution(Value x, Value kernel, const ConvOptions& options) {
  const int64_t rank = x.rank();
  if (rank < 3 || kernel.rank() != rank) {
    return error(
        "needs an input of [batch, channel, space…] and a kernel of [output, channel, space…], "
        "with as many axes of space");
  }
  const Ints order = options.channels_last
                         ? concat(Ints{0, rank - 1}, ir::axes_between(1, rank - 1))
                         : ir::all_axes(rank);
  x = transpose(x, order);
  if (options.channels_last)
    kernel = transpose(kernel, concat(Ints{rank - 1, rank - 2}, ir::all_axes(rank - 2)));

  const Ints space = ir::axes_between(2, rank);
  const Ints ones(space.size(), 1);
  TG_ASSIGN_OR_RETURN(const Ints spread,
                      for_each_axis(options.input_dilation, "input_dilation", ones));
  if (options.same && spread != ones)
    return error("takes either `same` or an input dilation, not both");
  const WindowOptions movement{options.stride, options.padding, options.padding_after, options.same,
                               options.dilation};
  TG_ASSIGN_OR_RETURN(const Ints taps, static_sizes(kernel, space));
  const ir::Shape extents = pick(x.shape(), space);
  TG_ASSIGN_OR_RETURN(const ir::Window window, window_for(taps, extents, movement, ones, spread));
  const Built y = convolve(with_room_for(x, window, 2), kernel,
                           {window, options.groups, options.channels_last});
  if (!y.ok())
    return error("{} (the channels are axis {}; see `.channels_last`)", y.status().message(),
                 order[1]);
  return transpose(*y, ir::inverse_permutation(order));
}

}  // namespace

Tensor relu(const Operand& x) {
  return apply("relu", x, [](Value v) -> Built {
    if (is_complex(v.dtype())) return error("needs real elements, not {}", name_of(v.dtype()));
    const Value zero = zeros_like(v);
    const Value tested = is_float(v.dtype()) ? mark(v, zero, {ir::Role::kKink}) : v;
    // In this form NaN passes.
    return choose(ir::apply(Le, {tested, zero}), zero, v);
  });
}

Tensor gelu(const Operand& x, GeluOptions options) {
  return apply("gelu", x, with(options), [](Value input, GeluOptions options) -> Built {
    if (!is_float(input.dtype()))
      return error("needs real floating-point elements, not {}", name_of(input.dtype()));
    const Value v = convert(input, accumulator_of(input.dtype()));
    const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    // Neither form cancels far below 0: (1 + tanh(u)) / 2 is logistic(2u).
    const Value share =
        options.approximate
            ? ir::apply(Logistic, {(2 * slope + 2 * slope * 0.044715 * (v * v)) * v})
            : 0.5 * ir::apply(Erfc, {v * -(std::numbers::sqrt2 / 2)});
    // Out there the share is 0 or 1, and the terms of its slope could be 0 · ∞.
    constexpr double kFlat = 40;
    const Value is_flat = greater(v * v, kFlat * kFlat);
    const Value ramp = choose(less(v, 0), zeros_like(v), v);
    return convert(choose(is_flat, ramp, share * v), input.dtype());
  });
}

Tensor conv(const Operand& x, const Operand& kernel, const ConvOptions& options) {
  std::vector<Operand> operands = {x, kernel};
  if (options.bias) operands.emplace_back(*options.bias, x.site);
  return Call("conv", operands).one([&](const Values& v) -> Built {
    TG_ASSIGN_OR_RETURN(const Value y, convolution(v[0], v[1], options));
    if (!options.bias) return y;
    const int64_t channels = options.channels_last ? y.rank() - 1 : 1;
    if (v[2].shape() != ir::Shape{y.shape()[channels]})
      return error("needs a bias for each of {} output channels", y.shape()[channels]);
    return y + broadcast_in_dim(v[2], y.shape(), {channels});
  });
}

Tensor max_pool(const Operand& x, const Shape& window, const WindowOptions& options) {
  return apply("max_pool", x, [&](Value v) -> Built {
    TG_ASSIGN_OR_RETURN(const Windowed input, window_on(v, window, options, /*pools=*/true));
    return reduce_window(ReduceMax, input.x, input.window);
  });
}

Tensor avg_pool(const Operand& x, const Shape& window, const WindowOptions& options) {
  return apply("avg_pool", x, [&](Value v) -> Built {
    TG_RETURN_IF_ERROR(detail::require_inexact(v.dtype()));
    TG_ASSIGN_OR_RETURN(const Windowed input, window_on(v, window, options, /*pools=*/true));
    const Value wide = convert(input.x, accumulator_of(v.dtype()));
    TG_ASSIGN_OR_RETURN(const Value total, reduce_window(ReduceSum, wide, input.window));
    // The counts are the same along the axes that the window does not move on.
    ir::Type once = wide.type();
    for (int64_t axis = 0; axis < v.rank(); ++axis) {
      if (input.window[axis] == ir::WindowAxis()) once.shape[axis] = 1;
    }
    TG_ASSIGN_OR_RETURN(const Value count,
                        reduce_window(ReduceSum, ir::full(once, 1), input.window));
    return convert(total / stretch(count, total.shape()), v.dtype());
  });
}

Tensor reduce_window(const Operand& x, Combine combine, const Shape& window,
                     const WindowOptions& options) {
  return apply("reduce_window", x, [&](Value v) -> Built {
    const std::optional<ir::OpKind> combiner = detail::combiner_for(combine);
    if (!combiner) return error("combines by add, mul, min or max, not by set");
    TG_ASSIGN_OR_RETURN(const Windowed input, window_on(v, window, options, /*pools=*/false));
    return reduce_window(reduction_by(*combiner), input.x, input.window);
  });
}

Tensor select_and_scatter(const Operand& x, const Operand& source, Combine select,
                          const Shape& window, const WindowOptions& options) {
  return Call("select_and_scatter", {source}, {x}).one([&](const Values& v) -> Built {
    if (select != Combine::max && select != Combine::min) return error("selects by max or min");
    TG_ASSIGN_OR_RETURN(const Windowed input, window_on(v[1], window, options, /*pools=*/false));
    return select_and_scatter(select == Combine::max ? ReduceMax : ReduceMin, input.x, v[0],
                              input.window);
  });
}

}  // namespace tangram
