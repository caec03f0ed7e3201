#include "tangram/optimizers.h"

#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontends/cpp/training/checker.h"
#include "frontends/cpp/training/widened.h"

namespace tangram {
namespace {

using detail::Outline;
using detail::Tensors;
using detail::training::Checker;
using detail::training::widened;

template <typename Options>
void check_shared_options(const Checker& require, const Options& options) {
  require.not_negative("weight_decay", options.weight_decay);
  if (options.clip.element) require.positive("clip.element", *options.clip.element);
  if (options.clip.norm) require.positive("clip.norm", *options.clip.norm);
}

Optimizer checked_adam(const Checker& require, const AdamOptions& options, Optimizer::Decay decay) {
  check_shared_options(require, options);
  require.fraction("beta1", options.beta1, /*may_be_one=*/false);
  require.fraction("beta2", options.beta2, /*may_be_one=*/false);
  require.positive("epsilon", options.epsilon);
  return {options, decay};
}

// Broadcasting would hide a tensor of another shape.
void check_like_parameters(const Checker& require, const Outline& given,
                           const Outline& parameters) {
  if (given.leaves.lengths != parameters.leaves.lengths) {
    require.refuse(fmt::format("needs the parameters' vector lengths, {}, not {}",
                               parameters.leaves.lengths, given.leaves.lengths));
  }
  for (size_t i = 0; i < given.names.size(); ++i) {
    require.same_shape(given.names[i], given.leaves.tensors[i], parameters.names[i],
                       parameters.leaves.tensors[i]);
  }
}

// "w" for "parameters.w", and "[0]" for "parameters[0]".
std::string_view without_root(std::string_view path) {
  path.remove_prefix(std::string_view("parameters").size());
  return path.substr(path.starts_with('.') ? 1 : 0);
}

// A scalar that is computed in f64, in the precision of `x`.
Tensor in_precision_of(const Tensor& x, const Tensor& scalar) {
  return convert(scalar, real_of(x.dtype()));
}

Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

Tensor clipped_elements(const Tensor& x, double most) {
  if (!is_complex(x.dtype())) return clamp(x, -most, most);
  return select(abs(x) > most, most * sign(x), x);
}

Tensors clipped(Tensors slopes, const Clipping& clip, Site site) {
  if (clip.element) {
    for (Tensor& slope : slopes) slope = clipped_elements(slope, *clip.element);
  }
  if (clip.norm) {
    const Tensor length = detail::norm_of_all(slopes, site);
    const Tensor factor = select(length > *clip.norm, *clip.norm / length, 1);
    for (Tensor& slope : slopes) slope *= in_precision_of(slope, factor);
  }
  return slopes;
}

// These two update the moments of one parameter, and return the direction for it to descend in.

Tensor direction_of(const SgdOptions& options, const Tensor& slope, Tensors& moments,
                    const Tensor& /*count*/) {
  if (moments.empty()) return slope;
  Tensor& velocity = moments[0];
  velocity = options.momentum * velocity + slope;
  return options.nesterov ? slope + options.momentum * velocity : velocity;
}

Tensor direction_of(const AdamOptions& options, const Tensor& slope, Tensors& moments,
                    const Tensor& count) {
  moments[0] = options.beta1 * moments[0] + (1 - options.beta1) * slope;
  moments[1] = options.beta2 * moments[1] + (1 - options.beta2) * squared_magnitude(slope);
  // The averages start at zero, so their weights add up to less than 1.
  const auto correction = [&](double beta) {
    return in_precision_of(slope, 1 / (1 - pow(beta, count)));
  };
  return moments[0] * correction(options.beta1) /
         (sqrt(real(moments[1]) * correction(options.beta2)) + options.epsilon);
}

template <typename Options>
Tensors descended(const Options& options, Optimizer::Decay decay, const Training<Outline>& training,
                  const Tensors& gradient, Site site) {
  Training<Tensors> next = {training.parameters.leaves.tensors, {}, training.step + 1};
  for (const Outline& moment : training.moments) next.moments.push_back(moment.leaves.tensors);

  std::vector<size_t> trained;
  Tensors slopes;
  for (size_t i = 0; i < gradient.size(); ++i) {
    const DType dtype = next.parameters[i].dtype();
    if (!is_inexact(dtype)) continue;
    trained.push_back(i);
    slopes.push_back(convert({gradient[i], site}, accumulator_of(dtype)));
  }
  slopes = clipped(std::move(slopes), options.clip, site);

  const Tensor rate = options.rate(training.step, site);
  const Tensor count = convert(next.step, DType::f64);
  for (size_t k = 0; k < trained.size(); ++k) {
    const size_t i = trained[k];
    Tensor& parameter = next.parameters[i];
    const Tensor wide = widened(parameter);
    const bool decays =
        options.weight_decay != 0 &&
        (!options.decays || options.decays(without_root(training.parameters.names[i]), parameter));
    const auto with_decay = [&](const Tensor& x, Optimizer::Decay here) {
      return decays && decay == here ? x + options.weight_decay * wide : x;
    };

    Tensors moments;
    for (const Tensors& moment : next.moments) moments.push_back(moment[i]);
    const Tensor direction =
        direction_of(options, with_decay(slopes[k], Optimizer::Decay::in_gradient), moments, count);
    const Tensor move =
        in_precision_of(wide, rate) * with_decay(direction, Optimizer::Decay::decoupled);
    parameter = convert(wide - move, parameter.dtype());
    for (size_t m = 0; m < moments.size(); ++m) next.moments[m][i] = moments[m];
  }
  return tensors_of(next);
}

}  // namespace

bool is_weight_matrix(std::string_view /*name*/, const Tensor& parameter) {
  return parameter.rank() >= 2;
}

size_t Optimizer::moment_count() const {
  const auto* descent = std::get_if<SgdOptions>(&options_);
  if (!descent) return 2;
  return descent->momentum == 0 ? 0 : 1;
}

Tensors Optimizer::zero_moment(const Tensors& parameters, Site site) {
  Tensors moment;
  for (const Tensor& parameter : parameters)
    moment.push_back(zeros(parameter.shape(site), accumulator_of(parameter.dtype(site)), site));
  return moment;
}

Tensors Optimizer::updated(const Training<Outline>& training, const Outline& gradient,
                           Site site) const {
  const Checker require{"the optimizer", site};
  if (training.moments.size() != moment_count()) {
    require.refuse(
        fmt::format("keeps {} moments, but was given {}\nhelp: start with its own `init`",
                    moment_count(), training.moments.size()));
  }
  require.rank("step", training.step, 0);
  check_like_parameters(require, gradient, training.parameters);
  for (const Outline& moment : training.moments)
    check_like_parameters(require, moment, training.parameters);
  return std::visit(
      [&](const auto& options) {
        return descended(options, decay_, training, gradient.leaves.tensors, site);
      },
      options_);
}

Optimizer sgd(const SgdOptions& options, Site site) {
  const Checker require{"sgd", site};
  check_shared_options(require, options);
  require.fraction("momentum", options.momentum, /*may_be_one=*/false);
  if (options.nesterov && options.momentum == 0)
    require.refuse("needs a `momentum` for `nesterov`");
  return {options, Optimizer::Decay::in_gradient};
}

Optimizer adam(const AdamOptions& options, Site site) {
  return checked_adam({"adam", site}, options, Optimizer::Decay::in_gradient);
}

Optimizer adamw(const AdamOptions& options, Site site) {
  return checked_adam({"adamw", site}, options, Optimizer::Decay::decoupled);
}

Tensor detail::norm_of_all(const Tensors& tensors, Site site) {
  Tensors norms = {zeros({}, DType::f64, site)};
  for (const Tensor& x : tensors) {
    if (is_inexact(x.dtype(site))) norms.push_back(convert(norm(widened(x)), DType::f64));
  }
  return norm(stack(norms));
}

}  // namespace tangram
