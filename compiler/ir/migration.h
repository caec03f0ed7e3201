#ifndef COMPILER_IR_MIGRATION_H_
#define COMPILER_IR_MIGRATION_H_

#include <mlir/IR/BuiltinOps.h>

namespace tangram::ir {

// Rewrites a parsed module of any earlier format version in today's ops, and verifies it again.
mlir::LogicalResult migrate(mlir::ModuleOp module);

}  // namespace tangram::ir

#endif  // COMPILER_IR_MIGRATION_H_
