#ifndef FRONTENDS_CPP_VARYING_H_
#define FRONTENDS_CPP_VARYING_H_

#include <vector>

#include "compiler/ir/control.h"

namespace tangram::detail {

// Bounded extents that differ between the iterations of a loop, or between branches. In the IR,
// tensors pass those at their capacity, with the sizes after them.
struct Varying {
  ir::Types types;
  ir::Shape extents;  // Those of `types` that vary.

  // What covers all the `alternatives`: axes share an extent if they do in each. An extent that
  // all have is kept, and counts as varying if `is_varying` says so.
  static absl::StatusOr<Varying> over(const std::vector<ir::Types>& alternatives,
                                      absl::FunctionRef<bool(const ir::Extent&)> is_varying);
  // The extents by which `types` differs from `start`.
  static Varying between(const ir::Types& start, const ir::Types& types);
  // Whether the two differ in nothing but their counts' names.
  bool is_like(const Varying& other) const;
  Varying renamed() const;

  // Each takes values for `types`, and further ones that it leaves last.
  ir::Values pack(ir::Values values) const;
  ir::Values unpack(ir::Values packed) const;
};

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_VARYING_H_
