// A loop that was unrolled while tracing leaves many routines that differ only in their constants.
// Such a family is compiled once, and each call passes its own constants.

#ifndef COMPILER_CODEGEN_CPU_FAMILIES_H_
#define COMPILER_CODEGEN_CPU_FAMILIES_H_

#include "compiler/codegen/cpu/plan.h"

namespace tangram::cpu {

// Leaves one routine of each family, and adds the table of what calls pass to the plan's constants.
void merge_families(Plan& plan);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_FAMILIES_H_
