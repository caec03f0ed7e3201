#include "compiler/sparse/pieces.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "compiler/sparse/moves.h"

namespace tangram::sparse {
namespace {

using ir::Value;

// Adds up the elements `terms` of `values`. `slots` ascends, and says to which sum each belongs.
Value sums_of(Value values, Ints terms, Ints slots) {
  const int64_t count = slots.back() + 1;
  const int64_t each = std::ssize(slots) / count;
  const bool are_even = std::ranges::all_of(ir::all_axes(std::ssize(slots)),
                                            [&](int64_t i) { return slots[i] == i / each; });
  if (are_even) {
    const Value taken = take(values, Positions(std::move(terms)));
    return each == 1 ? taken : sum(reshape(taken, {count, each}), {1});
  }
  // In the order of memory, the terms need no gather.
  Ints order = ir::all_axes(std::ssize(terms));
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return terms[i]; });
  return spread(take(values, Positions(ir::pick(terms, order))), Positions(ir::pick(slots, order)),
                count);
}

// A piece of the `entries` of `source`, which are in no order. `rows` and `columns` have a place
// for each, in its bases.
Piece in_order(const Piece& source, const Ints& entries, const Ints& rows, const Ints& columns,
               Value row_base) {
  const auto place_of = [&](int64_t i) { return std::pair(rows[i], columns[i]); };
  Ints order = ir::all_axes(std::ssize(entries));
  if (!std::ranges::is_sorted(order, {}, place_of)) std::ranges::stable_sort(order, {}, place_of);
  Ints firsts;
  Ints slots;
  for (int64_t i : order) {
    if (firsts.empty() || place_of(firsts.back()) != place_of(i)) firsts.push_back(i);
    slots.push_back(std::ssize(firsts) - 1);
  }
  const auto added_up = [&](Value x) {
    return x ? sums_of(x, ir::pick(entries, order), slots) : x;
  };
  const Value values = added_up(source.values);
  return {{Positions(ir::pick(rows, firsts)), row_base},
          {Positions(ir::pick(columns, firsts)), source.columns.base},
          values,
          added_up(source.terms)};
}

Value terms_of(const Piece& piece) {
  return piece.terms ? piece.terms : ir::full({DType::i32, {piece.size()}}, 1);
}

// Each way through a stencil makes a piece, and their edges differ. This merges those that have an
// entry in common in one row, as the pieces of one diagonal do.
Pieces without_overlaps(const Pieces& pieces) {
  const Piece& largest = *std::ranges::max_element(pieces, {}, &Piece::size);
  const int64_t row = largest.rows.at[largest.size() / 2];
  absl::flat_hash_map<std::tuple<Value, Value, int64_t>, size_t> numbers;
  std::vector<Pieces> groups;
  for (const Piece& piece : pieces) {
    const Ints& rows = piece.rows.at.list();
    const int64_t entry = std::ranges::lower_bound(rows, row) - rows.begin();
    size_t number = groups.size();
    if (entry < piece.size() && rows[entry] == row) {
      number =
          numbers
              .try_emplace({piece.rows.base, piece.columns.base, piece.columns.at[entry]}, number)
              .first->second;
    }
    if (number == groups.size()) groups.emplace_back();
    groups[number].push_back(piece);
  }
  return map(groups, merged);
}

}  // namespace

Piece rearranged(const Piece& piece, const Ints& entries, const Ints& rows, Value row_base) {
  return in_order(piece, entries, rows, ir::pick(piece.columns.at.list(), entries), row_base);
}

Piece only_where(Value condition, Piece piece) {
  if (is_splat(condition, 1)) return piece;
  piece.terms = select(condition, terms_of(piece), 0);
  piece.values = select(condition, piece.values, 0);
  return piece;
}

Pieces entries_where(const Piece& piece, absl::FunctionRef<bool(int64_t)> test) {
  Ints entries = ir::all_axes(piece.size());
  std::erase_if(entries, [&](int64_t entry) { return !test(entry); });
  if (entries.empty()) return {};
  if (std::ssize(entries) == piece.size()) return {piece};
  return {rearranged(piece, entries, ir::pick(piece.rows.at.list(), entries), piece.rows.base)};
}

Piece mirrored(const Piece& piece) {
  return rearranged({piece.columns, piece.rows, piece.values, piece.terms},
                    ir::all_axes(piece.size()), piece.columns.at.list(), piece.columns.base);
}

Piece merged(const Pieces& pieces) {
  if (pieces.size() == 1) return pieces[0];
  Ints rows;
  Ints columns;
  for (const Piece& piece : pieces) {
    rows = ir::concat(std::move(rows), piece.rows.at.list());
    columns = ir::concat(std::move(columns), piece.columns.at.list());
  }
  Piece all = pieces[0];
  all.values = concatenate(map(pieces, &Piece::values), 0);
  if (std::ranges::any_of(pieces, &Value::operator bool, & Piece::terms))
    all.terms = concatenate(map(pieces, terms_of), 0);
  return in_order(all, ir::all_axes(std::ssize(rows)), rows, columns, all.rows.base);
}

