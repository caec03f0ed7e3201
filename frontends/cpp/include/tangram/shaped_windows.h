// Convolution and pooling of shaped tensors: conv<{.stride = 2}>(x, kernel), max_pool<{2, 2}>(x).

#ifndef TANGRAM_SHAPED_WINDOWS_H_
#define TANGRAM_SHAPED_WINDOWS_H_

#include <cstdint>
#include <optional>

#include "tangram/nn.h"
#include "tangram/shaped_tensor.h"

namespace tangram {

// ConvOptions and WindowOptions, as template arguments.
struct ShapedConvOptions {
  detail::rules::Numbers stride = {}, padding = {}, padding_after = {};
  bool same = false;
  detail::rules::Numbers dilation = {}, input_dilation = {};
  std::int64_t groups = 1;
  bool channels_last = false;
};

struct ShapedWindowOptions {
  detail::rules::Numbers stride = {}, padding = {}, padding_after = {};
  bool same = false;
  detail::rules::Numbers dilation = {};
  bool channels_last = false;
};

namespace detail {
namespace rules {

// Gives `result` the number of places of a window of `taps` along `extent`, which is axis `i` of
// the `count` that it moves on.
constexpr void push_places(Type& result, const Dim& extent, const Dim& taps,
                           const ShapedConvOptions& options, int i, int count, bool pools) {
  const auto own = [&](const Numbers& given, std::int64_t usual) {
    if (given.count > 1 && given.count != count) result.refuse(Misfit::window_options);
    return given.count == 0 ? usual : given.values[given.count == 1 ? 0 : i];
  };
  const std::int64_t stride = own(options.stride, pools ? taps.size : 1);
  const std::int64_t dilation = own(options.dilation, 1);
  const std::int64_t spread = own(options.input_dilation, 1);
  const std::int64_t low = own(options.padding, 0);
  const std::int64_t high = own(options.padding_after, low);
  const std::int64_t span = (taps.size - 1) * dilation + 1;
  const bool is_padded = options.padding.count + options.padding_after.count > 0;
  if (stride < 1 || dilation < 1 || spread < 1 || taps.size == 0 ||
      (options.same && (is_padded || spread != 1)) || (pools && (low >= span || high >= span))) {
    result.refuse(Misfit::window_options);
    return;
  }

  const bool is_centred = options.same || (taps.is_number() && low + high == span - 1);
  if (extent.is_number() && options.same) {
    result.push((extent.size + stride - 1) / stride);
  } else if (extent.is_number() && taps.is_number()) {
    const std::int64_t room = (extent.size - 1) * spread + 1 + low + high;
    if (span > room) result.refuse(Misfit::window, span, room);
    result.push((room - span) / stride + 1);
  } else {
    result.push(is_centred && stride == 1 && spread == 1 ? extent : dynamic);
  }
}

// The operands are the input, the kernel, and the bias if there is one.
constexpr Type conv(const ShapedConvOptions& options, Types operands) {
  Type result = elements(Takes::numbers, Gives::same, promoted(operands));
  const Type& x = operands[0];
  const Type& kernel = operands[1];
  if (x.rank < 3 || kernel.rank != x.rank)
    return result.refuse(Misfit::conv_rank, x.rank, kernel.rank);
  const bool last = options.channels_last;
  const Dim& in_group = kernel[last ? -2 : 1];
  Dim outputs = kernel[last ? -1 : 0];
  if (operands.size() > 2) {
    if (operands[2].rank != 1) return result.refuse(Misfit::bias);
    outputs = result.unify(outputs, operands[2][0], Misfit::bias);
  }
  if (options.groups < 1 || (outputs.is_number() && outputs.size % options.groups != 0))
    return result.refuse(Misfit::channels, outputs, options.groups);
  const Dim wanted = joined(Type(x.dtype, {in_group, options.groups}), 0, 2);
  result.unify(x[last ? -1 : 1], wanted, Misfit::channels);

  result.push(x[0]);
  if (!last) result.push(outputs);
  for (int i = 0; i < x.rank - 2; ++i)
    push_places(result, x[last ? i + 1 : i + 2], kernel[last ? i : i + 2], options, i, x.rank - 2,
                /*pools=*/false);
  return last ? result.push(outputs) : result;
}

constexpr Type pool(Takes takes, const Numbers& window, const ShapedWindowOptions& options,
                    const Type& x) {
  Type result = elements(takes, Gives::same, x.dtype);
  const int end = x.rank - (options.channels_last ? 1 : 0);
  const int first = end - window.count;
  if (first < 0) return result.refuse(Misfit::no_axis, window.count, x.rank);
  result.append(x, 0, first);
  const ShapedConvOptions movement{options.stride, options.padding, options.padding_after,
                                   options.same, options.dilation};
  for (int i = 0; i < window.count; ++i) {
    if (window.values[i] < 1) return result.refuse(Misfit::window_options);
    push_places(result, x[first + i], window.values[i], movement, i, window.count, /*pools=*/true);
  }
  return result.append(x, end, x.rank);
}

}  // namespace rules

ConvOptions unshaped(const ShapedConvOptions& options, const std::optional<Tensor>& bias);
WindowOptions unshaped(const ShapedWindowOptions& options);

}  // namespace detail

template <ShapedConvOptions kOptions = ShapedConvOptions{}, ShapedTensor X, ShapedTensor Kernel>
auto conv(const X& x, const Kernel& kernel, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::conv, kOptions>(
      conv(operand(x, site), operand(kernel, site), unshaped(kOptions, std::nullopt)), site, x,
      kernel);
}

template <ShapedConvOptions kOptions = ShapedConvOptions{}, ShapedTensor X, ShapedTensor Kernel,
          ShapedTensor Bias>
auto conv(const X& x, const Kernel& kernel, const Bias& bias, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::conv, kOptions>(
      conv(operand(x, site), operand(kernel, site), unshaped(kOptions, bias.tensor())), site, x,
      kernel, bias);
}

template <detail::rules::Numbers kWindow, ShapedWindowOptions kOptions = ShapedWindowOptions{},
          ShapedTensor X>
auto max_pool(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::pool, rules::Takes::any, kWindow, kOptions>(
      max_pool(operand(x, site), kWindow.list(), unshaped(kOptions)), site, x);
}

template <detail::rules::Numbers kWindow, ShapedWindowOptions kOptions = ShapedWindowOptions{},
          ShapedTensor X>
auto avg_pool(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::pool, rules::Takes::inexact, kWindow, kOptions>(
      avg_pool(operand(x, site), kWindow.list(), unshaped(kOptions)), site, x);
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_WINDOWS_H_
