// A dense layer and the losses of layers.h, on shaped tensors. See docs/shaped.md.

#ifndef TANGRAM_SHAPED_LAYERS_H_
#define TANGRAM_SHAPED_LAYERS_H_

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "tangram/layers.h"
#include "tangram/shaped.h"

namespace tangram {
namespace detail::rules {

constexpr Type dense(const Type& x, const Type& weight) {
  Type result = elements(Takes::numbers, Gives::same, promoted(x.dtype, weight.dtype));
  if (x.rank == 0) return result.refuse(Misfit::too_few_axes, 0);
  result.unify(x[-1], weight[1], Misfit::layer_inputs);
  return result.append(x, 0, x.rank - 1).push(weight[0]);
}

// A loss for each element of `predictions` or, `by_class`, for each row along its last axis.
constexpr Type loss(bool by_class, const Type& predictions, const Type& targets) {
  Type result = elements(Takes::floats, Gives::same, predictions.dtype);
  result.dtype = promoted(result.dtype, DType::f32);
  if (is_complex(targets.dtype)) result.refuse(Misfit::complex);
  if (by_class && predictions.rank == 0) return result.refuse(Misfit::too_few_axes, 0);
  const int rank = predictions.rank - (by_class ? 1 : 0);
  const int wanted = is_integer(targets.dtype) ? rank : predictions.rank;
  if (targets.rank != wanted) return result.refuse(Misfit::targets, targets.rank, wanted);
  for (int axis = 0; axis < wanted; ++axis) {
    const Dim extent = result.unify(predictions[axis], targets[axis], Misfit::targets);
    if (axis < rank) result.push(extent);
  }
  return result;
}

constexpr Type huber_loss(const Type& predictions, const Type& targets) {
  Type result = loss(/*by_class=*/false, predictions, targets);
  result.dtype = promoted(result.dtype, targets.dtype);
  return result;
}

}  // namespace detail::rules

// A Dense, with the same members under the same names.
template <Element T, std::int64_t kInputs, std::int64_t kOutputs>
struct ShapedDense {
  Shaped<T, kOutputs, kInputs> weight;
  Shaped<T, kOutputs> bias;

  static ShapedDense init(const Tensor& key, const Initializer& initializer = lecun_normal,
                          Site site = Site::current()) {
    const Dense layer = Dense::init(key, kInputs, kOutputs,
                                    {.initializer = initializer, .dtype = dtype_of<T>()}, site);
    return {decltype(weight)(layer.weight, site), decltype(bias)(layer.bias, site)};
  }

  template <ShapedTensor X>
  auto operator()(const X& x, Site site = Site::current()) const {
    return detail::typed<detail::rules::dense>(Dense{weight, bias}(x, site), site, x, weight);
  }

  // What TANGRAM_FIELDS writes for a struct that is no template.
  template <typename Self, typename Visit>
    requires std::same_as<std::remove_const_t<Self>, ShapedDense>
  friend void tangram_visit_fields(Self& self, Visit visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
  }
  friend auto tangram_tie_fields(ShapedDense& self) { return std::tie(self.weight, self.bias); }
};

template <ShapedTensor Logits, ShapedTensor Targets>
auto cross_entropy(const Logits& logits, const Targets& targets,
                   const CrossEntropyOptions& options = {}, Site site = Site::current()) {
  return detail::typed<detail::rules::loss, true>(
      cross_entropy(detail::operand(logits, site), detail::operand(targets, site), options), site,
      logits, targets);
}

template <ShapedTensor Logits, ShapedTensor Targets>
auto binary_cross_entropy(const Logits& logits, const Targets& targets,
                          Site site = Site::current()) {
  return detail::typed<detail::rules::loss, false>(
      binary_cross_entropy(detail::operand(logits, site), detail::operand(targets, site)), site,
      logits, targets);
}

template <ShapedTensor Predictions, ShapedTensor Targets>
auto huber_loss(const Predictions& predictions, const Targets& targets, double threshold = 1,
                Site site = Site::current()) {
  return detail::typed<detail::rules::huber_loss>(
      huber_loss(detail::operand(predictions, site), detail::operand(targets, site), threshold),
      site, predictions, targets);
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_LAYERS_H_
