#ifndef COMPILER_DRIVER_PREPARED_FUNCTION_H_
#define COMPILER_DRIVER_PREPARED_FUNCTION_H_

#include <optional>
#include <span>
#include <vector>

#include "compiler/driver/prepared/kernel.h"
#include "compiler/ir/graph.h"

namespace tangram::driver {

// A small function as a list of kernels. It gives what the reference evaluator does, takes
// microseconds to make, and needs no graph to run.
class PreparedFunction {
 public:
  // The function is static. There is none if it has a large value, a loop, a branch, a call or an
  // effect.
  static std::optional<PreparedFunction> of(ir::Function function);

  // On memory of the arguments' types, which no result shares. It gives nothing if an index is out
  // of range: only the graph can tell whether that is an error, and where.
  std::optional<std::vector<Array>> run(std::span<const std::byte* const> arguments) const;

  // About how much memory it holds.
  int64_t byte_size() const;

 private:
  class Maker;

  // Where a value is during a run.
  struct Slot {
    enum Home { kArgument, kConstant, kResult, kScratch } home;
    int64_t position;  // Among those of its home; in the scratch memory, in bytes.
  };
  struct Step {
    Kernel kernel;
    Ints operands;  // These two count slots.
    int64_t result;
    bool is_check = false;  // The run ends unless the result is true.
  };
  struct Result {
    DType dtype;
    Ints shape;
  };

  std::vector<Slot> slots_;
  std::vector<Array> constants_;
  std::vector<Step> steps_;
  std::vector<Result> results_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_PREPARED_FUNCTION_H_
