// A callee of tg.custom_call. Each file of this folder defines some, whole, and registers them in a
// function marked TANGRAM_REGISTERS_CALLEES. argsort.cc is the shortest.

#ifndef COMPILER_CALLEES_CALLEE_H_
#define COMPILER_CALLEES_CALLEE_H_

#include "compiler/ad/callee_rules.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/op_builders.h"
#include "compiler/reference/callee_meaning.h"
#include "compiler/target/callee_lowering.h"
#include "compiler/target/symbols.h"

namespace tangram::callees {

// Ahead of the initializers of a program's own globals, which may compute with tensors.
#define TANGRAM_REGISTERS_CALLEES [[gnu::constructor(101)]]

class Callee : public ir::Callee,
               public ad::CalleeRules,
               public reference::CalleeMeaning,
               public CalleeLowering {
 public:
  using ir::Callee::Callee;
};

inline absl::Status check_operand_count(const ir::Types& operands, size_t count) {
  if (operands.size() == count) return absl::OkStatus();
  return error("takes {} operand{}, not {}", count, count == 1 ? "" : "s", operands.size());
}

inline absl::StatusOr<ir::Values> create(const ir::OpSpec& call, const ir::Values& operands) {
  return ir::Builder::current().create_call(call, operands);
}

}  // namespace tangram::callees

#endif  // COMPILER_CALLEES_CALLEE_H_
