// Extrema and sorting, composed from the op builders. Axes are valid, and counted from the first.

#ifndef COMPILER_COMPOSITES_ORDERING_H_
#define COMPILER_COMPOSITES_ORDERING_H_

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// The flat position among `axes` of the first element that is the result of `extremum`, which is
// ReduceMax or ReduceMin. NaN beats every number. `eligible`, if given, rules elements out.
Value first_extremum(OpKind extremum, Value x, const Ints& axes, DType dtype, Value eligible = {});

// Signed integers in the order of IEEE 754's totalOrder on `x`, if that is a float; else `x`.
Value total_order_key(Value x);
// Integer keys, the major first, for the order in which zeros are equal and NaN comes last.
Values sort_keys(Value x, bool descending);
// The first `count` positions along `axis` in the stable order of `keys`, the major first.
Value sorting_order(const Values& keys, int64_t axis, int64_t count);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_ORDERING_H_
