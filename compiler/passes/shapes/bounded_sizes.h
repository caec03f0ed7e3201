#ifndef COMPILER_PASSES_SHAPES_BOUNDED_SIZES_H_
#define COMPILER_PASSES_SHAPES_BOUNDED_SIZES_H_

#include <map>
#include <string>

#include "compiler/ir/formula.h"
#include "compiler/ir/op_builders.h"

namespace tangram::passes {

// The minima with counts that an extent is a formula of: min(#1, 8) in min(#1, 8) - 1. An extent
// that is a multiple of one such minimum has none, since its own size tells that of the minimum.
ir::Shape counted_parts(const ir::Extent& extent);

// The sizes of bounded extents, as i64 scalars.
class BoundedSizes {
 public:
  // The size that `extent` has from now on, which is `size` unless it had one.
  ir::Value define(const ir::Extent& extent, ir::Value size) {
    return defined_.try_emplace(extent, size).first->second;
  }
  bool is_defined_as(const ir::Extent& extent, ir::Value size) const {
    return defined_.contains(extent) && defined_.at(extent) == size;
  }

  // Null if it does not follow from those that are defined.
  ir::Value of(const ir::Extent& extent) const;

 private:
  ir::Value count_called(const std::string& name) const;
  ir::Value from_counts(const ir::Extent& extent) const;
  ir::Value from_counts(const ir::ExtentTerm& term) const;
  ir::Value defined_or_from_counts(const ir::Extent& extent) const;

  std::map<ir::Extent, ir::Value> defined_;
};

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SHAPES_BOUNDED_SIZES_H_
