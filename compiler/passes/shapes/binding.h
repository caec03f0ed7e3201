#ifndef COMPILER_PASSES_SHAPES_BINDING_H_
#define COMPILER_PASSES_SHAPES_BINDING_H_

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <set>
#include <string>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// What a function's named extents stand for in one call: sizes, or the caller's own extents.
class Binding {
 public:
  explicit Binding(const std::map<std::string, int64_t>& sizes = {})
      : values_(sizes.begin(), sizes.end()) {}

  // Notes the shape that is given for an argument of `type`. The error says how it does not fit.
  absl::Status take(int64_t position, const ir::Type& type, const ir::Shape& shape);

  // The function on arguments of those shapes. It fails if a symbolic name has no value. With
  // `new_count`, its counts are renamed, so that it can be inlined beside others.
  absl::StatusOr<ir::Graph> apply(ir::Function function,
                                  const std::function<ir::Extent()>& new_count = {}) const;

 private:
  std::map<std::string, ir::Extent> values_;
  std::map<int64_t, ir::Shape> given_;
};

// Those in the shapes of its arguments.
std::set<std::string> extent_names(ir::Function function);

// From #1 on, so that a saved graph does not depend on what was traced before it.
absl::StatusOr<ir::Graph> with_counts_renumbered(ir::Function function);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SHAPES_BINDING_H_
