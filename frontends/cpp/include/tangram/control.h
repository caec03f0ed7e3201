// Loops and branches that stay loops and branches in the compiled code. Each function that they
// take is traced once, and may capture tensors. A carry is any structure (see fields.h).

#ifndef TANGRAM_CONTROL_H_
#define TANGRAM_CONTROL_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tangram/closure.h"

namespace tangram {

struct ScanOptions {
  // The number of steps. It is needed only if the inputs hold no tensor.
  std::optional<std::int64_t> length = std::nullopt;
  // From the last row to the first. Each output still lands in its input's row.
  bool reverse = false;
  // Reverse mode keeps about √n carries, and runs the steps between them again.
  bool checkpoint = false;
};

struct WhileOptions {
  // A derivative fails if the loop makes more iterations. No mode needs it.
  std::optional<std::int64_t> max_trips = std::nullopt;
};

struct ForOptions {
  bool checkpoint = false;                               // For bounds that are C++ numbers.
  std::optional<std::int64_t> max_trips = std::nullopt;  // For bounds that are tensors.
};

namespace detail {

// Has `trace_on` trace a loop's body on tensors like the carries. If the body changes a bounded
// extent, it does so again, with one that stands for that of every iteration.
Closure trace_loop(const std::function<Closure(const Tensors&)>& trace_on, const Tensors& carries,
                   Site site);
// One like a row of each input.
Tensors row_examples(const Outline& inputs, Site site);

// `next`, once it is known to be like `carry`.
Tensors as_next_carry(const Outline& carry, const Outline& next, Site site);

Tensors run_scan(const Closure& body, const Tensors& carries, const Outline& inputs,
                 const ScanOptions& options, Site site);
Tensors run_while(const Closure& test, const Closure& body, const Tensors& carries,
                  const WhileOptions& options, Site site);

struct Branch {
  Closure closure;
  Outline result;
};
// The index is a condition if there is one: the first branch is for true.
enum class Choice : std::uint8_t { by_condition, by_index };
Tensors run_branch(Choice choice, const Operand& selector, const std::vector<Branch>& branches,
                   const Tensors& arguments);

Tensors run_checkpoint(const Closure& closure, const Tensors& arguments, Site site);

// The first index of a for_loop, and the number of its iterations if both bounds are C++ numbers.
std::pair<Tensor, std::optional<std::int64_t>> count_from(const Operand& begin, const Operand& end,
                                                          const ForOptions& options);

template <typename F, typename Carry, typename Xs>
constexpr void require_loop_body() {
  static_assert(!std::is_arithmetic_v<Carry>,
                "a loop's carry is traced, so a number has to be tangram::tensor(number)");
  static_assert(std::invocable<F&, const Carry&, const Xs&>,
                "a scan's body takes the carry and a structure like `xs`, even an empty one, by "
                "value or by const reference");
}

template <typename Carry>
Carry next_carry(const Carry& carry, const Carry& next, Site site) {
  return unflatten(next, as_next_carry(outline(carry, "carry"), outline(next, "carry"), site));
}

template <typename F, typename... Args>
auto trace_branch(F& f, std::vector<Branch>& branches, const std::tuple<Args...>& arguments,
                  Site site) {
  Outline result;
  const auto noted = [&](const Args&... args) {
    auto own = f(args...);
    result = outline(own, "result");
    return own;
  };
  auto [closure, model] = trace(noted, arguments, {"a branch", site});
  branches.push_back({std::move(closure), std::move(result)});
  return model;
}

}  // namespace detail

// Steps `f(carry, x) -> std::pair(carry, y)` through the rows `x` of `xs`, a structure of tensors
// with one first extent. Returns the pair of the last carry and the stacked `y`.
template <typename F, typename Carry, typename Xs>
auto scan(F f, const Carry& init, const Xs& xs, const ScanOptions& options = {},
          Site site = Site::current()) {
  detail::require_loop_body<F, Carry, Xs>();
  static_assert(
      requires { sizeof(std::tuple_size<detail::ResultOf<F, const Carry, const Xs>>); },
      "a scan's body has to return std::pair(carry, y); `fold` takes one that returns the carry "
      "alone");
  const auto step = [&](const Carry& carry, const Xs& x) {
    auto [next, y] = f(carry, x);
    static_assert(std::convertible_to<decltype(next), Carry>,
                  "a loop's body has to return its carry's C++ type");
    return std::pair(detail::next_carry<Carry>(carry, next, site), std::move(y));
  };
  const detail::Tensors carries = detail::flatten(init).tensors;
  const detail::Outline inputs = detail::outline(xs, "xs");
  const Xs rows = detail::unflatten(xs, detail::row_examples(inputs, site));
  std::optional<detail::ResultOf<decltype(step), Carry, Xs>> model;
  const auto trace_on = [&](const detail::Tensors& like) {
    auto traced = detail::trace(step, std::tuple<Carry, Xs>(detail::unflatten(init, like), rows),
                                {"the loop", site});
    model.emplace(std::move(traced.model));
    return traced.closure;
  };
  const detail::Closure body = detail::trace_loop(trace_on, carries, site);
  return detail::unflatten(std::move(model).value(),
                           detail::run_scan(body, carries, inputs, options, site));
}

// The last carry of `f(carry, x) -> carry`.
template <typename F, typename Carry, typename Xs>
Carry fold(F f, const Carry& init, const Xs& xs, const ScanOptions& options = {},
           Site site = Site::current()) {
  detail::require_loop_body<F, Carry, Xs>();
  const auto step = [&](const Carry& carry, const Xs& x) {
    return std::pair(f(carry, x), std::tuple());
  };
  return scan(step, init, xs, options, site).first;
}

// `scan`, from the first row and from the last.
template <typename F, typename Carry, typename Xs>
auto map_accum_left(F f, const Carry& init, const Xs& xs, Site site = Site::current()) {
  return scan(std::move(f), init, xs, {}, site);
}
template <typename F, typename Carry, typename Xs>
auto map_accum_right(F f, const Carry& init, const Xs& xs, Site site = Site::current()) {
  return scan(std::move(f), init, xs, {.reverse = true}, site);
}

// Repeats `carry = body(carry)` for as long as `test(carry)`, a bool scalar, is true.
template <typename Test, typename Body, typename Carry>
Carry while_loop(Test test, Body body, const Carry& init, const WhileOptions& options = {},
                 Site site = Site::current()) {
  static_assert(!std::is_arithmetic_v<Carry>,
                "a loop's carry is traced, so a number has to be tangram::tensor(number)");
  static_assert(std::invocable<Test&, const Carry&> && std::invocable<Body&, const Carry&>,
                "a while_loop's condition and body each take the whole carry, as one argument");
  static_assert(detail::may_be_scalar<detail::ResultOf<Test, Carry>>,
                "a loop's condition has to return a scalar tensor, such as `x < 1`");
  static_assert(std::convertible_to<detail::ResultOf<Body, Carry>, Carry>,
                "a loop's body has to return its carry's C++ type");
  const auto step = [&](const Carry& carry) {
    return detail::next_carry<Carry>(carry, body(carry), site);
  };
  const detail::Tensors carries = detail::flatten(init).tensors;
  detail::Closure condition;
  const auto trace_on = [&](const detail::Tensors& like) {
    const std::tuple<Carry> examples(detail::unflatten(init, like));
    condition = detail::trace(test, examples, {"the loop's condition", site}).closure;
    return detail::trace(step, examples, {"the loop", site}).closure;
  };
  const detail::Closure iteration = detail::trace_loop(trace_on, carries, site);
  return detail::unflatten(init, detail::run_while(condition, iteration, carries, options, site));
}

// `carry = f(i, carry)` for each i64 scalar `i` from `begin` up to, but not including, `end`. With
// C++ numbers as the bounds it is a scan, and with a tensor as either a while_loop.
template <typename F, typename Carry>
Carry for_loop(const Operand& begin, const Operand& end, F f, const Carry& init,
               const ForOptions& options = {}) {
  using State = std::pair<Tensor, Carry>;
  const Site site = begin.site;
  static_assert(!std::is_arithmetic_v<Carry>,
                "a loop's carry is traced, so a number has to be tangram::tensor(number)");
  static_assert(std::invocable<F&, const Tensor&, const Carry&>,
                "a for_loop's body takes the index, as a Tensor, and the carry");
  static_assert(std::convertible_to<std::invoke_result_t<F&, const Tensor&, const Carry&>, Carry>,
                "a loop's body has to return its carry's C++ type");
  const auto step = [&](const State& state, const auto&...) {
    return State(Operand(state.first, site) + 1,
                 detail::next_carry<Carry>(state.second, f(state.first, state.second), site));
  };
  const auto [first, trip_count] = detail::count_from(begin, end, options);
  if (trip_count)
    return fold(step, State(first, init), std::tuple(),
                {.length = trip_count, .checkpoint = options.checkpoint}, site)
        .second;
  const auto is_inside = [&](const State& state) { return Operand(state.first, site) < end; };
  return while_loop(is_inside, step, State(first, init), {options.max_trips}, site).second;
}

// `on_true(args…)` or `on_false(args…)`, by a bool scalar. Both are traced, and only one runs.
template <typename OnTrue, typename OnFalse, typename... Args>
auto cond(const Operand& condition, OnTrue on_true, OnFalse on_false, const Args&... args) {
  static_assert(std::invocable<OnTrue&, const Args&...> && std::invocable<OnFalse&, const Args&...>,
                "the branches of a cond are functions of the arguments after them; `select` "
                "chooses between tensors");
  static_assert(std::same_as<detail::ResultOf<OnTrue, const Args...>,
                             detail::ResultOf<OnFalse, const Args...>>,
                "the branches of a cond have to return one C++ type");
  const std::tuple<Args...> arguments(args...);
  std::vector<detail::Branch> branches;
  auto model = detail::trace_branch(on_true, branches, arguments, condition.site);
  detail::trace_branch(on_false, branches, arguments, condition.site);
  return detail::unflatten(std::move(model),
                           detail::run_branch(detail::Choice::by_condition, condition, branches,
                                              detail::flatten(arguments).tensors));
}

// The branch that an integer scalar numbers, from 0; one that is out of range is an error.
// Branches take no arguments, and capture what they need.
template <typename First, typename... Rest>
  requires std::invocable<First&>
auto switch_case(const Operand& index, First first, Rest... rest) {
  static_assert((std::same_as<detail::ResultOf<First>, detail::ResultOf<Rest>> && ...),
                "the branches of a switch_case have to return one C++ type");
  std::vector<detail::Branch> branches;
  auto model = detail::trace_branch(first, branches, {}, index.site);
  (detail::trace_branch(rest, branches, {}, index.site), ...);
  return detail::unflatten(std::move(model),
                           detail::run_branch(detail::Choice::by_index, index, branches, {}));
}

// The same with the branches in a vector, such as one of std::function.
template <typename F>
auto switch_case(const Operand& index, const std::vector<F>& functions) {
  if (functions.empty()) detail::fail("switch_case needs a branch", index.site);
  std::vector<detail::Branch> branches;
  auto model = detail::trace_branch(functions[0], branches, {}, index.site);
  for (std::size_t i = 1; i < functions.size(); ++i)
    detail::trace_branch(functions[i], branches, {}, index.site);
  return detail::unflatten(std::move(model),
                           detail::run_branch(detail::Choice::by_index, index, branches, {}));
}

// `f`, of which a derivative keeps only the arguments and what it captures, and computes the rest
// again.
template <typename F>
auto checkpoint(F f, Site site = Site::current()) {
  return [f = std::move(f), site]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) {
    const std::tuple<Args...> arguments(args...);
    auto [closure, model] = detail::trace(f, arguments, {"the checkpoint", site});
    return detail::unflatten(
        std::move(model),
        detail::run_checkpoint(closure, detail::flatten(arguments).tensors, site));
  };
}

}  // namespace tangram

#endif  // TANGRAM_CONTROL_H_