std::vector<Pieces> by_bases(const Pieces& pieces) {
  absl::flat_hash_map<std::pair<Value, Value>, size_t> numbers;
  std::vector<Pieces> groups;
  for (const Piece& piece : pieces) {
    const auto [entry, is_new] =
        numbers.try_emplace({piece.rows.base, piece.columns.base}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(piece);
  }
  return groups;
}

Pieces collected(const Pieces& pieces) {
  // Each piece costs ops of its own in all that follows, and a merged one costs gathers.
  constexpr size_t kFewPieces = 32;
  constexpr size_t kMostPieces = 2048;
  absl::flat_hash_map<std::pair<Places, Places>, size_t> numbers;
  Pieces distinct;
  for (const Piece& piece : pieces) {
    const auto [entry, is_new] = numbers.try_emplace({piece.rows, piece.columns}, distinct.size());
    if (is_new) {
      distinct.push_back(piece);
    } else {
      Piece& total = distinct[entry->second];
      total.values = total.values + piece.values;
      total.terms = total.terms && piece.terms ? total.terms | piece.terms : Value();
    }
  }
  if (distinct.size() > kFewPieces) distinct = without_overlaps(distinct);
  return distinct.size() > kMostPieces ? map(by_bases(distinct), merged) : distinct;
}

Value at_rows(Value x, const Piece& piece) {
  return take(piece.rows.base ? look_up(x, piece.rows.base) : x, piece.rows.at);
}

Relation::Relation(const Ints& sources, const Ints& targets, int64_t count)
    : starts_(count + 1, 0) {
  const Ints pairs = ir::positions_where(ir::all_axes(std::ssize(sources)), [&](int64_t i) {
    return sources[i] != kNowhere && targets[i] != kNowhere;
  });
  for (int64_t i : pairs) fan_out_ = std::max(fan_out_, ++starts_[sources[i] + 1]);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  targets_.resize(pairs.size());
  Ints next = starts_;
  for (int64_t i : pairs) targets_[next[sources[i]]++] = targets[i];
}

Relation Relation::from_sources(const Ints& sources, int64_t count) {
  return {sources, ir::all_axes(std::ssize(sources)), count};
}

Relation Relation::from_targets(const Ints& targets) {
  return {ir::all_axes(std::ssize(targets)), targets, std::ssize(targets)};
}

int64_t Relation::entries_after(const Pieces& pieces, int64_t first) const {
  int64_t count = 0;
  for (const Piece& piece : pieces) {
    for (int64_t row : piece.rows.at.list())
      count += piece.rows.base ? fan_out_ : starts_[first + row + 1] - starts_[first + row];
  }
  return count;
}

// Each entry goes to the target number `choice` of its row, and is a filler if that has too few.
// There is no value if no row has so many.
Piece Relation::moved_as_it_runs(const Piece& piece, int64_t first, int64_t count,
                                 int64_t choice) const {
  const Ints table = ir::map(ir::axes_between(first, first + count), [&](int64_t row) {
    return starts_[row] + choice < starts_[row + 1] ? targets_[starts_[row] + choice] : kNowhere;
  });
  const int64_t lost = std::ranges::count(table, kNowhere);
  if (lost == count) return {piece.rows, piece.columns, Value()};
  const Value rows = look_up(table, piece.rows.base);
  const Piece own{{piece.rows.at, lost == 0 ? rows : maximum(rows, 0)},
                  piece.columns,
                  piece.values,
                  piece.terms};
  return lost == 0 ? own : only_where(take(not_equal(rows, kNowhere), piece.rows.at), own);
}

Pieces Relation::moved(const Pieces& pieces, int64_t first, int64_t count) const {
  Pieces all;
  for (const Piece& piece : pieces) {
    if (piece.rows.base) {
      for (int64_t choice = 0; choice < fan_out_; ++choice) {
        if (Piece own = moved_as_it_runs(piece, first, count, choice); own.values)
          all.push_back(std::move(own));
      }
      continue;
    }
    Ints entries;
    Ints rows;
    for (int64_t entry = 0; entry < piece.size(); ++entry) {
      const int64_t row = first + piece.rows.at[entry];
      entries.insert(entries.end(), starts_[row + 1] - starts_[row], entry);
      rows.insert(rows.end(), targets_.begin() + starts_[row], targets_.begin() + starts_[row + 1]);
    }
    if (!entries.empty()) all.push_back(rearranged(piece, entries, rows, Value()));
  }
  return all;
}

}  // namespace tangram::sparse
