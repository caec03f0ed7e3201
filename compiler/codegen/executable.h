#ifndef COMPILER_CODEGEN_EXECUTABLE_H_
#define COMPILER_CODEGEN_EXECUTABLE_H_

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "compiler/codegen/failure.h"
#include "compiler/ir/graph.h"

namespace tangram::codegen {

// A function, compiled for some target. It may be called from several threads at once.
class Executable {
 public:
  virtual ~Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // Each pointer is to row-major elements of the function's type. No result overlaps an argument
  // or another result. It fails where a tg.require does, and the results then mean nothing.
  virtual absl::Status run(const void* const* arguments, void* const* results) const = 0;
  absl::StatusOr<std::vector<Array>> run(std::span<const Array> arguments) const;

  virtual int64_t workspace_bytes() const = 0;

 protected:
  Executable(ir::Types results, std::vector<Failure> failures)
      : result_types_(std::move(results)), failures_(std::move(failures)) {}

  // `number` counts from 1.
  absl::Status describe_failure(int64_t number, int64_t detail) const;

 private:
  virtual absl::StatusOr<Array> allocate(const ir::Type& type) const;

  std::vector<ir::Type> result_types_;
  std::vector<Failure> failures_;
};

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_EXECUTABLE_H_
