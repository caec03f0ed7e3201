// Gathers and scatters of pieces, at indices that are known only as the program runs.

#ifndef COMPILER_SPARSE_OPEN_INDICES_H_
#define COMPILER_SPARSE_OPEN_INDICES_H_

#include <optional>

#include "compiler/sparse/moves.h"
#include "compiler/sparse/pieces.h"

namespace tangram::sparse {

class OpenIndices {
 public:
  // `part` is the type of a gather's result, or of a scatter's updates.
  OpenIndices(ir::Indexing indexing, ir::Values indices, const ir::Type& whole,
              const ir::Type& part);

  // Each element gets as many entries as the fullest row that it may read. Nothing, if that is too
  // many, or if the rows are not known either.
  std::optional<Pieces> gathered(const Pieces& whole, const Pairing& pairing) const;
  Pieces added(const Pieces& updates) const;
  Pieces overwritten(const Pieces& whole, const Pieces& updates) const;

 private:
  Piece layer_of(const Piece& piece, const Ints& entry_in_row, const Pairing& pairing) const;
  Pieces placed(const Pieces& updates, ir::Value counts) const;

  ir::Indexing indexing_;
  ir::Values indices_;
  ir::Type whole_;  // These two are of i32.
  ir::Type part_;
  ir::Value places_;     // For each element of the part, a position in the whole.
  ir::Value is_inside_;  // False where its index is out of range.
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_OPEN_INDICES_H_
