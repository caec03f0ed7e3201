// Derivatives. Each takes any function of structures of tensors (see fields.h), and they nest
// freely, with one another and with `jit`.

#ifndef TANGRAM_TRANSFORMS_H_
#define TANGRAM_TRANSFORMS_H_

#include <array>
#include <cstddef>
#include <numeric>
#include <tuple>
#include <utility>

#include "tangram/closure.h"

namespace tangram {
namespace detail {

// The tuple, or its one item.
template <typename... Items>
auto unwrapped(std::tuple<Items...> items) {
  if constexpr (sizeof...(Items) == 1) {
    return std::get<0>(std::move(items));
  } else {
    return items;
  }
}

// What a function to take the gradient of returns: a scalar, or the pair of that and anything else.
template <typename Result>
inline constexpr bool has_auxiliary = false;
template <typename Value, typename Auxiliary>
inline constexpr bool has_auxiliary<std::pair<Value, Auxiliary>> = may_be_scalar<Value>;

// Where the tensors of the arguments `kWrt` stand among those of all.
template <std::size_t... kWrt, typename... Args>
std::vector<std::int64_t> tensor_positions(const Args&... args) {
  const std::array<std::size_t, sizeof...(Args)> counts = {flatten(args).tensors.size()...};
  std::vector<std::int64_t> positions;
  for (const std::size_t argument : {kWrt...}) {
    const std::size_t first =
        std::accumulate(counts.begin(), counts.begin() + argument, std::size_t{0});
    for (std::size_t i = 0; i < counts[argument]; ++i)
      positions.push_back(static_cast<std::int64_t>(first + i));
  }
  return positions;
}

template <std::size_t... kWrt, typename F, typename... Args>
auto value_and_gradient(F& f, Site site, const Args&... args) {
  using Result = ResultOf<F, Args...>;
  static_assert(may_be_scalar<Result> || has_auxiliary<Result>,
                "a gradient needs a function that returns one scalar tensor, or a std::pair that "
                "starts with one");
  static_assert(((kWrt < sizeof...(Args)) && ...), "the function has no argument at that position");
  const std::tuple<Args...> arguments(args...);
  (require_tensors(flatten(std::get<kWrt>(arguments)), site), ...);
  const std::vector<std::int64_t> wrt = tensor_positions<kWrt...>(args...);
  auto [closure, model] = trace(f, arguments, {"the gradient", site, true});
  const Tensors results = call(with_gradient(closure, wrt, site), flatten(arguments).tensors, site);
  return std::pair(
      unflatten(std::move(model), results),
      unwrapped(unflatten(shaped_as_derivative(std::make_tuple(std::get<kWrt>(arguments)...)),
                          results, results.size() - wrt.size())));
}

// The blocks in `x`, with each row of them as a structure like `x`. If `x` is one tensor, they fill
// a structure like the one differentiated instead. shaped.h has its own arrangement.
template <Blocks kBlocks, typename X, typename Result>
struct Arrangement {
  static auto of(const X& x, const Result& model, const Tensors& blocks, std::size_t first) {
    if constexpr (std::same_as<X, Tensor>) {
      return unflatten(shaped_as_derivative(model), blocks, first);
    } else if constexpr (std::same_as<Result, Tensor> && kBlocks != Blocks::hessian) {
      return unflatten(x, blocks, first);
    } else {
      std::vector<X> rows;
      for (const std::size_t each = flatten(x).tensors.size(); first < blocks.size(); first += each)
        rows.push_back(unflatten(x, blocks, first));
      return rows;
    }
  }
};

template <Blocks kBlocks, typename X, typename Result>
auto arranged(const X& x, const Result& model, const Tensors& blocks, std::size_t first) {
  return Arrangement<kBlocks, X, Result>::of(x, model, blocks, first);
}

template <Blocks kBlocks, std::size_t kWrt, bool kHasAuxiliary, typename F, typename... Args>
auto blocks_of(F& f, Site site, const Args&... args) {
  static_assert(kWrt < sizeof...(Args), "the function has no argument at that position");
  using Result = ResultOf<F, Args...>;
  static_assert(kBlocks != Blocks::hessian || may_be_scalar<Result>,
                "a Hessian needs a function that returns one scalar tensor");
  static_assert(
      !kHasAuxiliary || requires(Result result) { result.second; },
      "a Jacobian with auxiliary results needs a function that returns a std::pair");
  const std::tuple<Args...> arguments(args...);
  const auto x = shaped_as_derivative(std::get<kWrt>(arguments));
  require_tensors(flatten(x), site);
  auto [closure, model] = trace(
      f, arguments, {kBlocks == Blocks::hessian ? "the Hessian" : "the Jacobian", site, true});
  std::size_t auxiliary = 0;
  if constexpr (kHasAuxiliary) auxiliary = flatten(model.second).tensors.size();
  const Tensors results =
      call(with_blocks(closure, tensor_positions<kWrt>(args...), kBlocks, auxiliary, site),
           flatten(arguments).tensors, site);
  if constexpr (kHasAuxiliary) {
    return std::pair(arranged<kBlocks>(x, model.first, results, auxiliary),
                     unflatten(std::move(model.second), results));
  } else {
    return arranged<kBlocks>(x, model, results, 0);
  }
}

template <Blocks kBlocks, std::size_t kWrt, bool kHasAuxiliary = false, typename F>
auto block_function(F f, Site site) {
  return [f = std::move(f), site]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) { return blocks_of<kBlocks, kWrt, kHasAuxiliary>(f, site, args...); };
}

// A linear function from structures like `from` to ones like `to`.
template <typename... From, typename To>
auto as_function(Closure linear, const std::tuple<From...>& from, To to, Site site) {
  return [linear = std::move(linear), model = flatten(emptied(from)),
          to = shaped_as_derivative(emptied(std::move(to))), site](const From&... args) {
    const Leaves leaves = flatten(std::tie(args...));
    require_same_structure(model, leaves, site);
    return unflatten(to, call(linear, leaves.tensors, site));
  };
}

// `f` takes `x`, or the items of `x` if that is a tuple which it cannot take whole.
template <typename F, typename X>
auto arguments_for(const X& x) {
  if constexpr (std::invocable<F&, X&>) {
    return std::tuple<X>(x);
  } else {
    return x;
  }
}

template <typename F, typename... Args>
auto linearize_tuple(F& f, const std::tuple<Args...>& arguments, Purpose purpose) {
  require_tensors(flatten(arguments), purpose.site);
  auto [closure, model] = trace(f, arguments, purpose);
  auto [results, linear] = linearize_at(closure, flatten(arguments).tensors, purpose.site);
  return std::pair(unflatten(std::move(model), results), std::move(linear));
}

}  // namespace detail

