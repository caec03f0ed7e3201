// Stochastic gradient descent and its kin, over any structure of tensors. See docs/training.md.

#ifndef TANGRAM_OPTIMIZERS_H_
#define TANGRAM_OPTIMIZERS_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tangram/closure.h"
#include "tangram/in_place.h"

namespace tangram {

// ---- Schedules

// A learning rate: a number, a scalar tensor, or a function of the count of steps already taken,
// which it gets as an f64 scalar.
class Schedule {
 public:
  Schedule(double rate, Site site = Site::current());
  Schedule(const Tensor& rate);
  template <typename F>
    requires(!std::same_as<F, Schedule> && std::is_invocable_r_v<Tensor, const F&, const Tensor&>)
  Schedule(F rate) : rate_(std::move(rate)) {}

  // An f64 scalar.
  Tensor operator()(const Tensor& step, Site site = Site::current()) const;

 private:
  std::function<Tensor(const Tensor&)> rate_;
};

struct ScheduleOptions {
  double peak;
  std::int64_t steps;       // At which the rate reaches `end`, the warm-up included.
  std::int64_t warmup = 0;  // The first steps, which rise evenly from peak / warmup to `peak`.
  double end = 0;           // The rate stays there.
};
// These fall from `peak` to `end` along a line, half a cosine, and an exponential.
Schedule linear_schedule(const ScheduleOptions& options, Site site = Site::current());
Schedule cosine_schedule(const ScheduleOptions& options, Site site = Site::current());
Schedule exponential_schedule(const ScheduleOptions& options, Site site = Site::current());

// ---- Options

// Of the gradient, before anything else, and in this order.
struct Clipping {
  std::optional<double> element = std::nullopt;  // The most that an element's magnitude may be.
  std::optional<double> norm = std::nullopt;     // The same for the norm of all tensors together.
};

// Chooses parameters, by a name such as `blocks[0].norm.bias` and by the tensor. If empty, all.
using ParameterFilter = std::function<bool(std::string_view name, const Tensor& parameter)>;
// Those with two axes or more: no bias, and no scale of a normalization.
bool is_weight_matrix(std::string_view name, const Tensor& parameter);

struct SgdOptions {
  Schedule rate;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
  ParameterFilter decays = {};
  Clipping clip = {};
};

struct AdamOptions {
  Schedule rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  ParameterFilter decays = {};
  Clipping clip = {};
};

// ---- Optimizers

namespace detail {

// A structure like the parameters that can hold f32 for their f16 and bf16. Only shaped ones need
// another type: see shaped_fields.h.
template <typename Parameters>
struct Moment {
  static Parameters like(const Parameters& parameters) { return parameters; }
};

template <typename Parameters>
using MomentOf = decltype(Moment<Parameters>::like(std::declval<const Parameters&>()));

}  // namespace detail

// All that an optimizer changes. It is a structure, so it can be passed to `jit` and saved.
template <typename Parameters>
struct Training {
  Parameters parameters;
  // The velocity if there is momentum, or Adam's two averages. In at least f32.
  std::vector<detail::MomentOf<Parameters>> moments;
  Tensor step;  // How many updates there have been, as an i64 scalar.
};

// What TANGRAM_FIELDS writes for a struct that is no template.
template <typename Self, typename Visit>
  requires std::same_as<std::remove_const_t<Self>, Training<decltype(Self::parameters)>>
void tangram_visit_fields(Self& self, Visit visit) {
  visit("parameters", self.parameters);
  visit("moments", self.moments);
  visit("step", self.step);
}
template <typename Parameters>
auto tangram_tie_fields(Training<Parameters>& self) {
  return std::tie(self.parameters, self.moments, self.step);
}

class Optimizer {
 public:
  template <typename Parameters>
  [[nodiscard]] Training<Parameters> init(const Parameters& parameters,
                                          Site site = Site::current()) const {
    const auto zero = detail::unflatten(detail::Moment<Parameters>::like(parameters),
                                        zero_moment(tensors_of(parameters), site));
    return {parameters, std::vector(moment_count(), zero), zeros({}, DType::i64, site)};
  }

  // One step. Tensors of integers or bools stay as they are.
  template <typename Parameters>
  [[nodiscard]] Training<Parameters> update(const Training<Parameters>& training,
                                            const Parameters& gradient,
                                            Site site = Site::current()) const {
    Training<detail::Outline> flat = {
        detail::outline(training.parameters, "parameters"), {}, training.step};
    for (const auto& moment : training.moments)
      flat.moments.push_back(detail::outline(moment, "moment"));
    return detail::unflatten(training, updated(flat, detail::outline(gradient, "gradient"), site));
  }

  // For the library.
  enum class Decay : std::uint8_t { in_gradient, decoupled };
  Optimizer(std::variant<SgdOptions, AdamOptions> options, Decay decay)
      : options_(std::move(options)), decay_(decay) {}

 private:
  std::size_t moment_count() const;
  static detail::Tensors zero_moment(const detail::Tensors& parameters, Site site);
  // The tensors of the next Training, in order.
  detail::Tensors updated(const Training<detail::Outline>& training,
                          const detail::Outline& gradient, Site site) const;

  std::variant<SgdOptions, AdamOptions> options_;
  Decay decay_;
};

// These two add weight_decay · parameter to the gradient.
Optimizer sgd(const SgdOptions& options, Site site = Site::current());
Optimizer adam(const AdamOptions& options = {}, Site site = Site::current());
// This takes rate · weight_decay · parameter from the parameter instead.
Optimizer adamw(const AdamOptions& options, Site site = Site::current());

namespace detail {
Tensor norm_of_all(const Tensors& tensors, Site site);
}  // namespace detail

// The Euclidean norm of all of a structure's elements, as an f64 scalar.
template <typename T>
Tensor norm_fields(const T& structure, Site site = Site::current()) {
  return detail::norm_of_all(tensors_of(structure), site);
}

}  // namespace tangram

#endif  // TANGRAM_OPTIMIZERS_H_
