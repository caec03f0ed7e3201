// The derivative of a tensor in all the columns, as a sum of pieces. A piece is a vector of
// entries, typically one entry of a small block in each stage or on each edge, so its ops run
// across those.

#ifndef COMPILER_SPARSE_PIECES_H_
#define COMPILER_SPARSE_PIECES_H_

#include <absl/functional/function_ref.h>

#include <vector>

#include "compiler/sparse/positions.h"

namespace tangram::sparse {

// The rows or the columns of some entries.
struct Places {
  // As an i32 vector.
  ir::Value resolved() const { return base ? take(base, at) : index_constant(at.list()); }

  bool operator==(const Places&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Places& places) {
    return Hash::combine(std::move(hash), places.base, places.at);
  }

  Positions at;
  // If they are known only as the program runs, `at` has positions in this vector of i32.
  ir::Value base = {};
};

// Its entries are in the order of their rows' `at`, and then their columns', and no two share both.
struct Piece {
  int64_t size() const { return rows.at.size(); }

  Places rows;  // Positions in the tensor.
  Places columns;
  ir::Value values;
  // With indices that are data, an entry may only fill a place that turns out to be empty. If any
  // can, this i32 vector is 0 for those, and their values are zero whatever they are scaled by.
  ir::Value terms = {};
};
using Pieces = std::vector<Piece>;

// Entry i has the row `rows[i]`, and the column and the value of the entry `entries[i]` of `piece`.
// Those that meet add up.
Piece rearranged(const Piece& piece, const Ints& entries, const Ints& rows, ir::Value row_base);
// Only the entries that pass `test`, which takes their number. There is no piece if none does.
Pieces entries_where(const Piece& piece, absl::FunctionRef<bool(int64_t)> test);
// The entries become fillers where `condition`, a vector, is false.
Piece only_where(ir::Value condition, Piece piece);
// With its rows as columns.
Piece mirrored(const Piece& piece);
// One piece of several that have the same bases.
Piece merged(const Pieces& pieces);
// Those with the same bases, in the order of the first of each.
std::vector<Pieces> by_bases(const Pieces& pieces);
// The same sum, in which pieces with the same places have become one.
Pieces collected(const Pieces& pieces);

// The elements of `x` in a piece's rows.
ir::Value at_rows(ir::Value x, const Piece& piece);

// Where each element of a tensor goes: to any number of elements of another.
class Relation {
 public:
  // `sources` has the origin of each element of the other, or kNowhere.
  static Relation from_sources(const Ints& sources, int64_t count);
  static Relation from_targets(const Ints& targets);

  // For pieces of the tensor whose `count` elements start at the position `first`.
  Pieces moved(const Pieces& pieces, int64_t first, int64_t count) const;
  Pieces moved(const Pieces& pieces) const { return moved(pieces, 0, std::ssize(starts_) - 1); }
  // The most targets of one element.
  int64_t fan_out() const { return fan_out_; }
  // How many entries that would make.
  int64_t entries_after(const Pieces& pieces, int64_t first) const;

 private:
  Relation(const Ints& sources, const Ints& targets, int64_t count);
  Piece moved_as_it_runs(const Piece& piece, int64_t first, int64_t count, int64_t choice) const;

  Ints starts_;
  Ints targets_;
  int64_t fan_out_ = 0;
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_PIECES_H_
