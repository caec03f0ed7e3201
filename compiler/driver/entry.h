#ifndef COMPILER_DRIVER_ENTRY_H_
#define COMPILER_DRIVER_ENTRY_H_

#include <optional>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/passes/shapes/layouts.h"

namespace tangram::driver {

// A function as every target takes it: static, on row-major memory, and with each bounded result
// padded to its capacity. Their sizes follow as further results.
class Entry {
 public:
  // It refers to `function` if that needs no change.
  static absl::StatusOr<Entry> of(ir::Function function, const passes::Layouts& layouts = {});

  ir::Function function() const { return function_; }
  ir::Types arguments() const { return types_of(values_of(function_.arguments())); }
  ir::Types results() const { return types_of(values_of(function_.results())); }
  // The original's results, if any is bounded. Otherwise nothing.
  const ir::Types& bounded_results() const { return bounded_results_; }

 private:
  explicit Entry(ir::Function function) : function_(function) {}

  ir::Function function_;
  std::optional<ir::Graph> copy_;
  ir::Types bounded_results_;
};

// From what an Entry gives, the results of the original.
std::vector<Array> cropped(const ir::Types& bounded_results, std::vector<Array> padded);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_ENTRY_H_
