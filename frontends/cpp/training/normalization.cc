#include <string_view>
#include <utility>
#include <vector>

#include "frontends/cpp/training/checker.h"
#include "frontends/cpp/training/widened.h"
#include "tangram/debug.h"
#include "tangram/layers.h"
#include "tangram/shapes.h"

namespace tangram {
namespace {

using detail::training::Checker;
using detail::training::widened;

constexpr ReduceOptions kKeep = {.keep_dims = true};

// `y`, in the type that an op on `x` and `weight` would give.
Tensor narrowed(const Tensor& y, const Tensor& x, const Tensor& weight) {
  return convert(y, promote_types(x.dtype(), weight.dtype()));
}

// A weak tensor, such as `pixels / 255.0`, gives way to the weight's type.
Tensor as_input(const Checker& require, const Tensor& x, int64_t axis, const Tensor& weight,
                double epsilon) {
  require.not_negative("epsilon", epsilon);
  require.floats("x", x);
  require.floats("weight", weight);
  require.rank("weight", weight, 1);
  require.extent("x", x, axis, weight.size(require.site));
  return x * ones({}, weight.dtype());
}

Tensor initial_weight(const Checker& require, std::string_view what, int64_t size, double epsilon,
                      DType dtype) {
  require.at_least(1, what, size);
  require.not_negative("epsilon", epsilon);
  Tensor weight = ones({size}, dtype, require.site);
  require.floats("weight", weight);
  return weight;
}

Tensor divided_by_root_mean_square(const Tensor& x, double epsilon) {
  return x * rsqrt(mean(square(x), -1, kKeep) + epsilon);
}

// A batch, and its axes other than that of the channels.
class Channels {
 public:
  Channels(const BatchNorm& layer, const Tensor& x, const BatchStatistics& running, Site site)
      : layer_(layer) {
    const Checker require{"BatchNorm", site};
    x_ = as_input(require, x, layer.axis, layer.weight, layer.epsilon);
    require.shape("bias", layer.bias, layer.weight.shape());
    require.shape("running_mean", running.running_mean, layer.weight.shape());
    require.shape("running_var", running.running_var, layer.weight.shape());
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (axis != layer.axis && axis != layer.axis + x.rank()) others_.push_back(axis);
    }
  }

  Tensor means() const { return mean(widened(x_), others_); }
  Tensor centred(const Tensor& means) const { return widened(x_) - spread(means); }
  Tensor variances(const Tensor& means) const { return mean(square(centred(means)), others_); }

  Tensor normalized(const BatchStatistics& by) const {
    const Tensor scale = layer_.weight * rsqrt(by.running_var + layer_.epsilon);
    return narrowed(centred(by.running_mean) * spread(scale) + spread(layer_.bias), x_,
                    layer_.weight);
  }

  // Of the values in one channel.
  Tensor count() const {
    Tensor count = ones({}, DType::i64);
    for (const int64_t axis : others_) count *= shape_of(x_, axis);
    return count;
  }

 private:
  Tensor spread(const Tensor& per_channel) const { return expand_dims(per_channel, others_); }

  const BatchNorm& layer_;
  Tensor x_;
  std::vector<int64_t> others_;
};

}  // namespace

LayerNorm LayerNorm::init(int64_t width, const NormOptions& options, Site site) {
  const Tensor weight =
      initial_weight({"LayerNorm", site}, "width", width, options.epsilon, options.dtype);
  return {weight, zeros_like(weight), options.epsilon};
}

Tensor LayerNorm::operator()(const Tensor& x, Site site) const {
  const Checker require{"LayerNorm", site};
  const Tensor input = as_input(require, x, -1, weight, epsilon);
  require.shape("bias", bias, weight.shape());
  const Tensor wide = widened(input);
  const Tensor unit = divided_by_root_mean_square(wide - mean(wide, -1, kKeep), epsilon);
  return narrowed(unit * weight + bias, input, weight);
}

RmsNorm RmsNorm::init(int64_t width, const NormOptions& options, Site site) {
  return {initial_weight({"RmsNorm", site}, "width", width, options.epsilon, options.dtype),
          options.epsilon};
}

Tensor RmsNorm::operator()(const Tensor& x, Site site) const {
  const Tensor input = as_input({"RmsNorm", site}, x, -1, weight, epsilon);
  return narrowed(divided_by_root_mean_square(widened(input), epsilon) * weight, input, weight);
}

BatchNorm BatchNorm::init(int64_t channels, const BatchNormOptions& options, Site site) {
  const Checker require{"BatchNorm", site};
  require.fraction("momentum", options.momentum, /*may_be_one=*/true);
  const Tensor weight =
      initial_weight(require, "channels", channels, options.epsilon, options.dtype);
  return {weight, zeros_like(weight), options.axis, options.momentum, options.epsilon};
}

BatchStatistics BatchNorm::initial_statistics(Site site) const {
  const DType dtype = accumulator_of(weight.dtype(site));
  return {zeros(weight.shape(site), dtype, site), ones(weight.shape(site), dtype, site)};
}

std::pair<Tensor, BatchStatistics> BatchNorm::train(const Tensor& x, const BatchStatistics& running,
                                                    Site site) const {
  Checker{"BatchNorm", site}.fraction("momentum", momentum, /*may_be_one=*/true);
  const Channels batch(*this, x, running, site);
  check({batch.count() > 1, site}, "BatchNorm needs more than one value in each channel to train");
  const Tensor means = batch.means();
  const Tensor variances = batch.variances(means);

  const auto blended = [&](const Tensor& old, const Tensor& now) {
    return convert((1 - momentum) * old + momentum * stop_gradient(now), old.dtype());
  };
  // The running variance estimates the population's, so it is the unbiased one.
  const Tensor count = convert(batch.count(), variances.dtype());
  return {batch.normalized({means, variances}),
          {blended(running.running_mean, means),
           blended(running.running_var, variances * (count / (count - 1)))}};
}

Tensor BatchNorm::operator()(const Tensor& x, const BatchStatistics& running, Site site) const {
  return Channels(*this, x, running, site).normalized(running);
}

}  // namespace tangram
