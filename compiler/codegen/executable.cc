#include "compiler/codegen/executable.h"

#include "compiler/ir/status.h"

namespace tangram::codegen {

Executable::Executable(ir::Function function, std::vector<Failure> failures)
    : result_types_(types_of(values_of(function.results()))), failures_(std::move(failures)) {}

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
  const auto& [status, has_detail] = failures_[number - 1];
  return has_detail ? absl::Status(status.code(), fmt::format("{} {}", status.message(), detail))
                    : status;
}

absl::StatusOr<Array> Executable::allocate(const ir::Type& type) const {
  return Array::uninitialized(type.dtype, type.sizes());
}

}  // namespace tangram::codegen
