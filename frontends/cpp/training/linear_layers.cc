// Initializers, and the dense, convolution and embedding layers.

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "frontends/cpp/training/checker.h"
#include "runtime/array.h"
#include "tangram/debug.h"
#include "tangram/indexing.h"
#include "tangram/layers.h"
#include "tangram/random.h"

namespace tangram {
namespace {

using detail::training::Checker;

Tensor initial_bias(bool is_wanted, int64_t outputs, DType dtype, Site site) {
  return zeros({is_wanted ? outputs : 0}, dtype, site);
}

}  // namespace

Tensor Initializer::operator()(const Tensor& key, const Shape& shape, int64_t fan_in,
                               int64_t fan_out, DType dtype, Site site) const {
  const Checker require{"an Initializer", site};
  require.not_negative("gain", gain);
  require.at_least(1, "fan_in", fan_in);
  require.at_least(1, "fan_out", fan_out);
  if (!is_float(dtype)) require.refuse(fmt::format("makes real floats, not {}", name_of(dtype)));

  double deviation = gain;
  if (fan == Fan::in) deviation /= std::sqrt(fan_in);
  if (fan == Fan::average) deviation /= std::sqrt(0.5 * fan_in + 0.5 * fan_out);
  if (!uniform) return random::normal({key, site}, shape, dtype) * deviation;
  return random::uniform({key, site}, shape, {.low = -1, .high = 1, .dtype = dtype}) *
         (std::numbers::sqrt3 * deviation);
}

Dense Dense::init(const Tensor& key, int64_t inputs, int64_t outputs, const LayerOptions& options,
                  Site site) {
  const Checker require{"Dense", site};
  require.at_least(1, "inputs", inputs);
  require.at_least(1, "outputs", outputs);
  return {options.initializer(key, {outputs, inputs}, inputs, outputs, options.dtype, site),
          initial_bias(options.bias, outputs, options.dtype, site)};
}

Tensor Dense::operator()(const Tensor& x, Site site) const {
  const Checker require{"Dense", site};
  require.rank("weight", weight, 2);
  require.extent("x", x, -1, weight.extent(1, site));
  Tensor product =
      dot_general({x, site}, weight, {.lhs_contracting = {x.rank() - 1}, .rhs_contracting = {1}});
  if (bias.size(site) == 0) return product;
  require.shape("bias", bias, {weight.extent(0, site)});
  return Operand(product, site) + bias;
}

Conv Conv::init(const Tensor& key, int64_t inputs, int64_t outputs, const Shape& window,
                const ConvLayerOptions& options, Site site) {
  const Checker require{"Conv", site};
  require.at_least(1, "inputs", inputs);
  require.at_least(1, "outputs", outputs);
  require.at_least(1, "groups", options.groups);
  if (window.empty()) require.refuse("needs a window with at least one axis");
  for (const int64_t size : window) require.at_least(1, "window", size);
  if (inputs % options.groups != 0 || outputs % options.groups != 0) {
    require.refuse(fmt::format("cannot divide {} inputs and {} outputs into {} groups", inputs,
                               outputs, options.groups));
  }

  const int64_t in_group = inputs / options.groups;
  Shape shape = window;
  if (options.channels_last) {
    shape.insert(shape.end(), {in_group, outputs});
  } else {
    shape.insert(shape.begin(), {outputs, in_group});
  }
  const int64_t taps = product(window);
  return {.weight = options.initializer(key, shape, taps * in_group,
                                        taps * (outputs / options.groups), options.dtype, site),
          .bias = initial_bias(options.bias, outputs, options.dtype, site),
          .stride = options.stride.values,
          .padding = options.padding.values,
          .same = options.same,
          .dilation = options.dilation.values,
          .groups = options.groups,
          .channels_last = options.channels_last};
}

Tensor Conv::operator()(const Tensor& x, Site site) const {
  return conv({x, site}, weight,
              {.bias = bias.size(site) == 0 ? std::nullopt : std::optional(bias),
               .stride = stride,
               .padding = padding,
               .same = same,
               .dilation = dilation,
               .groups = groups,
               .channels_last = channels_last});
}

Embedding Embedding::init(const Tensor& key, int64_t count, int64_t width,
                          const EmbeddingOptions& options, Site site) {
  const Checker require{"Embedding", site};
  require.at_least(1, "count", count);
  require.at_least(1, "width", width);
  return {options.initializer(key, {count, width}, width, width, options.dtype, site)};
}

Tensor Embedding::operator()(const Tensor& tokens, Site site) const {
  const Checker require{"Embedding", site};
  require.rank("weight", weight, 2);
  if (!is_integer(tokens.dtype(site)))
    require.refuse("needs integers as `tokens`, not " + detail::training::described(tokens, site));
  // `take` would count a negative token from the end.
  const int64_t count = weight.extent(0, site);
  const Tensor rows = convert(tokens, DType::i64);
  check({(rows >= 0) & (rows < count), site},
        fmt::format("Embedding was given a token outside [0, {})", count));
  return take({weight, site}, rows, 0, {.out_of_range = OutOfRange::clamp});
}

}  // namespace tangram
