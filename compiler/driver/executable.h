#ifndef COMPILER_DRIVER_EXECUTABLE_H_
#define COMPILER_DRIVER_EXECUTABLE_H_

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compiler/codegen/executable.h"
#include "compiler/driver/entry.h"
#include "compiler/driver/options.h"
#include "compiler/target/target_info.h"

namespace tangram::driver {

// For the failure of a function with collectives. It returns only if there is no other rank.
void end_job(const absl::Status& cause);

// A function, ready to run in this process on any target. Several threads may call it at once.
class Executable {
 public:
  static absl::StatusOr<Executable> load(ir::Function function, const TargetInfo& target,
                                         const Options& options = {},
                                         const passes::Layouts& layouts = {});

  // Those of its Entry.
  const ir::Types& arguments() const { return arguments_; }
  const ir::Types& results() const { return results_; }
  int64_t workspace_bytes() const { return code_ ? code_->workspace_bytes() : 0; }

  // On memory of those types. No result overlaps an argument or another result.
  absl::Status run(const void* const* arguments, void* const* results) const {
    return graph_ ? run_on_copies(arguments, results) : ending_job(code_->run(arguments, results));
  }
  absl::StatusOr<std::vector<Array>> run_padded(std::span<const Array> arguments) const;
  // The function's own results.
  absl::StatusOr<std::vector<Array>> run(std::span<const Array> arguments) const;

 private:
  absl::Status ending_job(absl::Status status) const {
    if (!status.ok() && runs_collectives_) end_job(status);
    return status;
  }
  absl::Status run_on_copies(const void* const* arguments, void* const* results) const;

  ir::Types arguments_;
  ir::Types results_;
  ir::Types bounded_results_;
  std::unique_ptr<codegen::Executable> code_;  // Null for the reference target.
  std::optional<ir::Graph> graph_;             // For that, and for finding where a NaN comes from.
  bool debugs_nans_ = false;
  bool runs_collectives_ = false;
};

// By the reference evaluator. No result shares its memory with an argument.
absl::StatusOr<std::vector<Array>> evaluate(ir::Function function,
                                            std::span<const Array> arguments);

// A copy in the GPU's memory, which the host can still read.
absl::StatusOr<Array> copy_to_gpu(const Array& array);
// Whether it is in such a copy, or in a result of the GPU's.
bool is_on_gpu(const void* memory);
// The same, for memory that goes to another library. It is then never reused.
bool lend_from_gpu(const void* memory);
void release_gpu_memory();

// Runs the function on the CPU for about `seconds`, and returns a table of where the time goes.
absl::StatusOr<std::string> profile(ir::Function function, const TargetInfo& target,
                                    const void* const* arguments, void* const* results,
                                    double seconds);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_EXECUTABLE_H_
