// Indexing, composed from the op builders. Axes are valid, and counted from the first.

#ifndef COMPILER_COMPOSITES_INDEXING_H_
#define COMPILER_COMPOSITES_INDEXING_H_

#include <absl/status/statusor.h>

#include <optional>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// Each axis of a tensor of `rank` axes follows its like, but for `except`.
std::vector<Indexing::Walk> walks_in_step(int64_t rank, const Ints& except = {});

// Whether a gather or a scatter pairs each element with its like on the axes that it has no indices
// for, and walks along no other. `part` is the shape of its result or its updates.
bool keeps_others_in_step(const Indexing& indexing, const Shape& whole, const Shape& part);

// Whether a scatter's updates, of `shape`, go to different places if they differ on `axis`.
bool keeps_apart(const Indexing& indexing, int64_t axis, const Ints& shape);

// result[…, i, …] = x[…, indices[…, i, …], …]. The other axes of the two are equal.
Value take_along_axis(Value x, Value indices, int64_t axis, bool clamps = true);

// How many elements of a run of `length` are at a multiple of `step`.
absl::StatusOr<Extent> count_of_steps(const Extent& length, int64_t step);
// `count` elements along an axis, `step` apart. The axis has to hold them: one that is not static
// is not checked.
Value part_of(Value x, int64_t axis, const Extent& start, const Extent& count, int64_t step = 1);
// `x`. A call that needs it fails unless the axis has at least `least` elements.
Value with_room(Value x, int64_t axis, int64_t least);

// The starts are scalars, one for each axis. A slice that does not fit is moved, or else dropped.
absl::StatusOr<Value> dynamic_slice(Value x, const Values& starts, const Shape& shape,
                                    bool clamps = true);
absl::StatusOr<Value> dynamic_update_slice(Value x, Value update, const Values& starts,
                                           bool clamps = true);

// Axis i of the larger tensor follows axis `follows[i]` of the smaller: a diagonal where two agree.
Value diagonal(Value x, const Ints& follows, const Shape& shape);
Value embed_diagonal(Value x, const Ints& follows, const Shape& shape);

// Each element's position in row-major order among `axes`.
Value flat_positions(const Type& type, const Ints& axes);

// A scatter that combines by Add, Mul, Max or Min, or else overwrites.
absl::StatusOr<Value> scatter_by(std::optional<OpKind> combiner, Value x, Value updates,
                                 const Values& indices, const Indexing& indexing);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_INDEXING_H_
