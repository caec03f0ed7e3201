// The meaning of the elementwise ops. Floats go through a wider type and are rounded when stored,
// and integers go through 64 bits and wrap when stored.

#ifndef COMPILER_REFERENCE_SCALAR_H_
#define COMPILER_REFERENCE_SCALAR_H_

#include <cstdint>

#include "compiler/ir/op_spec.h"

namespace tangram::reference {

// One element of an array.
struct Scalar {
  const Array& array;
  int64_t position;
};

// Stores the elementwise op of `a` and `b` at `position` of `result`. A unary op ignores `b`.
void apply(const ir::OpSpec& spec, Scalar a, Scalar b, Array& result, int64_t position);

// What that would store for real numbers of `dtype`, of an op that is not a conversion or a copy.
double apply_to_floats(const ir::OpSpec& spec, double a, double b, DType dtype);
int64_t apply_to_integers(ir::OpKind kind, int64_t a, int64_t b, DType dtype);

}  // namespace tangram::reference

#endif  // COMPILER_REFERENCE_SCALAR_H_
