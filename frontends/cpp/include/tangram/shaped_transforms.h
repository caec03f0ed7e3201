// vmap, scan and Jacobians of shaped tensors. The other transforms keep every type as it is.

#ifndef TANGRAM_SHAPED_TRANSFORMS_H_
#define TANGRAM_SHAPED_TRANSFORMS_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "tangram/control.h"
#include "tangram/shaped_fields.h"
#include "tangram/solvers.h"
#include "tangram/transforms.h"
#include "tangram/vmap.h"

namespace tangram {

// What TANGRAM_FIELDS would write, so that vmap and scan find the shaped tensors in a Solution.
template <typename X>
auto tangram_tie_fields(Solution<X>& self) {
  return std::tie(self.value, self.last_iterate, self.status, self.iterations);
}

// An axis or `unmapped`, as a template argument.
struct MappedAxis {
  constexpr MappedAxis(int axis) : axis(axis), is_mapped(true) {}
  constexpr MappedAxis(std::nullopt_t) {}

  int axis = 0;
  bool is_mapped = false;
};

namespace detail {
namespace rules {

// `x` without an axis.
constexpr Type row(int axis, const Type& x) { return take(axis, x, Type(DType::i64)); }

// One block of a Jacobian.
constexpr Type block(const Type& result, const Type& argument) {
  Type both = result;
  both.append(argument);
  return is_complex(argument.dtype) ? both.push(2) : both;
}

}  // namespace rules

// ---- The rows of a structure

template <typename T>
struct FirstAxis {
  static constexpr bool kIsStacked = false;
};
template <typename Struct, Dim kFirst, typename... Rest>
struct FirstAxis<Extended<Struct, Along<kFirst>, Rest...>> {
  static constexpr bool kIsStacked = true;
  static constexpr Dim kExtent = kFirst;
  using Row = std::conditional_t<sizeof...(Rest) == 0, Struct, Extended<Struct, Rest...>>;
};

// `batch` has one axis, which has to be like axis `kAxis` of each tensor of a T.
template <MappedAxis kAxis, typename T>
constexpr void unify_mapped(rules::Type& batch) {
  if constexpr (!kAxis.is_mapped || !HoldsShaped<T>) {
    return;
  } else if constexpr (std::same_as<T, Misfitted>) {
    batch.refuse(Misfit::earlier);
  } else if constexpr (ShapedTensor<T>) {
    const Dim& extent = type_of<T>[batch.resolve(kAxis.axis, T::rank())];
    batch.dims[0] = batch.unify(batch[0], extent, Misfit::mapped_extents);
  } else if constexpr (IsContainer<T>) {
    [&]<typename... Items>(std::tuple<Items...>*) {
      (unify_mapped<kAxis, std::remove_cvref_t<Items>>(batch), ...);
    }(static_cast<Container<T>::Items*>(nullptr));
  } else if constexpr (FirstAxis<T>::kIsStacked && kAxis.axis == 0) {
    batch.dims[0] = batch.unify(batch[0], FirstAxis<T>::kExtent, Misfit::mapped_extents);
  } else {
    batch.refuse(Misfit::mapped_struct);
  }
}

// A structure like `value` without that axis, for `unflatten` to fill.
template <MappedAxis kAxis, typename T>
auto row_of(const T& value) {
  if constexpr (!kAxis.is_mapped || !HoldsShaped<T>) {
    return value;
  } else if constexpr (ShapedTensor<T>) {
    return decltype(typed<rules::row, kAxis.axis>(value, {}, value))();
  } else if constexpr (IsContainer<T>) {
    return Container<T>::map(value, [](const auto& item) { return row_of<kAxis>(item); });
  } else {
    return typename FirstAxis<T>::Row(value.model());
  }
}

template <MappedAxis kAxis, typename T>
using RowOf = decltype(row_of<kAxis>(std::declval<const T&>()));

// A function's arguments, each with the axis to go along.
template <MappedAxis... kAxes>
struct Rows {
  template <typename... Args>
  static constexpr rules::Type batch() {
    rules::Type batch(DType::i64, {dynamic});
    if constexpr (sizeof...(kAxes) != sizeof...(Args) || !(kAxes.is_mapped || ...)) {
      batch.refuse(Misfit::mapped_count, sizeof...(kAxes), sizeof...(Args));
    } else {
      (unify_mapped<kAxes, Args>(batch), ...);
    }
    return batch;
  }

  template <typename F, typename... Args>
  static auto vmap(const F& f, Site site, const Args&... args) {
    constexpr rules::Type kBatch = batch<Args...>();
    if constexpr (!kBatch.is_valid()) {
      report<kBatch.misfit, kBatch.one, kBatch.other>();
      return Misfitted();
    } else if constexpr (!std::invocable<const F&, RowOf<kAxes, Args>&...>) {
      report<misfit_for<Misfit::mapped_rows, F>>();
      return Misfitted();
    } else {
      const VmapOptions options{
          .in_axes = {(kAxes.is_mapped ? std::optional<std::int64_t>(kAxes.axis) : unmapped)...}};
      const Batch mapped({flatten(args).tensors...}, options, site);
      const auto rows = unflatten(std::make_tuple(row_of<kAxes>(args)...), mapped.examples());
      const auto [closure, model] = trace(f, rows, {"the vmap", site});
      return unflatten(extended<Along<kBatch.dims[0]>>(model), mapped.call(closure));
    }
  }
};

template <MappedAxis kAxis, typename>
inline constexpr MappedAxis axis_for = kAxis;

template <bool kHasOptions, typename F, typename... Args>
  requires(HoldsShaped<Args> || ...) || HoldsShaped<ResultOf<const F, Args...>>
struct Mapping<kHasOptions, F, Args...> {
  static constexpr bool kIsInvocable = true;

