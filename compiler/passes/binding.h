#ifndef COMPILER_PASSES_BINDING_H_
#define COMPILER_PASSES_BINDING_H_

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <utility>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// The sizes that a function's named extents have in one call.
class Binding {
 public:
  explicit Binding(std::map<std::string, int64_t> sizes = {}) : sizes_(std::move(sizes)) {}

  // Notes the sizes of an argument of `type`. The error says how they do not fit.
  absl::Status take(const ir::Type& type, const Ints& shape);

  // The static function. It fails if one of its names has no size.
  absl::StatusOr<ir::Graph> apply(ir::Function function) const;

 private:
  ir::Type bound(ir::Type type) const;

  std::map<std::string, int64_t> sizes_;
};

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_BINDING_H_
