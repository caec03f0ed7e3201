// Loops, branches and failures as code, for any target that runs them in its generated code.

#ifndef COMPILER_CODEGEN_CONTROL_FLOW_H_
#define COMPILER_CODEGEN_CONTROL_FLOW_H_

#include "compiler/codegen/code.h"
#include "compiler/loop_ir/program.h"

namespace tangram::codegen {

// Two i64: the number of the first failure, or 0, and its detail.
class FailureRecord {
 public:
  explicit FailureRecord(Reg pointer) : pointer_(pointer) {}

  Reg is_clear() const;
  // `detail` gives an i64, or nothing. It runs only on the first failure.
  void fail_if(Reg condition, int64_t number, absl::FunctionRef<Reg()> detail) const;

 private:
  Reg pointer_;
};

// What a target fills in.
class Regions {
 public:
  virtual ~Regions() = default;

  virtual size_t count() const = 0;
  // In a For, it gets the row, and the number of the rows before it. Elsewhere both are null.
  virtual void emit(size_t region, Reg row, Reg rows_done) = 0;
  virtual Reg load_condition() = 0;
  // Null if the program cannot fail.
  virtual const FailureRecord* failures() const = 0;
  // Where several threads decide alike, none may go on to change what another has yet to read.
  virtual void after_deciding() {}
};

void emit_control(const loop_ir::ControlFlow& flow, Regions& regions);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_CONTROL_FLOW_H_
