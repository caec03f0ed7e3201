// Kernels for the ops that only move elements.

#ifndef COMPILER_DRIVER_PREPARED_MOVES_H_
#define COMPILER_DRIVER_PREPARED_MOVES_H_

#include "compiler/driver/prepared/kernel.h"
#include "compiler/ir/op_spec.h"

namespace tangram::driver {

// Null for any other op.
Kernel moving_kernel(const ir::OpSpec& spec, const ir::Types& operands);

Kernel copying_kernel(int64_t bytes);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_PREPARED_MOVES_H_
