// The layers of neural networks.

#ifndef TANGRAM_NN_H_
#define TANGRAM_NN_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "tangram/ops.h"

namespace tangram {

// Its slope at 0 is 0.
Tensor relu(const Operand& x);

struct GeluOptions {
  bool approximate = false;  // With tanh in place of erf.
};
Tensor gelu(const Operand& x, GeluOptions options = {});

Tensor softmax(const Operand& x, const Axes& axes = -1);
Tensor log_softmax(const Operand& x, const Axes& axes = -1);

// One number for all the axes of a window, or one for each. Empty for the default.
struct PerAxis {
  PerAxis() = default;
  template <std::integral T>
  PerAxis(T value) : values(1, value) {}
  PerAxis(std::initializer_list<std::int64_t> values) : values(values) {}
  PerAxis(std::vector<std::int64_t> values) : values(std::move(values)) {}

  std::vector<std::int64_t> values;
};

struct ConvOptions {
  std::optional<Tensor> bias = std::nullopt;  // One for each output channel.
  PerAxis stride = {};
  PerAxis padding = {};        // Before the input, and after it too, unless
  PerAxis padding_after = {};  // this is given. A negative amount crops.
  bool same = false;           // Instead, pad so that the result has ceil(size / stride) places.
  PerAxis dilation = {};
  PerAxis input_dilation = {};  // Zeros between the input's elements: a transposed convolution.
  std::int64_t groups = 1;
  bool channels_last = false;
};

// The cross-correlation of x[batch, channel, space…] with kernel[output, channel in group, space…].
// With `channels_last`, they are x[batch, space…, channel] and kernel[space…, channel, output].
Tensor conv(const Operand& x, const Operand& kernel, const ConvOptions& options = {});

// As in ConvOptions.
struct WindowOptions {
  PerAxis stride = {};  // By default the window's size for pooling, and otherwise 1.
  PerAxis padding = {};
  PerAxis padding_after = {};
  bool same = false;
  PerAxis dilation = {};
  bool channels_last = false;
};

// A window has a size for each of the last axes of `x`; with `channels_last`, for those before the
// last. Padding counts for nothing, in an average too. The first of equal maxima gets the
// derivative.
Tensor max_pool(const Operand& x, const Shape& window, const WindowOptions& options = {});
Tensor avg_pool(const Operand& x, const Shape& window, const WindowOptions& options = {});
Tensor reduce_window(const Operand& x, Combine combine, const Shape& window,
                     const WindowOptions& options = {});
// Adds each element of `source` to zeros like `x`, where its window of `x` has its first maximum
// or, for Combine::min, minimum.
Tensor select_and_scatter(const Operand& x, const Operand& source, Combine select,
                          const Shape& window, const WindowOptions& options = {});

}  // namespace tangram

#endif  // TANGRAM_NN_H_