// A function that returns the pair of `f`'s value, a scalar, and its gradient. The gradient is in
// the first argument, and has its type; `value_and_grad<0, 2>(f)` gives a tuple for those two. `f`
// may return the pair of the scalar and an auxiliary structure, which is then the value.
template <std::size_t kFirst = 0, std::size_t... kRest, typename F>
auto value_and_grad(F f, Site site = Site::current()) {
  return [f = std::move(f), site]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) { return detail::value_and_gradient<kFirst, kRest...>(f, site, args...); };
}

// The same without the scalar: the gradient, or the pair of that and the auxiliary structure.
template <std::size_t kFirst = 0, std::size_t... kRest, typename F>
auto grad(F f, Site site = Site::current()) {
  return [both = value_and_grad<kFirst, kRest...>(std::move(f), site)]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) {
    auto [value, gradient] = both(args...);
    if constexpr (detail::has_auxiliary<decltype(value)>) {
      return std::pair(std::move(gradient), std::move(value.second));
    } else {
      return gradient;
    }
  };
}

// These return a function for the Jacobian in the argument `kWrt`. A block has a result's shape,
// and then an argument's. docs/transforms.md says how the blocks of structures come back.
template <std::size_t kWrt = 0, typename F>
auto jacfwd(F f, Site site = Site::current()) {
  return detail::block_function<detail::Blocks::forward, kWrt>(std::move(f), site);
}

