// Reductions of shaped tensors, and other functions along their axes: sum<0, 2>(x) is sum(x, {0,
// 2}).

#ifndef TANGRAM_SHAPED_REDUCTIONS_H_
#define TANGRAM_SHAPED_REDUCTIONS_H_

#include <cstdint>
#include <vector>

#include "tangram/indexing.h"
#include "tangram/nn.h"
#include "tangram/shaped_tensor.h"

// Each has the function, the elements that it takes, and those that it gives.
// clang-format off
#define TANGRAM_SHAPED_REDUCTIONS(X)                                                               \
  X(sum, any, total) X(prod, any, total) X(mean, inexact, same) X(max, any, same)                  \
  X(min, any, same) X(any, any, bools) X(all, any, bools) X(norm, inexact, real_part)              \
  X(logsumexp, inexact, same) X(variance, inexact, real_part) X(argmax, any, positions)            \
  X(argmin, any, positions)
#define TANGRAM_SHAPED_CUMULATIVE(X)                                                               \
  X(cumsum, any, total) X(cumprod, any, total) X(cummax, any, same) X(cummin, any, same)
// clang-format on

namespace tangram {

// `sum<1>(x, keep_dims)` leaves the reduced axes, with extent 1.
struct KeepDims {
  explicit KeepDims() = default;
};
inline constexpr KeepDims keep_dims;

namespace detail::rules {

// No axes stand for all.
constexpr Type reduction(Takes takes, Gives gives, const Numbers& axes, bool keeps, const Type& x) {
  Type result = elements(takes, gives, x.dtype);
  const std::uint32_t reduced = axes.count == 0 ? ~0U : result.resolve(axes, x.rank);
  for (int axis = 0; axis < x.rank; ++axis) {
    if ((reduced >> axis & 1U) == 0) {
      result.push(x[axis]);
      continue;
    }
    if (gives == Gives::positions && x[axis].size == 0) result.refuse(Misfit::empty_axis);
    if (keeps) result.push(1);
  }
  return result;
}

// Works along `axes`, and keeps the shape.
constexpr Type along(Takes takes, Gives gives, const Numbers& axes, const Type& x) {
  Type result = elements(takes, gives, x.dtype);
  result.resolve(axes, x.rank);
  return result.append(x);
}

}  // namespace detail::rules

#define TANGRAM_REDUCTION(name, takes, gives)                                                      \
  template <std::int64_t... kAxes, ShapedTensor X>                                                 \
  auto name(const X& x, Site site = Site::current()) {                                             \
    using namespace detail;                                                                        \
    return typed<rules::reduction, rules::Takes::takes, rules::Gives::gives,                       \
                 rules::Numbers{kAxes...}, false>(name(operand(x, site), axes_or_all<kAxes...>()), \
                                                  site, x);                                        \
  }                                                                                                \
  template <std::int64_t... kAxes, ShapedTensor X>                                                 \
  auto name(const X& x, KeepDims, Site site = Site::current()) {                                   \
    using namespace detail;                                                                        \
    return typed<rules::reduction, rules::Takes::takes, rules::Gives::gives,                       \
                 rules::Numbers{kAxes...}, true>(                                                  \
        name(operand(x, site), axes_or_all<kAxes...>(), {.keep_dims = true}), site, x);            \
  }
#define TANGRAM_CUMULATIVE(name, takes, gives)                                         \
  template <std::int64_t kAxis = -1, ShapedTensor X>                                   \
  auto name(const X& x, CumulativeOptions options = {}, Site site = Site::current()) { \
    using namespace detail;                                                            \
    return typed<rules::along, rules::Takes::takes, rules::Gives::gives, kAxis>(       \
        name(operand(x, site), kAxis, options), site, x);                              \
  }
TANGRAM_SHAPED_REDUCTIONS(TANGRAM_REDUCTION)
TANGRAM_SHAPED_CUMULATIVE(TANGRAM_CUMULATIVE)
#undef TANGRAM_REDUCTION
#undef TANGRAM_CUMULATIVE

template <std::int64_t kAxis = -1, std::int64_t... kMore, ShapedTensor X>
auto softmax(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::along, rules::Takes::inexact, rules::Gives::same,
               rules::Numbers{kAxis, kMore...}>(softmax(operand(x, site), {kAxis, kMore...}), site,
                                                x);
}

template <std::int64_t kAxis = -1, std::int64_t... kMore, ShapedTensor X>
auto log_softmax(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::along, rules::Takes::inexact, rules::Gives::same,
               rules::Numbers{kAxis, kMore...}>(log_softmax(operand(x, site), {kAxis, kMore...}),
                                                site, x);
}

template <SortOptions kOptions = SortOptions{}, ShapedTensor X>
auto sort(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::along, rules::Takes::any, rules::Gives::same, kOptions.axis>(
      sort(operand(x, site), kOptions), site, x);
}

template <SortOptions kOptions = SortOptions{}, ShapedTensor X>
auto argsort(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::along, rules::Takes::any, rules::Gives::positions, kOptions.axis>(
      argsort(operand(x, site), kOptions), site, x);
}

template <std::int64_t... kAxes, ShapedTensor X>
auto reverse(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::along, rules::Takes::any, rules::Gives::same, rules::Numbers{kAxes...}>(
      reverse(operand(x, site), axes_or_all<kAxes...>()), site, x);
}

template <std::int64_t kAxis = -1, ShapedTensor X>
auto roll(const X& x, std::int64_t shift, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::along, rules::Takes::any, rules::Gives::same, kAxis>(
      roll(operand(x, site), shift, kAxis), site, x);
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_REDUCTIONS_H_
