#include "compiler/sparse/index_sets.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/sparse/positions.h"

namespace tangram::sparse {

IndexSets::IndexSets(int64_t columns) : nodes_{{false, 0, 0}}, column_seen_(columns, 0) {
  for (int32_t column = 0; column < columns; ++column) nodes_.push_back(stored({column}));
}

bool IndexSets::is_full() const {
  return std::ssize(nodes_) > 2 * kMostElements || std::ssize(members_) > 4 * kMostElements;
}

IndexSets::Node IndexSets::stored(const std::vector<int32_t>& members) {
  const Node node{false, static_cast<int32_t>(members_.size()),
                  static_cast<int32_t>(members.size())};
  members_.insert(members_.end(), members.begin(), members.end());
  return node;
}

IndexSets::Set IndexSets::united(Set a, Set b) {
  constexpr size_t kMostMerged = 128;
  if (a == b || b == kEmpty || is_full()) return a;
  if (a == kEmpty) return b;
  Node node{true, a, b};
  if (!nodes_[a].is_union && !nodes_[b].is_union &&
      run_of(a).size() + run_of(b).size() <= kMostMerged) {
    found_.clear();
    std::ranges::set_union(run_of(a), run_of(b), std::back_inserter(found_));
    if (found_.size() == run_of(a).size()) return a;
    if (found_.size() == run_of(b).size()) return b;
    node = stored(found_);
  }
  nodes_.push_back(node);
  return static_cast<Set>(nodes_.size() - 1);
}

std::span<const int32_t> IndexSets::members(Set set) {
  if (!nodes_[set].is_union) return run_of(set);
  if (is_full()) return {};
  node_seen_.resize(nodes_.size(), 0);
  ++searches_;
  found_.clear();
  for (std::vector<Set> pending = {set}; !pending.empty();) {
    const Set next = pending.back();
    pending.pop_back();
    if (std::exchange(node_seen_[next], searches_) == searches_) continue;
    if (nodes_[next].is_union) {
      pending.insert(pending.end(), {nodes_[next].first, nodes_[next].second});
      continue;
    }
    for (int32_t column : run_of(next)) {
      if (std::exchange(column_seen_[column], searches_) != searches_) found_.push_back(column);
    }
  }
  // A set with a good share of all columns is in order sooner if those are swept.
  constexpr size_t kShare = 16;
  if (found_.size() * kShare < column_seen_.size()) {
    std::ranges::sort(found_);
  } else {
    found_.clear();
    for (int32_t column = 0; column < std::ssize(column_seen_); ++column) {
      if (column_seen_[column] == searches_) found_.push_back(column);
    }
  }
  nodes_[set] = stored(found_);
  return run_of(set);
}

}  // namespace tangram::sparse