template <std::size_t kWrt = 0, typename F>
auto jacrev(F f, Site site = Site::current()) {
  return detail::block_function<detail::Blocks::reverse, kWrt>(std::move(f), site);
}

// Whichever of those two is cheaper.
template <std::size_t kWrt = 0, typename F>
auto jacobian(F f, Site site = Site::current()) {
  return detail::block_function<detail::Blocks::cheaper, kWrt>(std::move(f), site);
}

// The same, for an `f` that returns the pair of a result and an auxiliary structure. It returns the
// pair of the result's Jacobian and that structure.
template <std::size_t kWrt = 0, typename F>
auto jacobian_with_aux(F f, Site site = Site::current()) {
  return detail::block_function<detail::Blocks::cheaper, kWrt, true>(std::move(f), site);
}

// The Jacobian of a scalar function's gradient.
template <std::size_t kWrt = 0, typename F>
auto hessian(F f, Site site = Site::current()) {
  return detail::block_function<detail::Blocks::hessian, kWrt>(std::move(f), site);
}

// In the next four, `x` is the function's argument, or a std::tuple of its arguments.

// The pair of f(x) and the linear function from tangents of the arguments to one of the result.
template <typename F, typename X>
auto linearize(F f, const X& x, Site site = Site::current()) {
  const auto arguments = detail::arguments_for<F>(x);
  auto [y, linear] = detail::linearize_tuple(f, arguments, {"the linearization", site, true});
  return std::pair(y, detail::as_function(std::move(linear), std::tuple<X>(x), y, site));
}

// The pair of f(x) and its derivative in the direction `dx`.
template <typename F, typename X>
auto jvp(F f, const X& x, const X& dx, Site site = Site::current()) {
  const auto arguments = detail::arguments_for<F>(x);
  auto [y, linear] = detail::linearize_tuple(f, arguments, {"the linearization", site, true});
  detail::require_forward_mode(linear, site);
  return std::pair(y, detail::as_function(std::move(linear), std::tuple<X>(x), y, site)(dx));
}

// The pair of f(x) and the linear function from a cotangent of the result to one of `x`.
template <typename F, typename X>
auto vjp(F f, const X& x, Site site = Site::current()) {
  const auto arguments = detail::arguments_for<F>(x);
  auto [y, linear] = detail::linearize_tuple(f, arguments, {"the vjp", site, true});
  return std::pair(y, detail::as_function(detail::transposed(linear, site),
                                          std::tuple<decltype(y)>(y), x, site));
}

// The adjoint of a linear function. Only the types of `x` matter.
template <typename F, typename X>
auto linear_transpose(F f, const X& x, Site site = Site::current()) {
  detail::require_tensors(detail::flatten(x), site);
  auto [linear, y] = detail::trace(f, detail::arguments_for<F>(x), {"the transpose", site});
  return detail::as_function(detail::transposed(linear, site), std::tuple<decltype(y)>(y), x, site);
}

// The Hessian of a scalar function of one argument, at `x`, times `v`. It costs a few gradients.
template <typename F, typename X>
X hvp(F f, const X& x, const X& v, Site site = Site::current()) {
  static_assert(std::invocable<F&, X&>, "hvp needs a function of one structure");
  const detail::Leaves point = detail::flatten(x);
  detail::require_tensors(point, site);
  const detail::Leaves direction = detail::flatten(v);
  detail::require_same_structure(point, direction, site);
  const detail::Closure closure =
      detail::trace(f, std::tuple<X>(x), {"the Hessian", site, true}).closure;
  return detail::unflatten(detail::shaped_as_derivative(x),
                           detail::hessian_times(closure, point.tensors, direction.tensors, site));
}

// Zero, with the derivative of `x`.
inline Tensor tangent_part(const Operand& x) { return with_tangent({zeros_like(x), x.site}, x); }

}  // namespace tangram

#endif  // TANGRAM_TRANSFORMS_H_
