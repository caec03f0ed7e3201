#ifndef COMPILER_SPARSE_INDEX_SETS_H_
#define COMPILER_SPARSE_INDEX_SETS_H_

#include <cstdint>
#include <span>
#include <vector>

namespace tangram::sparse {

// Sets of a matrix's columns, by their numbers in a pool. A union of large ones is only noted, and
// is worked out if its members are asked for, so a long sum costs no more than its terms.
class IndexSets {
 public:
  using Set = int32_t;
  static constexpr Set kEmpty = 0;

  explicit IndexSets(int64_t columns);

  static Set only(int64_t column) { return static_cast<Set>(column + 1); }
  Set united(Set a, Set b);
  // Ascending. They hold until the next call.
  std::span<const int32_t> members(Set set);

  // Whether it has outgrown its memory. Its answers then mean nothing.
  bool is_full() const;

 private:
  // A run of `members_`, or the union of two other sets.
  struct Node {
    bool is_union;
    int32_t first;
    int32_t second;  // The run's length, if it is one.
  };

  std::span<const int32_t> run_of(Set set) const {
    return std::span(members_).subspan(nodes_[set].first, nodes_[set].second);
  }
  Node stored(const std::vector<int32_t>& members);

  std::vector<Node> nodes_;
  std::vector<int32_t> members_;
  // The last search that met each node, and each column.
  std::vector<int32_t> node_seen_;
  std::vector<int32_t> column_seen_;
  int32_t searches_ = 0;
  std::vector<int32_t> found_;
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_INDEX_SETS_H_
