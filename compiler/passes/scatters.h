// Better forms for scatters that add.

#ifndef COMPILER_PASSES_SCATTERS_H_
#define COMPILER_PASSES_SCATTERS_H_

#include "compiler/ir/graph.h"

namespace tangram::passes {

// Whether it adds so many updates, anywhere in a small target, that each thread should have a total
// of its own.
bool is_long_scatter(const ir::OpSpec& spec, const ir::Values& operands);

// What a scatter_add should be instead, or null. A long one starts from zeros, and one element for
// each row of a computed tensor becomes a select, which fuses.
ir::Value arrange_scatter_add(const ir::OpSpec& spec, const ir::Values& operands);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SCATTERS_H_
