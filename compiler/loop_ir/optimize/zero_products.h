#ifndef COMPILER_LOOP_IR_OPTIMIZE_ZERO_PRODUCTS_H_
#define COMPILER_LOOP_IR_OPTIMIZE_ZERO_PRODUCTS_H_

#include "compiler/loop_ir/program.h"

namespace tangram::loop_ir {

// Drops most products with a constant 0 from unrolled code, such as rotations about an axis are
// full of. 0 · x is NaN unless x is finite, so one goes only if all that it reaches would then be
// NaN anyway, through a later one that stays. The sign of a zero may change, though not of one that
// goes straight on to a function that reads it.
void drop_zero_products(Block& block);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_ZERO_PRODUCTS_H_
