// Pooling and convolution, composed from a gather of windows and a reduction or a product.

#ifndef COMPILER_COMPOSITES_WINDOWS_H_
#define COMPILER_COMPOSITES_WINDOWS_H_

#include <absl/status/statusor.h>

#include <string_view>
#include <vector>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// How a window moves along one axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;  // The distance between the window's elements.
  int64_t low = 0;       // Padding. A negative amount crops.
  int64_t high = 0;
  int64_t input_dilation = 1;  // The distance at which the input's elements are spread.
  // The padding is that for a stride of 1. The first window then starts so far into it that what
  // the windows use of it is even on both sides, which depends on the axis's size.
  bool is_centred = false;

  absl::Status validate() const;
  // From the window's first element through its last.
  int64_t span() const { return (size - 1) * dilation + 1; }
  bool operator==(const WindowAxis&) const = default;
};

// One for each axis.
using Window = std::vector<WindowAxis>;

// A view with an axis for the window's places along each of `x`'s, and then an axis for the
// window's elements along each on which it has several. Padding is `fill`, a scalar.
absl::StatusOr<Value> windows_of(Value x, Value fill, const Window& window);

// `reduction` over each window, padded with its identity. Of equal maxima or minima, the first
// gets the derivative.
absl::StatusOr<Value> reduce_window(OpKind reduction, Value x, const Window& window);

// Adds each element of `source` to zeros like `x`, where its window of `x` has its first extremum.
enum class NanChoice {
  kFirst,  // A NaN is an extremum.
  // As a run of comparisons has it: a NaN replaces the choice so far, and the next element the NaN.
  kRestart,
};
absl::StatusOr<Value> select_and_scatter(OpKind extremum, Value x, Value source,
                                         const Window& window, NanChoice nans = NanChoice::kFirst);

struct Convolution {
  Window window;  // For each spatial axis. The kernel gives the sizes.
  int64_t groups = 1;
  // Whether the channels are innermost in memory. Only speed depends on it.
  bool channels_last = false;
};

// The cross-correlation of x[batch, channel, space…] with kernel[output, channel in group, space…],
// as [batch, output, space…].
absl::StatusOr<Value> convolve(Value x, Value kernel, Convolution convolution);

// Only find-convolutions makes calls of it, so it is in no saved graph. Its operands, its result
// and its attributes are those of a runtime::cuda::ConvolutionJob.
inline constexpr std::string_view kCudnnConvolution = "cudnn_convolution";

namespace window_attr {
inline constexpr Key<std::string> result{"result"};  // "output", "input" or "kernel".
inline constexpr Key<Ints> padding{"padding"};
inline constexpr Key<Ints> stride{"stride"};
inline constexpr Key<Ints> dilation{"dilation"};
}  // namespace window_attr

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_WINDOWS_H_
