#include "compiler/sparse/assembly.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>

#include "compiler/sparse/pattern.h"

namespace tangram::sparse {
namespace {

using ir::Value;
using ir::Values;

bool is_fixed(const Piece& piece) { return !piece.rows.base && !piece.columns.base; }

// The pieces that share an entry become one, and the others stay as they are.
Pieces without_repeats(const Pieces& pieces) {
  std::vector<std::tuple<int64_t, int64_t, int64_t>> entries;
  for (int64_t i = 0; i < std::ssize(pieces); ++i) {
    for (int64_t e = 0; e < pieces[i].size(); ++e)
      entries.emplace_back(pieces[i].rows.at[e], pieces[i].columns.at[e], i);
  }
  std::ranges::sort(entries);
  std::vector<bool> is_shared(pieces.size());
  for (size_t e = 1; e < entries.size(); ++e) {
    const auto [row, column, piece] = entries[e];
    const auto [last_row, last_column, last_piece] = entries[e - 1];
    if (row == last_row && column == last_column) is_shared[piece] = is_shared[last_piece] = true;
  }
  Pieces alone;
  Pieces shared;
  for (size_t i = 0; i < pieces.size(); ++i) (is_shared[i] ? shared : alone).push_back(pieces[i]);
  if (!shared.empty()) alone.push_back(merged(shared));
  return alone;
}

// Which side of the diagonal an entry is on shows only as the program runs. But the matrix is the
// mean of itself and its mirror image, so each entry may give half its value to the lower side, and
// those that are plainly each other's images become one.
Pieces folded(const Pieces& pieces) {
  absl::flat_hash_set<std::pair<Value, Value>> kept_ways;
  Pieces one_way;
  for (const Piece& piece : pieces) {
    if (piece.rows.base == piece.columns.base) {
      const auto is_above = [&](int64_t e) { return piece.rows.at[e] < piece.columns.at[e]; };
      one_way = concat(std::move(one_way), entries_where(piece, std::not_fn(is_above)),
                       map(entries_where(piece, is_above), mirrored));
    } else if (kept_ways.contains({piece.columns.base, piece.rows.base})) {
      one_way.push_back(mirrored(piece));
    } else {
      kept_ways.insert({piece.rows.base, piece.columns.base});
      one_way.push_back(piece);
    }
  }
  Pieces all;
  for (const Pieces& group : by_bases(collected(one_way))) {
    for (const Piece& piece : without_repeats(group)) {
      const Value rows = piece.rows.resolved();
      const Value columns = piece.columns.resolved();
      const Positions each = Positions::all(piece.size());
      all.push_back({{each, maximum(rows, columns)},
                     {each, minimum(rows, columns)},
                     select(equal(rows, columns), piece.values, piece.values * 0.5)});
    }
  }
  return all;
}

// One constant, if all are known.
Value joined(const Pieces& pieces, Places Piece::* side) {
  if (std::ranges::any_of(
          pieces, [&](const Piece& piece) { return static_cast<bool>((piece.*side).base); }))
    return concatenate(map(pieces, [&](const Piece& piece) { return (piece.*side).resolved(); }),
                       0);
  Ints all;
  for (const Piece& piece : pieces) all = ir::concat(std::move(all), (piece.*side).at.list());
  return index_constant(all);
}

// Where each row starts, the columns, and the values.
Values compressed(const Piece& matrix, int64_t row_count) {
  Ints starts(row_count + 1, 0);
  for (int64_t row : matrix.rows.at.list()) ++starts[row + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {index_constant(starts), matrix.columns.resolved(), matrix.values};
}

}  // namespace

Pieces lower_triangle(const Pieces& pieces) {
  if (!std::ranges::all_of(pieces, is_fixed)) return folded(pieces);
  Pieces lower;
  for (const Piece& piece : pieces) {
    lower = concat(std::move(lower), entries_where(piece, [&](int64_t e) {
                     return piece.rows.at[e] >= piece.columns.at[e];
                   }));
  }
  return lower;
}

absl::StatusOr<Values> assemble(const Pieces& pieces, const Sizes& sizes, DType dtype,
                                Format format) {
  const Ints counts = map(pieces, &Piece::size);
  if (std::reduce(counts.begin(), counts.end()) > kMostElements) return too_dense();
  if (pieces.empty()) {
    const auto zeros_if = [&](Format own, int64_t count) {
      return ir::full({DType::i32, {format == own ? count + 1 : 0}}, 0);
    };
    return Values{zeros_if(Format::kCompressedRows, sizes.rows),
                  zeros_if(Format::kCompressedColumns, sizes.columns), ir::full({dtype, {0}}, 0)};
  }
  if (format == Format::kTriplets) {
    Pieces distinct;
    for (const Pieces& group : by_bases(pieces))
      distinct = concat(std::move(distinct), without_repeats(group));
    return Values{joined(distinct, &Piece::rows), joined(distinct, &Piece::columns),
                  concatenate(map(distinct, &Piece::values), 0)};
  }
  if (!std::ranges::all_of(pieces, is_fixed)) {
    return error(
        "a compressed matrix needs its pattern while compiling, but this one follows indices that "
        "are "
        "not constants\nhelp: ask for triplets (COO), or make the indices constants");
  }
  if (format == Format::kCompressedRows) return compressed(merged(pieces), sizes.rows);
  return ir::pick(compressed(merged(map(pieces, mirrored)), sizes.columns), Ints{1, 0, 2});
}

}  // namespace tangram::sparse
