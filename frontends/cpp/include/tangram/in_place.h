// Compiled steps that update their first argument. See docs/training.md.

#ifndef TANGRAM_IN_PLACE_H_
#define TANGRAM_IN_PLACE_H_

#include <concepts>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tangram/jit.h"

namespace tangram {
namespace detail {

// The tensors of `next`, once it is known to be like `state`.
Tensors as_next_state(const Outline& state, const Outline& next, Site site);
// `call`, with each result in the memory of an earlier call's, if no tensor refers to that any
// more.
Tensors call_reusing_memory(const Executable& executable, const Tensors& arguments, Site site);

}  // namespace detail

// What `jit_in_place` returns. Copies share what has been compiled.
template <typename F>
class JittedInPlace {
 public:
  JittedInPlace(F f, JitOptions options, Site site)
      : f_(std::move(f)), options_(std::move(options)), site_(site) {}

  template <typename State, typename... Args>
    requires std::invocable<const F&, State&, Args&...>
  detail::ResultOf<const F, State, Args...> operator()(State& state, Args... args) const {
    static_assert(!std::is_const_v<State> && !std::invocable<const F&, State, Args&...>,
                  "a function for jit_in_place has to take its first argument as `State&`, and be "
                  "given one that is not const: otherwise its changes would be lost");
    if (detail::is_tracing()) return f_(state, args...);

    using Result = detail::ResultOf<const F, State, Args...>;
    using Rest = std::conditional_t<std::is_void_v<Result>, std::tuple<>, Result>;
    const auto pure = [&](State& next, Args&... rest) {
      const detail::Outline before = detail::outline(next, "state");
      const Rest result = result_of<Rest>(next, rest...);
      return std::pair(result,
                       detail::as_next_state(before, detail::outline(next, "state"), site_));
    };
    const detail::Leaves leaves = detail::flatten(std::tie(state, args...));
    const auto make = [&] {
      auto [closure, model] =
          detail::trace(pure, std::tuple<State, Args...>(state, args...), {"the jit", site_});
      return detail::Specialization{Executable(closure, leaves.tensors, options_, site_),
                                    std::make_shared<Rest>(std::move(model.first)),
                                    detail::plain_values_of(state, args...)};
    };
    const auto code =
        compiled_.find(typeid(std::tuple<State, Args...>), leaves, std::ref(make), site_);
    const detail::Tensors results =
        detail::call_reusing_memory(code->executable, leaves.tensors, site_);

    const Rest& model = *static_cast<const Rest*>(code->model.get());
    state = detail::unflatten(std::move(state), results, tensors_of(model).size());
    if constexpr (!std::is_void_v<Result>) return detail::unflatten(model, results);
  }

 private:
  // An empty tuple stands for void.
  template <typename Rest, typename... Args>
  Rest result_of(Args&... args) const {
    if constexpr (std::is_void_v<std::invoke_result_t<const F&, Args&...>>) {
      f_(args...);
      return {};
    } else {
      return f_(args...);
    }
  }

  F f_;
  JitOptions options_;
  Site site_;
  detail::Specializations compiled_;
};

// `jit` for an `f(State& state, args…)` that assigns to its state, and may return a structure too.
// A call gives the caller's variable its new tensors, in memory that earlier ones have left free. A
// tensor that anything still refers to is never written, and a call that throws changes nothing.
template <typename F>
JittedInPlace<F> jit_in_place(F f, JitOptions options = {}, Site site = Site::current()) {
  return JittedInPlace<F>(std::move(f), std::move(options), site);
}

}  // namespace tangram

#endif  // TANGRAM_IN_PLACE_H_
