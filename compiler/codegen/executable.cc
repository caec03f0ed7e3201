#include "compiler/codegen/executable.h"

#include <bit>

#include "compiler/support/status.h"

namespace tangram::codegen {

absl::StatusOr<std::vector<Array>> Executable::run(std::span<const Array> arguments) const {
  std::vector<const void*> inputs;
  for (const Array& argument : arguments) inputs.push_back(argument.data());
  std::vector<Array> results;
  std::vector<void*> outputs;
  for (const ir::Type& type : result_types_) {
    TG_ASSIGN_OR_RETURN(results.emplace_back(), allocate(type));
    outputs.push_back(results.back().data());
  }
  TG_RETURN_IF_ERROR(run(inputs.data(), outputs.data()));
  return results;
}

absl::Status Executable::describe_failure(int64_t number, int64_t detail) const {
  Failure failure = failures_[number - 1];
  if (failure.detail == runtime::FailureDetail::kNumber)
    failure.message += fmt::format(" {}", detail);
  if (failure.detail == runtime::FailureDetail::kText)
    failure.message += fmt::format(" {}", std::bit_cast<const char*>(detail));
  return failure.without_detail();
}

absl::StatusOr<Array> Executable::allocate(const ir::Type& type) const {
  return Array::uninitialized(type.dtype, type.sizes());
}

}  // namespace tangram::codegen
