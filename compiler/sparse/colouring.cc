#include "compiler/sparse/colouring.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "compiler/ir/type.h"

namespace tangram::sparse {
namespace {

// The pattern with only the entries of `rows`.
Pattern with_rows(const Pattern& pattern, Ints rows) {
  std::ranges::sort(rows);
  Pattern part{pattern.column_count};
  for (int64_t row : rows) {
    part.starts.resize(row + 1, std::ssize(part.columns));
    part.columns = ir::concat(std::move(part.columns), pattern.row(row));
  }
  part.starts.resize(pattern.starts.size(), std::ssize(part.columns));
  return part;
}

Pattern transposed(const Pattern& pattern) {
  Pattern other{pattern.row_count(), Ints(pattern.column_count + 1, 0),
                Ints(pattern.columns.size())};
  for (int64_t column : pattern.columns) ++other.starts[column + 1];
  std::partial_sum(other.starts.begin(), other.starts.end(), other.starts.begin());
  Ints next = other.starts;
  for (int64_t row = 0; row < pattern.row_count(); ++row) {
    for (int64_t column : pattern.row(row)) other.columns[next[column]++] = row;
  }
  return other;
}

Ints longest_first(const Pattern& pattern) {
  Ints rows = ir::all_axes(pattern.row_count());
  std::ranges::stable_sort(rows, std::greater(),
                           [&](int64_t row) { return pattern.length_of(row); });
  return rows;
}

// Each row, in `order`, takes the first colour that none of its columns has yet.
Colours greedy_colours(const Pattern& pattern, const Ints& order) {
  constexpr int64_t kBits = 64;
  Colours colours{Ints(pattern.row_count(), Colours::kNone)};
  // For each run of kBits colours, a word for each column.
  std::vector<std::vector<uint64_t>> taken;
  for (int64_t row : order) {
    for (size_t word = 0; pattern.length_of(row) > 0 && colours.of[row] == Colours::kNone; ++word) {
      if (word == taken.size()) taken.emplace_back(pattern.column_count, 0);
      uint64_t any = 0;
      for (int64_t column : pattern.row(row)) any |= taken[word][column];
      const int bit = std::countr_one(any);
      if (bit == kBits) continue;
      for (int64_t column : pattern.row(row)) taken[word][column] |= uint64_t{1} << bit;
      colours.of[row] = static_cast<int64_t>(word) * kBits + bit;
      colours.count = std::max(colours.count, colours.of[row] + 1);
    }
  }
  return colours;
}

// The order matters, and neither of these is always the better.
Colours colours_of_rows(const Pattern& pattern) {
  return std::min(greedy_colours(pattern, ir::all_axes(pattern.row_count())),
                  greedy_colours(pattern, longest_first(pattern)),
                  [](const Colours& a, const Colours& b) { return a.count < b.count; });
}

// How many of the longest rows to take in reverse. Each side needs at least as many passes as its
// fullest line has entries, and the sum of those bounds is what is made least.
size_t reversed_count(const Pattern& pattern, const Ints& rows) {
  Ints heights(pattern.column_count, 0);
  int64_t tallest = 0;
  size_t best = 0;
  int64_t fewest = rows.empty() ? 0 : pattern.length_of(rows[0]);
  for (size_t taken = 1; taken <= rows.size() && tallest < fewest; ++taken) {
    for (int64_t column : pattern.row(rows[taken - 1]))
      tallest = std::max(tallest, ++heights[column]);
    const int64_t passes = tallest + (taken < rows.size() ? pattern.length_of(rows[taken]) : 0);
    if (passes >= fewest) continue;
    fewest = passes;
    best = taken;
  }
  return best;
}

}  // namespace

Bicolouring colour(const Pattern& pattern, bool allows_reverse) {
  const Ints rows = longest_first(pattern);
  const size_t reversed = allows_reverse ? reversed_count(pattern, rows) : 0;
  return {colours_of_rows(transposed(with_rows(pattern, ir::all_after(rows, reversed)))),
          colours_of_rows(with_rows(pattern, ir::first_of(rows, reversed)))};
}

}  // namespace tangram::sparse
