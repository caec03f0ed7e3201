#include "compiler/sparse/open_indices.h"

#include <algorithm>

#include "compiler/composites/indexing.h"

namespace tangram::sparse {
namespace {

using ir::Value;

Value numbered(const ir::Type& type) { return flat_positions(type, ir::all_axes(type.rank())); }

}  // namespace

// A gather and its transpose get the same `places_`, which is how a Hessian finds its mirror
// images.
OpenIndices::OpenIndices(ir::Indexing indexing, ir::Values indices, const ir::Type& whole,
                         const ir::Type& part)
    : indexing_(std::move(indexing)),
      indices_(std::move(indices)),
      whole_(whole.with(DType::i32)),
      part_(part.with(DType::i32)) {
  const auto read = [&](Value x) { return flattened(gather(x, indices_, indexing_, part_.shape)); };
  places_ = read(numbered(whole_));
  is_inside_ = indexing_.clamps ? ir::full(places_.type().with(DType::boolean), 1)
                                : read(ir::full(whole_.with(DType::boolean), 1));
}

// `entry_in_row` has an entry of `piece` for each element of the whole, or kNowhere.
Piece OpenIndices::layer_of(const Piece& piece, const Ints& entry_in_row,
                            const Pairing& pairing) const {
  std::vector<bool> has_any(entry_in_row.size());
  const Ints folded = pairing.folded();
  for (size_t row = 0; row < folded.size(); ++row) {
    if (entry_in_row[row] != kNowhere) has_any[folded[row]] = true;
  }
  const Positions rows(ir::positions_where(
      pairing.places, [&](int64_t place) { return place != kNowhere && has_any[place]; }));

  const Ints entries =
      ir::map(entry_in_row, [](int64_t entry) { return std::max<int64_t>(entry, 0); });
  Value counts = is_inside_;
  if (entries != entry_in_row)
    counts = counts & not_equal(look_up(entry_in_row, places_), kNowhere);
  const Value columns = piece.columns.base
                            ? look_up(piece.columns.resolved(), look_up(entries, places_))
                            : look_up(ir::pick(piece.columns.at.list(), entries), places_);
  const Value sources = take(look_up(entries, places_), rows);
  const Value values = look_up(piece.values, sources);
  const Piece own{
      {rows}, {rows, columns}, values, piece.terms ? look_up(piece.terms, sources) : Value()};
  return only_where(take(counts, rows), own);
}

std::optional<Pieces> OpenIndices::gathered(const Pieces& whole, const Pairing& pairing) const {
  constexpr size_t kMostLayers = 256;
  Pieces all;
  for (const Piece& piece : map(by_bases(whole), merged)) {
    if (piece.rows.base) return std::nullopt;
    // Layer k has the k-th entry of each row.
    std::vector<Ints> layers;
    for (int64_t entry = 0, first = 0; entry < piece.size(); ++entry) {
      if (piece.rows.at[entry] != piece.rows.at[first]) first = entry;
      if (entry - first == std::ssize(layers)) {
        const int64_t largest = std::max(whole_.element_count(), part_.element_count());
        if (layers.size() == kMostLayers || std::ssize(layers) * largest > kMostElements)
          return std::nullopt;
        layers.emplace_back(whole_.element_count(), kNowhere);
      }
      layers[entry - first][piece.rows.at[entry]] = entry;
    }
    for (const Ints& layer : layers) {
      if (Piece own = layer_of(piece, layer, pairing); own.size() > 0)
        all.push_back(std::move(own));
    }
  }
  return all;
}

Pieces OpenIndices::placed(const Pieces& updates, Value counts) const {
  return map(updates, [&](const Piece& piece) {
    const Value rows = piece.rows.base ? look_up(places_, piece.rows.base) : places_;
    return only_where(at_rows(counts, piece),
                      {{piece.rows.at, rows}, piece.columns, piece.values, piece.terms});
  });
}

Pieces OpenIndices::added(const Pieces& updates) const { return placed(updates, is_inside_); }

Pieces OpenIndices::overwritten(const Pieces& whole, const Pieces& updates) const {
  const Value last_update = scatter(ir::OpKind::ScatterSet, ir::full(whole_, kNowhere),
                                    numbered(part_), indices_, indexing_);
  const Value wins = equal(look_up(last_update, places_), flattened(numbered(part_)));
  const Value stays = equal(last_update, kNowhere);
  const Pieces kept =
      map(whole, [&](const Piece& piece) { return only_where(at_rows(stays, piece), piece); });
  return concat(kept, placed(updates, wins));
}

}  // namespace tangram::sparse
