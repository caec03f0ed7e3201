// Indexing and sorting, composed from the vocabulary. Axes are valid, and counted from the first.

#ifndef COMPILER_IR_INDEXING_H_
#define COMPILER_IR_INDEXING_H_

#include <absl/status/statusor.h>

#include <optional>

#include "compiler/ir/vocabulary.h"

namespace tangram::ir {

// Each axis of a tensor of `rank` axes follows its like, but for `except`.
std::vector<Indexing::Walk> walks_in_step(int64_t rank, const Ints& except = {});

// result[…, i, …] = x[…, indices[…, i, …], …]. The other axes of the two are equal.
Value take_along_axis(Value x, Value indices, int64_t axis, bool clamps = true);

// The starts are scalars, one for each axis, and are clamped so that the slice fits.
absl::StatusOr<Value> dynamic_slice(Value x, const Values& starts, const Shape& shape);
absl::StatusOr<Value> dynamic_update_slice(Value x, Value update, const Values& starts);

// Axis i of the larger tensor follows axis `follows[i]` of the smaller: a diagonal where two agree.
Value diagonal(Value x, const Ints& follows, const Shape& shape);
Value embed_diagonal(Value x, const Ints& follows, const Shape& shape);

// Each element's position in row-major order among `axes`.
Value flat_positions(const Type& type, const Ints& axes);

// A scatter that combines by Add, Mul, Max or Min, or else overwrites.
absl::StatusOr<Value> scatter_by(std::optional<OpKind> combiner, Value x, Value updates,
                                 const Values& indices, const Indexing& indexing);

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

#endif  // COMPILER_IR_INDEXING_H_