  static auto call(const F& f, const VmapOptions&, Site site, const Args&... args) {
    if constexpr (kHasOptions) {
      report<misfit_for<Misfit::vmap_options, F>>();
      return Misfitted();
    } else {
      return Rows<axis_for<0, Args>...>::vmap(f, site, args...);
    }
  }
};

// ---- Jacobians

// The extensions from an argument's tensor to its block, and from a result's.
template <typename Result>
struct BlockOf {
  static constexpr rules::Type extend(const rules::Type& x) {
    return rules::block(type_of<Result>, x);
  }
};
template <typename Argument>
struct BlockIn {
  static constexpr rules::Type extend(const rules::Type& y) {
    return rules::block(y, type_of<Argument>);
  }
};

template <Blocks kBlocks, typename X, typename Result>
  requires HoldsShaped<X> || HoldsShaped<Result>
struct Arrangement<kBlocks, X, Result> {
  static auto of(const X& x, const Result& model, const Tensors& blocks, std::size_t first) {
    constexpr bool kIsHessian = kBlocks == Blocks::hessian;
    if constexpr (kIsHessian && ShapedTensor<X>) {
      return unflatten(extended<BlockOf<X>>(x), blocks, first);
    } else if constexpr (ShapedTensor<X>) {
      return unflatten(extended<BlockIn<X>>(shaped_as_derivative(model)), blocks, first);
    } else if constexpr (!HoldsShaped<X> && ShapedTensor<Result>) {
      return Arrangement<kBlocks, X, Tensor>::of(x, model, blocks, first);
    } else if constexpr (ShapedTensor<Result> && !kIsHessian) {
      return unflatten(extended<BlockOf<Result>>(x), blocks, first);
    } else {
      report<misfit_for<Misfit::blocks, X>>();
      return Misfitted();
    }
  }
};

// ---- Loops

template <typename F, typename Carry, typename Xs>
using OutputOf = std::remove_cvref_t<std::tuple_element_t<1, ResultOf<F, const Carry, const Xs>>>;

// Whether the carry that a body returns is plainly not the one that it takes.
template <typename Carry, typename Next>
constexpr bool changes_shape() {
  if constexpr (ShapedTensor<Carry> && ShapedTensor<Next>) {
    const Misfit misfit = StaticRule<rules::conversion, false>::kResult<Carry, Next>.misfit;
    return misfit == Misfit::other_rank || misfit == Misfit::other_extent;
  }
  return false;
}

}  // namespace detail

// vmap, with the axis of each argument, or one for all: `vmap<unmapped, 0>(f)`. The mapped axis
// comes first in the results.
template <MappedAxis kAxis, MappedAxis... kMore, typename F>
auto vmap(F f, Site site = Site::current()) {
  return [f = std::move(f), site]<typename... Args>(const Args&... args) {
    if constexpr (sizeof...(kMore) == 0) {
      return detail::Rows<detail::axis_for<kAxis, Args>...>::vmap(f, site, args...);
    } else {
      return detail::Rows<kAxis, kMore...>::vmap(f, site, args...);
    }
  };
}

// The body takes rows of `xs`, and its outputs get their first extent.
template <typename F, typename Carry, typename Xs>
  requires detail::HoldsShaped<Xs> || detail::HoldsShaped<detail::OutputOf<F, Carry, Xs>>
auto scan(F f, const Carry& init, const Xs& xs, const ScanOptions& options = {},
          Site site = Site::current()) {
  using namespace detail;
  constexpr rules::Type kSteps = Rows<0>::batch<Xs>();
  if constexpr (!kSteps.is_valid()) {
    report<kSteps.misfit, kSteps.one, kSteps.other>();
    return std::pair(init, Misfitted());
  } else {
    using Row = RowOf<0, Xs>;
    require_loop_body<F, Carry, Row>();
    using Next = std::remove_cvref_t<std::tuple_element_t<0, ResultOf<F, const Carry, const Row>>>;
    if constexpr (changes_shape<Carry, Next>()) {
      report<misfit_for<Misfit::carry, F>>();
      return std::pair(init, Misfitted());
    } else {
      const Row row = row_of<0>(xs);
      std::optional<OutputOf<F, Carry, Row>> model;
      const auto step = [&](const Carry& carry, const Tensors& x) {
        const auto [next, y] = f(carry, static_cast<const Row&>(unflatten(row, x)));
        model.emplace(emptied(y));
        const Carry& kept = next;
        return std::pair(kept, tensors_of(y));
      };
      const auto [last, ys] = scan(step, init, tensors_of(xs), options, site);
      return std::pair(last, unflatten(extended<Along<kSteps.dims[0]>>(model.value()), ys));
    }
  }
}

// The last carry.
template <typename F, typename Carry, typename Xs>
  requires detail::HoldsShaped<Xs>
Carry fold(F f, const Carry& init, const Xs& xs, const ScanOptions& options = {},
           Site site = Site::current()) {
  const auto step = [&](const Carry& carry, const auto& x) {
    return std::pair(f(carry, x), std::tuple());
  };
  return scan(step, init, xs, options, site).first;
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_TRANSFORMS_H_
