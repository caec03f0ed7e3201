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

// `given`, once it is known to be like `wanted`.
Tensors as_derivative(Rule rule, const Outline& wanted, const Outline& given, Site site);
// Tensors like the closure's results, to trace on.
Tensors result_examples(const Closure& closure);
Tensors run_with_rule(Rule rule, const Closure& closure, const Closure& derivative,
                      const Tensors& arguments, Site site);

template <Rule kRule, typename F, typename G, typename... Args>
auto call_with_rule(const F& f, const G& rule, Site site, const Args&... args) {
  const std::tuple<Args...> x(args...);
  auto [closure, model] = trace(f, x, {"the function with a custom derivative", site});
  using Y = decltype(model);
  const Y y = unflatten(model, result_examples(closure));
  const auto checked = [&](const auto& wanted, const auto& given) {
    const char* root = kRule == Rule::jvp ? "result" : "argument";
    return as_derivative(kRule, outline(wanted, root), outline(given, root), site);
  };

  Closure derivative;
  if constexpr (kRule == Rule::jvp) {
    static_assert(std::is_invocable_r_v<Y, const G&, const Args&..., const Y&, const Args&...>,
                  "the rule of a custom_jvp takes the arguments, the result and the arguments' "
                  "tangents, and returns the result's tangent");
    const auto tangent = [&](const auto&... all) { return checked(y, Y(rule(all...))); };
    derivative = trace(tangent, std::tuple_cat(x, std::tuple<Y>(y), shaped_as_derivative(x)),
                       {"the custom_jvp rule", site})
                     .closure;
  } else {
    using X = decltype(unwrapped(x));
    static_assert(std::is_invocable_r_v<X, const G&, const Args&..., const Y&, const Y&>,
                  "the rule of a custom_vjp takes the arguments, the result and its cotangent, and "
                  "returns the argument's cotangent, or a std::tuple of them");
    const auto cotangent = [&](const auto&... all) {
      return checked(unwrapped(x), X(rule(all...)));
    };
    derivative = trace(cotangent, std::tuple_cat(x, std::tuple<Y, Y>(y, shaped_as_derivative(y))),
                       {"the custom_vjp rule", site})
                     .closure;
  }
  return unflatten(std::move(model),
                   run_with_rule(kRule, closure, derivative, flatten(x).tensors, site));
}

template <Rule kRule, typename F, typename G>
auto function_with_rule(F f, G rule, Site site) {
  return [f = std::move(f), rule = std::move(rule), site]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) { return call_with_rule<kRule>(f, rule, site, args...); };
}

}  // namespace detail

// `f`, with `rule(x…, y, dx…) -> dy` as its derivative, where y = f(x…). The rule has to be linear
// in `dx…`; reverse mode transposes it.
template <typename F, typename G>
auto custom_jvp(F f, G rule, Site site = Site::current()) {
  return detail::function_with_rule<detail::Rule::jvp>(std::move(f), std::move(rule), site);
}

// `f`, with `pullback(x…, y, ȳ) -> x̄` as its derivative; for several arguments it returns a
// std::tuple. Forward mode transposes it, and fails if it is not linear in ȳ.
template <typename F, typename G>
auto custom_vjp(F f, G pullback, Site site = Site::current()) {
  return detail::function_with_rule<detail::Rule::vjp>(std::move(f), std::move(pullback), site);
}

}  // namespace tangram

#endif  // TANGRAM_CUSTOM_H_
