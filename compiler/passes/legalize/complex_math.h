#ifndef COMPILER_PASSES_LEGALIZE_COMPLEX_MATH_H_
#define COMPILER_PASSES_LEGALIZE_COMPLEX_MATH_H_

#include "compiler/ir/op_builders.h"

namespace tangram::passes {

// A complex tensor as two real ones.
struct Parts {
  ir::Value re;
  ir::Value im;
};

// An elementwise op from complex numbers to complex numbers, in real ops. Branch cuts are C's. A
// unary op ignores `b`. The parts are null if there is no formula.
Parts apply_to_parts(ir::OpKind kind, const Parts& a, const Parts& b);

ir::Value compare_parts(ir::OpKind comparison, const Parts& a, const Parts& b);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_LEGALIZE_COMPLEX_MATH_H_
