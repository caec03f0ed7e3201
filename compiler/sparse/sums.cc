#include "compiler/sparse/sums.h"

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "compiler/sparse/elimination.h"

namespace tangram::sparse {
namespace {

using ir::Value;

bool has_one_entry_a_row(const Piece& piece) {
  const Ints& rows = piece.rows.at.list();
  return !piece.rows.base && !piece.terms && std::ranges::adjacent_find(rows) == rows.end();
}

Partial partial_of(Value values) {
  if (!splat_of(values)) return Partial::kAny;
  return is_splat(values, 1) || is_splat(values, -1) ? Partial::kUnit : Partial::kConstant;
}

Value chained(Value first, Value second, const Value* beside) {
  if (partial_of(second) == Partial::kUnit) std::swap(first, second);
  if (is_splat(first, -1)) return beside ? *beside - second : -second;
  const Value product = is_splat(first, 1) ? second : first * second;
  return beside ? *beside + product : product;
}

}  // namespace

std::optional<int64_t> NamedSums::number_of(const Places& columns) const {
  const auto found = columns.base ? numbers_.find(columns.base) : numbers_.end();
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

bool NamedSums::names_any(const Pieces& pieces) const {
  return std::ranges::any_of(
      pieces, [&](const Piece& piece) { return number_of(piece.columns).has_value(); });
}

bool NamedSums::are_whole(const Pieces& pieces) const {
  return std::ranges::all_of(pieces, [&](const Piece& piece) {
    const std::optional<int64_t> number = number_of(piece.columns);
    return !number || (piece.columns.at.is_all_of(sums_[*number][0].columns.at.size()) &&
                       has_one_entry_a_row(piece));
  });
}

Pieces NamedSums::abbreviated(const Pieces& pieces) {
  absl::flat_hash_map<Positions, size_t> by_rows;
  std::vector<Pieces> groups;
  for (const Piece& piece : pieces) {
    const DType dtype = piece.values.dtype();
    size_t group = groups.size();
    if (pieces.size() > 1 && is_float(dtype) && !is_half(dtype) && has_one_entry_a_row(piece))
      group = by_rows.try_emplace(piece.rows.at, group).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(piece);
  }
  return map(groups, [&](const Pieces& group) -> Piece {
    if (group.size() == 1) return group[0];
    // No vector of indices has this type.
    const Value name = ir::full({DType::i64, {}}, static_cast<double>(sums_.size()));
    numbers_[name] = std::ssize(sums_);
    sums_.push_back(map(group, [](const Piece& own) { return Term{own.columns, own.values}; }));
    return {group[0].rows, {Positions::all(group[0].size()), name}, full_like(group[0].values, 1)};
  });
}

Ints NamedSums::sums_behind(Ints wanted) const {
  absl::btree_set<int64_t> found;
  while (!wanted.empty()) {
    const int64_t next = wanted.back();
    wanted.pop_back();
    if (!found.insert(next).second) continue;
    for (const Term& term : sums_[next]) {
      if (const std::optional<int64_t> number = number_of(term.columns)) wanted.push_back(*number);
    }
  }
  return {found.begin(), found.end()};
}

std::optional<int64_t> NamedSums::settle(const Pieces& wanted, int64_t most) {
  const auto is_named = [&](const Term& term) { return number_of(term.columns).has_value(); };
  absl::btree_set<int64_t> open;
  for (const Piece& piece : wanted) {
    const std::optional<int64_t> number = number_of(piece.columns);
    if (number && std::ranges::any_of(sums_[*number], is_named)) open.insert(*number);
  }

  ChainGraph<Value> graph;
  std::vector<std::optional<Places>> true_columns;  // Of the vertices without edges into them.
  absl::flat_hash_map<Places, int64_t> sources;
  absl::flat_hash_map<int64_t, int64_t> vertices;  // Of the sums.
  const auto vertex_of = [&](const Places& columns) {
    if (const std::optional<int64_t> number = number_of(columns)) return vertices.at(*number);
    const auto [entry, is_new] = sources.try_emplace(columns, graph.size());
    if (is_new) {
      true_columns.resize(graph.add_vertex({}));
      true_columns.emplace_back(columns);
    }
    return entry->second;
  };
  for (int64_t number : sums_behind({open.begin(), open.end()})) {
    ChainGraph<Value>::Edges edges;
    for (const Term& term : sums_[number]) {
      Value& label = edges[vertex_of(term.columns)];
      label = label ? label + term.values : term.values;
    }
    vertices[number] = graph.add_vertex(std::move(edges));
  }
  // A wanted sum may be a term of others too, so each gets a vertex of its own to end in.
  for (int64_t number : open) {
    vertices[number] =
        graph.add_vertex({{vertices[number], full_like(sums_[number][0].values, 1)}});
  }

  ChainGraph<Partial> kinds;
  for (const auto& edges : graph.into) {
    ChainGraph<Partial>::Edges own;
    for (const auto& [from, label] : edges) own[from] = partial_of(label);
    kinds.add_vertex(std::move(own));
  }
  const std::optional<Elimination> elimination = plan_elimination(kinds, most);
  if (!elimination) return std::nullopt;
  for (int64_t vertex : elimination->order) graph.eliminate(vertex, chained);
  for (int64_t number : open) {
    sums_[number].clear();
    for (const auto& [from, label] : graph.into[vertices[number]])
      sums_[number].push_back({true_columns[from].value(), label});
  }
  return elimination->products;
}

Pieces NamedSums::expanded(const Pieces& pieces) const {
  if (!names_any(pieces)) return pieces;
  Pieces all;
  for (const Piece& piece : pieces) {
    const std::optional<int64_t> number = number_of(piece.columns);
    if (!number) {
      all.push_back(piece);
      continue;
    }
    for (const Term& term : sums_[*number])
      all.push_back({piece.rows, term.columns, chained(piece.values, term.values, nullptr)});
  }
  return collected(all);
}

}  // namespace tangram::sparse
