// Extents that are not known while a function is traced. See docs/shapes.md.

#ifndef TANGRAM_SHAPES_H_
#define TANGRAM_SHAPES_H_

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tangram/closure.h"
#include "tangram/ops.h"
#include "tangram/transforms.h"

namespace tangram {

// ---- Bounded extents: known only to the run

// The first `count` elements along `axis`, or all. If `count`, an integer scalar, is traced, the
// result has a bounded extent, and one compiled function serves every count.
Tensor dynamic_truncate(const Operand& x, std::int64_t axis, const Operand& count);
// `x` with zeros after it along `axis`, up to the extent of `like` there.
Tensor pad_to_match(const Operand& x, const Operand& like, std::int64_t axis);
// Any extent, as an i64 scalar.
Tensor shape_of(const Operand& x, std::int64_t axis);

// ---- Symbolic extents: known when the function is called

// A size, or a name such as "batch". Equal names are equal extents.
struct Extent {
  template <std::integral T>
  Extent(T size) : value(static_cast<std::int64_t>(size)) {}
  Extent(const char* name) : value(name) {}
  Extent(std::string name) : value(std::move(name)) {}

  std::variant<std::int64_t, std::string> value;
};

// A type without values, as an example for `save` or `trace_once`.
Tensor placeholder(const std::vector<Extent>& shape, DType dtype = DType::f64,
                   Site site = Site::current());

// `f`, traced now on `examples`: its argument, or a std::tuple of its arguments. The result takes
// tensors of any size along the placeholders' named extents.
template <typename F, typename X>
auto trace_once(F f, const X& examples, Site site = Site::current()) {
  const auto arguments = detail::arguments_for<F>(examples);
  return [traced = detail::trace(f, arguments, {"the function", site}),
          model = detail::flatten(arguments), site](const auto&... args) {
    const detail::Leaves leaves = detail::flatten(std::tie(args...));
    detail::require_same_structure(model, leaves, site);
    if (leaves.plain_values != model.plain_values)
      detail::fail(
          "the function was traced with other plain C++ values\nhelp: pass tangram::tensor(value)",
          site);
    return detail::unflatten(traced.model,
                             detail::call_generic(traced.closure, leaves.tensors, site));
  };
}

}  // namespace tangram

#endif  // TANGRAM_SHAPES_H_
