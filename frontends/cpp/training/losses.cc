#include <fmt/format.h>

#include <cstdint>

#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/training/checker.h"
#include "frontends/cpp/training/widened.h"
#include "tangram/debug.h"
#include "tangram/indexing.h"
#include "tangram/layers.h"

namespace tangram {
namespace {

using detail::training::Checker;
using detail::training::widened;

// A number becomes a scalar.
Tensor tensor_in(const Operand& x) { return detail::Call("a loss", {x}).operands()[0]; }

// An outcome that is impossible, and given no weight, costs nothing.
Tensor weighted(const Tensor& weight, const Tensor& cost) {
  return weight * select((weight == 0) & ~is_finite(cost) & ~is_nan(cost), 0, cost);
}

Tensor as_probabilities(const Checker& require, const Tensor& targets, const Tensor& logits) {
  require.same_shape("targets", targets, "logits", logits);
  Tensor probabilities = convert({targets, require.site}, accumulator_of(logits.dtype()));
  check({(probabilities >= 0) & (probabilities <= 1), require.site},
        fmt::format("{} was given a target outside [0, 1]", require.who));
  return probabilities;
}

Tensor smoothed(const Tensor& loss, const Tensor& costs, double smoothing) {
  return smoothing == 0 ? loss : (1 - smoothing) * loss + smoothing * mean(costs, -1);
}

}  // namespace

Tensor cross_entropy(const Operand& given_logits, const Operand& given_targets,
                     const CrossEntropyOptions& options) {
  const Site site = given_logits.site;
  const Tensor logits = tensor_in(given_logits);
  const Tensor targets = tensor_in(given_targets);
  const Checker require{"cross_entropy", site};
  require.floats("logits", logits);
  require.least_rank("logits", logits, 1);
  require.fraction("label_smoothing", options.label_smoothing, /*may_be_one=*/true);
  const Tensor costs = -log_softmax(widened(logits));

  if (!is_integer(targets.dtype(site))) {
    if (options.ignored_label) require.refuse("needs integer labels for `ignored_label`");
    if (targets.rank(site) == logits.rank(site) - 1) {
      require.refuse(fmt::format("needs integers as labels, but was given {}\nhelp: convert them",
                                 detail::training::described(targets, site)));
    }
    const Tensor loss = sum(weighted(as_probabilities(require, targets, logits), costs), -1);
    return smoothed(loss, costs, options.label_smoothing);
  }

  require.same_shape("targets", targets, "logits", logits, 1);
  const int64_t classes = logits.extent(-1, site);
  const Tensor labels = convert(targets, DType::i64);
  const Tensor is_ignored =
      options.ignored_label ? labels == *options.ignored_label : tensor(false);
  check({is_ignored | ((labels >= 0) & (labels < classes)), site},
        fmt::format("cross_entropy was given a label outside [0, {})", classes));
  // A select would make the whole network's gradient carry a mask of the examples that it keeps.
  const Tensor of_label =
      take_along_axis(costs, expand_dims(labels, -1), -1, {.out_of_range = OutOfRange::clamp});
  Tensor loss = smoothed(squeeze(of_label, -1), costs, options.label_smoothing);
  return options.ignored_label ? select(is_ignored, 0, loss) : loss;
}

Tensor binary_cross_entropy(const Operand& given_logits, const Operand& given_targets) {
  const Site site = given_logits.site;
  const Tensor logits = tensor_in(given_logits);
  const Tensor targets = tensor_in(given_targets);
  const Checker require{"binary_cross_entropy", site};
  require.floats("logits", logits);
  const Tensor p = as_probabilities(require, targets, logits);
  const Tensor z = widened(logits);
  // Both sides are the same smooth function, so every derivative is right at 0 too.
  const Tensor is_positive = z > 0;
  const Tensor confidence = select(is_positive, z, -z);
  return weighted(select(is_positive, 1 - p, p), confidence) + log1p(exp(-confidence));
}

Tensor huber_loss(const Operand& given_predictions, const Operand& given_targets,
                  double threshold) {
  const Site site = given_predictions.site;
  const Tensor predictions = tensor_in(given_predictions);
  const Tensor targets = tensor_in(given_targets);
  const Checker require{"huber_loss", site};
  require.floats("predictions", predictions);
  if (is_complex(targets.dtype(site))) require.floats("targets", targets);
  require.same_shape("targets", targets, "predictions", predictions);
  require.positive("threshold", threshold);
  const Tensor error = Operand(widened(predictions), site) - targets;
  const Tensor distance = select(error > 0, error, -error);
  return select(distance <= threshold, 0.5 * square(error),
                threshold * (distance - 0.5 * threshold));
}

}  // namespace tangram
