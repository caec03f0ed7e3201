// The words in which the tracer, the importer, the AD rules and the passes build graphs. Each adds
// ops to Builder::current(), and adds none where it would change nothing.

#ifndef COMPILER_IR_OP_BUILDERS_H_
#define COMPILER_IR_OP_BUILDERS_H_

#include "compiler/ir/builder.h"

namespace tangram::ir {

Value constant(const Array& elements);
// A scalar, repeated.
Value full(const Shape& shape, const Array& scalar);
Value full(const Type& type, double number);
inline Value full_like(Value model, double number) { return full(model.type(), number); }
inline Value zeros_like(Value model) { return full_like(model, 0); }
Value iota(const Type& type, int64_t axis);
// The length of an axis as a scalar. One that is not static is a sum of ones along it.
Value extent_value(const Extent& extent, DType dtype);

// Any elementwise op but convert.
Value apply(OpKind kind, const Values& operands);
Value convert(Value x, DType dtype);

#define TANGRAM_UNARY(function, kind) \
  inline Value function(Value x) { return apply(OpKind::kind, {x}); }
#define TANGRAM_BINARY(function, kind)                                              \
  inline Value function(Value a, Value b) { return apply(OpKind::kind, {a, b}); }   \
  inline Value function(Value a, double b) { return function(a, full_like(a, b)); } \
  inline Value function(double a, Value b) { return function(full_like(b, a), b); }

TANGRAM_UNARY(operator-, Neg)
TANGRAM_UNARY(logical_not, Not)
TANGRAM_UNARY(sqrt, Sqrt)
TANGRAM_UNARY(log1p, Log1p)
TANGRAM_UNARY(sinh, Sinh)
TANGRAM_UNARY(cosh, Cosh)
TANGRAM_UNARY(floor, Floor)

TANGRAM_UNARY(exp, Exp)
TANGRAM_UNARY(log, Log)
TANGRAM_UNARY(sin, Sin)
TANGRAM_UNARY(cos, Cos)

TANGRAM_UNARY(stop_gradient, StopGradient)
TANGRAM_BINARY(operator+, Add)
TANGRAM_BINARY(operator-, Sub)
TANGRAM_BINARY(operator*, Mul)
TANGRAM_BINARY(operator/, Div)
TANGRAM_BINARY(operator&, And)
TANGRAM_BINARY(operator|, Or)
TANGRAM_BINARY(pow, Pow)
TANGRAM_BINARY(equal, Eq)
TANGRAM_BINARY(greater, Gt)
TANGRAM_BINARY(not_equal, Ne)
TANGRAM_BINARY(less, Lt)
TANGRAM_BINARY(operator^, Xor)
TANGRAM_BINARY(operator<<, ShiftLeft)
TANGRAM_BINARY(operator>>, ShiftRight)
TANGRAM_BINARY(maximum, Max)
TANGRAM_BINARY(minimum, Min)
TANGRAM_BINARY(hypot, Hypot)
TANGRAM_BINARY(atan2, Atan2)

#undef TANGRAM_UNARY
#undef TANGRAM_BINARY

inline Value select(Value condition, Value on_true, Value on_false) {
  return apply(OpKind::Select, {condition, on_true, on_false});
}
inline Value select(Value condition, double on_true, Value on_false) {
  return select(condition, full_like(on_false, on_true), on_false);
}

inline Value select(Value condition, Value on_true, double on_false) {
  return select(condition, on_true, full_like(on_true, on_false));
}

inline Value is_nan(Value x) { return not_equal(x, x); }
// `value`, with the derivative of `other`.
Value with_tangent(Value value, Value other);
// `x`. A call that needs it fails with `message` unless the scalar `condition` is true.
// `detail`, an i64 scalar, then ends the message.
Value require(Value x, Value condition, std::string message, Value detail = {});
Value polygamma(int64_t order, Value x);
Value reduce_precision(Value x, int64_t exponent_bits, int64_t fraction_bits);
// Between types of one size.
Value bitcast(Value x, DType dtype);
// Between the bits of floats and signed integers in the same order, in either direction.
Value with_negatives_flipped(Value bits);
// Like full_like, for an integer that a double may not hold.
Value integer_like(Value model, int64_t number);

// These take real and complex numbers alike.
Value conj(Value x);
inline Value real(Value x) { return convert(x, real_of(x.dtype())); }
Value imag(Value x);
Value abs(Value x);
Value sign(Value x);
Value is_finite(Value x);
inline Value complex(Value real, Value imag) { return apply(OpKind::Complex, {real, imag}); }

// `axes` in any order.
Value reduce(OpKind kind, Value x, Ints axes);
inline Value any_of(Value flags) {
  return reduce(OpKind::ReduceMax, flags, all_axes(flags.rank()));
}
inline Value sum(Value x, Ints axes) { return reduce(OpKind::ReduceSum, x, std::move(axes)); }
// Repeats the result of a reduction over `axes` along them again.
Value unreduce(Value reduced, const Shape& shape, const Ints& axes);
Value dot_general(Value lhs, Value rhs, const DotAxes& axes);
Value einsum(const Values& operands, const Network& network, const Shape& shape);
Value cumulative(OpKind kind, Value x, int64_t axis);

// An integer, as the i32 or i64 that ops take for an index.
Value as_index(Value x);
// The indices may be of any integer type.
Value gather(Value x, const Values& indices, const Indexing& indexing, const Shape& shape);
Value scatter(OpKind kind, Value x, Value updates, const Values& indices, const Indexing& indexing);

Value transpose(Value x, const Ints& permutation);
Value swap_first_axes(Value x);
Value reshape(Value x, const Shape& shape);
Value reverse(Value x, Ints axes);
Value broadcast_in_dim(Value x, const Shape& shape, const Ints& axes);
Value slice(Value x, const Ints& start, Ints limit, const Ints& stride);
Value slice_axis(Value x, int64_t axis, int64_t start, int64_t limit);
Value pad(Value x, Value fill, const Ints& low, const Ints& high, const Ints& interior);
Value pad_axis(Value x, const Array& fill, int64_t axis, int64_t low, int64_t high);
// `x`, moved `distance` places up an axis, with `fill` in the places that it leaves.
Value shifted(Value x, const Array& fill, int64_t axis, int64_t distance);
Value concatenate(const Values& parts, int64_t axis);
// `extent` is bounded, or that of `x` is. See structure.td.
Value resize(OpKind kind, Value x, Value count, int64_t axis, const Extent& extent);
// The first `count` elements, or all. Their number becomes the size of `extent`.
inline Value dynamic_truncate(Value x, int64_t axis, Value count, const Extent& extent) {
  return resize(OpKind::DynamicTruncate, x, count, axis, extent);
}
// `x` with zeros after it, up to `extent`. If neither extent is bounded, it may crop instead.
Value pad_to(Value x, int64_t axis, const Extent& extent);
// Each element is the one of `x` at the given position along `axis`, or zero if there is none.
Value at_positions(Value x, int64_t axis, Value positions);

}  // namespace tangram::ir

#endif  // COMPILER_IR_OP_BUILDERS_H_
