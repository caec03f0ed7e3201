// What every target makes of a step.

#ifndef COMPILER_CODEGEN_STEPS_H_
#define COMPILER_CODEGEN_STEPS_H_

#include <absl/status/status.h>

#include <cstring>
#include <string>

#include "compiler/passes/nest.h"
#include "runtime/matrix_job.h"

namespace tangram::codegen {

struct Failure {
  absl::Status status;
  bool has_detail;  // A number, known at run time, ends its message.
};

Failure failure_of(const passes::Step& require);

// A print as a table of i64, and the function that generated code calls with that table and the
// print's operands.
Array table_for_print(const passes::Step& print);
void run_print(const int64_t* table, std::byte* const* operands);

// For one thread.
runtime::MatrixJob job_for(const passes::Step& matrix_op);

// "scan of 10 steps, backwards".
std::string describe_control(const ir::OpSpec& spec);

// A structure of the runtime whose members are all i64, as generated code holds it.
template <typename Table>
Ints words_of(const Table& table) {
  Ints words(sizeof table / sizeof(int64_t));
  std::memcpy(words.data(), &table, sizeof table);
  return words;
}

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_STEPS_H_
