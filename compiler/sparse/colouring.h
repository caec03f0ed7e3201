// Columns that share no row can take one forward pass together, and rows that share no column one
// reverse pass. A matrix with a dense row and a dense column needs some of each.

#ifndef COMPILER_SPARSE_COLOURING_H_
#define COMPILER_SPARSE_COLOURING_H_

#include <cstdint>

#include "runtime/array.h"

namespace tangram::sparse {

// The places of a matrix's entries, by rows.
struct Pattern {
  int64_t row_count() const { return std::ssize(starts) - 1; }
  int64_t length_of(int64_t row) const { return starts[row + 1] - starts[row]; }
  std::span<const int64_t> row(int64_t row) const {
    return std::span(columns).subspan(starts[row], length_of(row));
  }

  int64_t column_count;
  Ints starts = {0};
  Ints columns = {};
};

struct Colours {
  static constexpr int64_t kNone = -1;

  Ints of;  // kNone for those that no pass seeds.
  int64_t count = 0;
};

// The rows that have a colour are read from the reverse passes, and the others from the forward
// ones.
struct Bicolouring {
  Colours columns;
  Colours rows;
};

Bicolouring colour(const Pattern& pattern, bool allows_reverse);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_COLOURING_H_
