// What the transforms are made of. Nothing here is for users.

#ifndef TANGRAM_CLOSURE_H_
#define TANGRAM_CLOSURE_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "tangram/fields.h"

namespace tangram::detail {

using Tensors = std::vector<Tensor>;

struct Program;

// A graph, and the values of its last arguments: the tensors that the traced function captured.
struct Closure {
  std::shared_ptr<const Program> program;
  Tensors captured;
};

struct NamedTensors {
  Tensors tensors;
  std::vector<std::string> names;
};

// A structure taken apart, with a name for each tensor, to compare with another.
struct Outline {
  Leaves leaves;
  std::vector<std::string> names;
};

template <typename T>
Outline outline(const T& value, std::string_view root) {
  return {flatten(value), spell_paths(value, root)};
}

// Who asks for a trace, for errors: "while tracing the gradient requested at …".
struct Purpose {
  std::string_view what;
  Site site;
  bool differentiates = false;
};

bool is_tracing();
Closure trace_flat(const std::function<NamedTensors(const Tensors&)>& body,
                   const NamedTensors& arguments, Purpose purpose);
// Inlines the closure into the current trace, or else computes it at once.
Tensors call(const Closure& closure, const Tensors& arguments, Site site);
// The same, with its symbolic extents bound to those of the arguments, and new bounded ones.
Tensors call_generic(const Closure& closure, const Tensors& arguments, Site site);

// A plain number has no derivative.
void require_tensors(const Leaves& differentiated, Site site);

// (x…) -> (y, w̄…) for the arguments at the positions `wrt`.
Closure with_gradient(const Closure& closure, const std::vector<std::int64_t>& wrt, Site site);

enum class Blocks : std::uint8_t { forward, reverse, cheaper, hessian };
// (x…) -> the blocks of the Jacobian, or of the Hessian, in the arguments at `wrt`. Before them
// come the last `auxiliary` results, which are not differentiated.
Closure with_blocks(const Closure& closure, const std::vector<std::int64_t>& wrt, Blocks blocks,
                    std::size_t auxiliary, Site site);

Tensors hessian_times(const Closure& closure, const Tensors& x, const Tensors& v, Site site);

// Both take and return a tensor for every one of the source's, with zeros for those not inexact.
struct Linearization {
  Tensors results;
  Closure linear;
};
Linearization linearize_at(const Closure& closure, const Tensors& arguments, Site site);
Closure transposed(const Closure& linear, Site site);
// Fails if a custom_vjp has left `linear` fit only to be transposed.
void require_forward_mode(const Closure& linear, Site site);

template <typename F, typename... Args>
using ResultOf = std::remove_cvref_t<std::invoke_result_t<F&, Args&...>>;

template <typename Result>
struct Traced {
  Closure closure;
  Result model;  // Of the result, emptied.
};

template <typename F, typename... Args>
Traced<ResultOf<F, Args...>> trace(F& f, const std::tuple<Args...>& arguments, Purpose purpose) {
  std::optional<ResultOf<F, Args...>> model;
  const auto body = [&](const Tensors& tracers) {
    std::tuple<Args...> traced = unflatten(arguments, tracers);
    const auto& result = model.emplace(std::apply(f, traced));
    return NamedTensors{flatten(result).tensors, spell_paths(result, "result")};
  };
  Closure closure =
      trace_flat(body, {flatten(arguments).tensors, spell_paths(arguments, "")}, purpose);
  return {std::move(closure), emptied(std::move(model).value())};
}

}  // namespace tangram::detail

#endif  // TANGRAM_CLOSURE_H_
