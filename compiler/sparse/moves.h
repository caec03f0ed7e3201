// Where the linear ops take each element, by its row-major position.

#ifndef COMPILER_SPARSE_MOVES_H_
#define COMPILER_SPARSE_MOVES_H_

#include <optional>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::sparse {

inline constexpr int64_t kNowhere = -1;

// Whether each element of its result is one of an operand's, whatever their values.
bool only_moves(ir::OpKind kind);
// For such an op and each element of its result, the position among all its operands' elements.
Ints sources_of(ir::OpSpec spec, const ir::Types& operands);
// Of a broadcast to `sizes`, in which axis i of the operand becomes `axes[i]`.
Ints broadcast_sources(const Ints& sizes, const Ints& axes);

// The pairs that a gather or a scatter makes, as far as its indices are known.
struct Pairing {
  // `part` has the sizes of a gather's result, or of a scatter's updates.
  Pairing(const ir::Indexing& indexing, const Ints& whole, const Ints& part,
          const std::vector<std::optional<Array>>& indices);

  // For each element of the whole, that with 0 on the open axes.
  Ints folded() const;

  Ints sizes;      // Of the whole.
  Ints open_axes;  // Those of the whole whose indices are unknown.
  // For each element of the part, its place with 0 on the open axes, or kNowhere.
  Ints places;
};

// A dot_general as a product of two broadcasts, summed over its last axes.
struct ExpandedDot {
  ExpandedDot(const ir::OpSpec& spec, const ir::Types& operands);

  int64_t terms() const { return product(ir::pick(sizes, summed)); }

  Ints sizes;
  Ints summed;
  std::vector<Ints> axes;  // For each operand, where its own go.
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_MOVES_H_
