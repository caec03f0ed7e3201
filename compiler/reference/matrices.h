#ifndef COMPILER_REFERENCE_MATRICES_H_
#define COMPILER_REFERENCE_MATRICES_H_

#include <vector>

#include "compiler/ir/op_spec.h"

namespace tangram::reference {

// By textbook methods, in c128 whatever the type.
std::vector<Array> evaluate_matrices(const ir::OpSpec& call, const std::vector<Array>& operands);

}  // namespace tangram::reference

#endif  // COMPILER_REFERENCE_MATRICES_H_
