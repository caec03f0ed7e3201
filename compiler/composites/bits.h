// Work on the bits of elements, composed from the op builders.

#ifndef COMPILER_COMPOSITES_BITS_H_
#define COMPILER_COMPOSITES_BITS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// The same bytes as another type. A narrower type adds a last axis, and a wider one takes it away.
absl::StatusOr<Value> reinterpret(Value x, DType dtype);

// Shifts that ignore whether the type is signed.
Value shift_right_logical(Value x, Value amount);
Value shift_right_arithmetic(Value x, Value amount);

// The upper half of the product of integers, in twice their width.
Value high_product(Value a, Value b);

// Whether a float's sign bit is set, as it is in -0.
Value sign_bit(Value x);
Value copysign(Value magnitude, Value sign);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_BITS_H_
