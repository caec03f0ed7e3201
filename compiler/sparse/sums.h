// A sum of pieces with the same rows gets a name, and goes on as one piece whose columns are that
// name. The products that this puts off are made later, all at once and in the cheapest order.

#ifndef COMPILER_SPARSE_SUMS_H_
#define COMPILER_SPARSE_SUMS_H_

#include <optional>
#include <vector>

#include "compiler/sparse/pieces.h"

namespace tangram::sparse {

class NamedSums {
 public:
  // The same tangent, with a piece for each sum.
  Pieces abbreviated(const Pieces& pieces);
  // Whether each piece that names a sum still has one entry for each of its rows, in their order.
  bool are_whole(const Pieces& pieces) const;
  bool names_any(const Pieces& pieces) const;

  // Puts the sums that `wanted` names in terms of true columns; no other may be used again. It
  // returns how many products that took, or nothing if it would be more than `most`.
  std::optional<int64_t> settle(const Pieces& wanted, int64_t most);
  // Without names, all of which have to be settled.
  Pieces expanded(const Pieces& pieces) const;

 private:
  struct Term {
    Places columns;
    ir::Value values;
  };
  using Terms = std::vector<Term>;

  std::optional<int64_t> number_of(const Places& columns) const;
  // Those that `wanted` names, and those that these do in turn, the earliest first.
  Ints sums_behind(Ints wanted) const;

  std::vector<Terms> sums_;
  ir::ValueMap<int64_t> numbers_;  // By the `base` that is a sum's name.
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_SUMS_H_
