// Index arithmetic: how views map the loops of a nest to elements.

#ifndef COMPILER_LOOP_IR_INDEX_H_
#define COMPILER_LOOP_IR_INDEX_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::loop_ir {

// offset + Σ steps[l] · (the counter of loop l).
struct Index {
  int64_t offset = 0;
  Ints steps;

  static Index constant(int64_t value, int64_t loops) { return {value, Ints(loops, 0)}; }
  static Index counter(int64_t loop, int64_t loops);

  Index scaled(int64_t factor) const;
  Index shifted(int64_t amount) const { return {offset + amount, steps}; }
  Index operator+(const Index& other) const;
  bool is_counter(int64_t loop) const { return *this == counter(loop, std::ssize(steps)); }
  // The least and the greatest value while each counter l is in [begin[l], end[l]). They
  // saturate at ±2^62.
  std::pair<int64_t, int64_t> range(const Ints& begin, const Ints& end) const;

  bool operator==(const Index&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Index& index) {
    return Hash::combine(std::move(hash), index.offset, index.steps);
  }
};

// One for each axis.
using Indices = std::vector<Index>;

Index flatten(const Indices& indices, const Ints& strides, int64_t loops);

// An op each of whose elements is one element of its one operand.
bool is_view(ir::Op op);

// Whether `op` is a reshape that joins axes. Undoing that would take a division, so its operand has
// to be in memory, in row-major order, where an index may run over into the next row.
bool joins_axes(ir::Op op);

// Where a view finds the element at `indices` in its operand. For a gather or a scatter with
// indices, it is the place relative to their starts.
Indices operand_indices(ir::Op view, const Indices& indices, int64_t loops);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_INDEX_H_
