#ifndef COMPILER_CODEGEN_FAILURE_H_
#define COMPILER_CODEGEN_FAILURE_H_

#include <string>

#include "compiler/loop_ir/program.h"
#include "runtime/call.h"

namespace tangram::codegen {

// A way in which generated code may fail. It reports the failure's number, from 1, and a detail.
struct Failure {
  static Failure of(const loop_ir::Require& require) {
    return {ErrorKind::failed_check, require.location.place(), require.message,
            require.arguments.size() > 2 ? runtime::FailureDetail::kNumber
                                         : runtime::FailureDetail::kNone};
  }

  absl::Status without_detail() const { return at(place, error(kind, "{}", message)); }

  ErrorKind kind;
  tangram::Place place;
  std::string message;
  runtime::FailureDetail detail;
};

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_FAILURE_H_
