// Functions of one example or one element, as bulk ops. That happens before any derivative is
// taken, so a gradient costs a constant times the function.

#ifndef TANGRAM_VMAP_H_
#define TANGRAM_VMAP_H_

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "tangram/closure.h"
#include "tangram/indexing.h"

namespace tangram {

inline constexpr std::nullopt_t unmapped = std::nullopt;

struct VmapOptions {
  // The axis to map over, in every tensor of an argument: one for all arguments, or one for each.
  std::vector<std::optional<std::int64_t>> in_axes = {0};
  // Where the mapped axis goes: one for all tensors of the result, or one for each.
  std::vector<std::int64_t> out_axes = {0};
};

namespace detail {

// A call of a function on batch elements.
class Batch {
 public:
  // `arguments` has the tensors of each.
  Batch(const std::vector<Tensors>& arguments, const VmapOptions& options, Site site);

  // With the types that one batch element has, to trace the function on.
  const Tensors& examples() const { return examples_; }
  Tensors call(const Closure& closure) const;

 private:
  Tensors tensors_;  // With the mapped axis first.
  Tensors examples_;
  std::vector<std::int64_t> mapped_;
  std::vector<std::int64_t> out_axes_;
  Site site_;
};

// How vmap calls `f`. shaped.h has its own way, for which options come too late.
template <bool kHasOptions, typename F, typename... Args>
struct Mapping {
  static constexpr bool kIsInvocable = std::invocable<const F&, Args&...>;

  static auto call(const F& f, const VmapOptions& options, Site site, const Args&... args) {
    const Batch batch({flatten(args).tensors...}, options, site);
    const auto examples = unflatten(std::tuple<Args...>(args...), batch.examples());
    auto [closure, model] = trace(f, examples, {"the vmap", site});
    return unflatten(std::move(model), batch.call(closure));
  }
};

template <bool kHasOptions, typename F>
auto mapping_function(F f, VmapOptions options, Site site) {
  return [f = std::move(f), options = std::move(options), site]<typename... Args>
    requires Mapping<kHasOptions, F, Args...>::kIsInvocable
  (const Args&... args) {
    return Mapping<kHasOptions, F, Args...>::call(f, options, site, args...);
  };
}

// A Site that `{}` does not convert to.
struct CallSite {
  explicit CallSite(Site site) : site(site) {}
  Site site;
};

// A function of scalars, at each index of `shape` or on each element of `tensors`.
Tensors call_at_each_index(const Closure& closure, const Shape& shape, Site site);
Tensors call_on_each_element(const Closure& closure, const Tensors& tensors, Site site);
Tensor scalar_like(const Tensor& tensor, Site site);

inline constexpr std::size_t kMostIndices = 8;

// As many scalars as `f` takes, as a tuple.
template <typename F, typename... Indices>
auto index_examples(const Indices&... indices) {
  if constexpr (std::invocable<F&, Indices&...> || sizeof...(Indices) == kMostIndices) {
    static_assert(std::invocable<F&, Indices&...>,
                  "an index function takes a Tensor for each axis");
    return std::tuple(indices...);
  } else {
    return index_examples<F>(indices..., tensor<std::int64_t>(0));
  }
}

template <typename F>
using IndicesOf = decltype(index_examples<F>());

template <typename F>
auto build(const Shape& shape, F& f, Site site) {
  auto [closure, model] = trace(f, index_examples<F>(), {"the index function", site});
  return unflatten(std::move(model), call_at_each_index(closure, shape, site));
}

template <typename T>
Subscripts as_subscripts(const T& indices, Site site) {
  const Tensors tensors = flatten(indices).tensors;
  return {std::vector<Subscript>(tensors.begin(), tensors.end()), site};
}

template <typename F, typename... Args>
auto on_each_element(F& f, Site site, const Args&... tensors) {
  auto [closure, model] =
      trace(f, std::tuple(scalar_like(tensors, site)...), {"the elementwise function", site});
  return unflatten(std::move(model), call_on_each_element(closure, {tensors...}, site));
}

}  // namespace detail

// `f` on each index of an axis of its arguments, with the results stacked. Each op becomes one op
// on the whole batch.
template <typename F>
auto vmap(F f, VmapOptions options, Site site = Site::current()) {
  return detail::mapping_function</*kHasOptions=*/true>(std::move(f), std::move(options), site);
}

// The same on the first axis of every argument.
template <typename F>
auto vmap(F f, detail::CallSite call = detail::CallSite(Site::current())) {
  return detail::mapping_function</*kHasOptions=*/false>(std::move(f), {}, call.site);
}

// In the rest, `f` may return a structure, and tensors with axes of their own, which come last.

// The tensor of `f(i, j, …)`, where the indices are i64 scalars.
template <typename F>
auto build(const Shape& shape, F f, Site site = Site::current()) {
  return detail::build(shape, f, site);
}

// A function of scalars on each element. Several tensors broadcast.
template <typename F>
auto map(F f, const Tensor& x, Site site = Site::current()) {
  return detail::on_each_element(f, site, x);
}

template <typename F>
auto zip_with(F f, const Tensor& a, const Tensor& b, Site site = Site::current()) {
  return detail::on_each_element(f, site, a, b);
}

template <typename F>
auto zip_with(F f, const Tensor& a, const Tensor& b, const Tensor& c, Site site = Site::current()) {
  return detail::on_each_element(f, site, a, b, c);
}

// result[i, j, …] = x[place(i, j, …)], where `place` returns an index, or a tuple of them.
template <typename F>
Tensor gather_by(const Operand& x, const Shape& shape, F place, GatherOptions options = {}) {
  return gather(x, detail::as_subscripts(detail::build(shape, place, x.site), x.site), options);
}

// A copy of `x` with each updates[i, j, …] put at x[place(i, j, …)].
template <typename F>
Tensor scatter_by(const Operand& x, const Tensor& updates, F place, ScatterOptions options = {}) {
  Shape shape = updates.shape(x.site);
  shape.resize(std::min(shape.size(), std::tuple_size_v<detail::IndicesOf<F>>));
  return scatter(x, detail::as_subscripts(detail::build(shape, place, x.site), x.site), updates,
                 options);
}

}  // namespace tangram

#endif  // TANGRAM_VMAP_H_
