// Functions with derivatives of their own. The rules are part of the graph, so they hold in loops,
// under vmap, at any order, and in a saved file.

#ifndef TANGRAM_CUSTOM_H_
#define TANGRAM_CUSTOM_H_

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tangram/transforms.h"

namespace tangram {

namespace detail {

enum class Rule : std::uint8_t { jvp, vjp };

// In place of a rule that is not given.
struct NoRule {};

// `given`, once it is known to be like `wanted`.
Tensors as_derivative(Rule rule, const Outline& wanted, const Outline& given, Site site);
// Tensors like the closure's results, to trace on.
Tensors result_examples(const Closure& closure);
// One of the two rules may have no program.
Tensors run_with_rules(const Closure& closure, const Closure& rule, const Closure& pullback,
                       const Tensors& arguments, Site site);

template <typename G, typename Y, typename... Args>
Closure trace_rule(const G& rule, const std::tuple<Args...>& x, const Y& y, Site site) {
  static_assert(std::is_invocable_r_v<Y, const G&, const Args&..., const Y&, const Args&...>,
                "the rule of a custom_jvp takes the arguments, the result and the arguments' "
                "tangents, and returns the result's tangent");
  const auto tangent = [&](const auto&... all) {
    return as_derivative(Rule::jvp, outline(y, "result"), outline(Y(rule(all...)), "result"), site);
  };
  return trace(tangent, std::tuple_cat(x, std::tuple<Y>(y), shaped_as_derivative(x)),
               {"the custom_jvp rule", site})
      .closure;
}

template <typename G, typename Y, typename... Args>
Closure trace_pullback(const G& pullback, const std::tuple<Args...>& x, const Y& y, Site site) {
  using X = decltype(unwrapped(x));
  static_assert(std::is_invocable_r_v<X, const G&, const Args&..., const Y&, const Y&>,
                "the rule of a custom_vjp takes the arguments, the result and its cotangent, and "
                "returns the argument's cotangent, or a std::tuple of them");
  const auto cotangent = [&](const auto&... all) {
    return as_derivative(Rule::vjp, outline(unwrapped(x), "argument"),
                         outline(X(pullback(all...)), "argument"), site);
  };
  return trace(cotangent, std::tuple_cat(x, std::tuple<Y, Y>(y, shaped_as_derivative(y))),
               {"the custom_vjp rule", site})
      .closure;
}

template <typename F, typename G, typename H, typename... Args>
auto call_with_rules(const F& f, const G& rule, const H& pullback, Site site, const Args&... args) {
  const std::tuple<Args...> x(args...);
  auto [closure, model] = trace(f, x, {"the function with a custom derivative", site});
  const auto y = unflatten(model, result_examples(closure));
  Closure forward;
  Closure backward;
  if constexpr (!std::same_as<G, NoRule>) forward = trace_rule(rule, x, y, site);
  if constexpr (!std::same_as<H, NoRule>) backward = trace_pullback(pullback, x, y, site);
  return unflatten(std::move(model),
                   run_with_rules(closure, forward, backward, flatten(x).tensors, site));
}

template <typename F, typename G, typename H>
auto function_with_rules(F f, G rule, H pullback, Site site) {
  return [f = std::move(f), rule = std::move(rule), pullback = std::move(pullback),
          site]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) { return call_with_rules(f, rule, pullback, site, args...); };
}

}  // namespace detail

// `f`, with `rule(x…, y, dx…) -> dy` as its derivative, where y = f(x…). The rule has to be linear
// in `dx…`; reverse mode transposes it.
template <typename F, typename G>
auto custom_jvp(F f, G rule, Site site = Site::current()) {
  return detail::function_with_rules(std::move(f), std::move(rule), detail::NoRule(), site);
}

// The same with a pullback, as custom_vjp takes it, for a rule that cannot be transposed.
template <typename F, typename G, typename H>
  requires(!std::same_as<H, Site>)
auto custom_jvp(F f, G rule, H pullback, Site site = Site::current()) {
  return detail::function_with_rules(std::move(f), std::move(rule), std::move(pullback), site);
}

// `f`, with `pullback(x…, y, ȳ) -> x̄` as its derivative; for several arguments it returns a
// std::tuple. Forward mode transposes it, and fails if it is not linear in ȳ.
template <typename F, typename G>
auto custom_vjp(F f, G pullback, Site site = Site::current()) {
  return detail::function_with_rules(std::move(f), detail::NoRule(), std::move(pullback), site);
}

}  // namespace tangram

#endif  // TANGRAM_CUSTOM_H_
