#ifndef COMPILER_CODEGEN_CPU_PACKS_H_
#define COMPILER_CODEGEN_CPU_PACKS_H_

#include <vector>

#include "compiler/loop_ir/nest.h"

namespace tangram::cpu {

// For each node of a nest without loops: the nodes, itself among them, that are computed as the
// lanes of one vector; or none. They apply one transcendental function, and none needs another.
std::vector<Ints> packs_of(const loop_ir::Nest& nest, int64_t vector_bytes);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_PACKS_H_
