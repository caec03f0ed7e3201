// Lists of positions that are known while compiling, and the ops that read a tensor at them.

#ifndef COMPILER_SPARSE_POSITIONS_H_
#define COMPILER_SPARSE_POSITIONS_H_

#include <cstdint>
#include <memory>

#include "compiler/ir/op_builders.h"

namespace tangram::sparse {

using ir::concat;
using ir::map;

// Of any tensor, and of a matrix's entries. Positions then fit an i32, and their lists memory.
inline constexpr int64_t kMostElements = int64_t{1} << 26;

// Row-major positions among a tensor's elements. Copies share them.
class Positions {
 public:
  explicit Positions(Ints list);
  static Positions all(int64_t count) { return Positions(ir::all_axes(count)); }

  const Ints& list() const { return *list_; }
  int64_t size() const { return std::ssize(*list_); }
  int64_t operator[](int64_t i) const { return (*list_)[i]; }
  bool is_all_of(int64_t count) const { return counts_up_ && size() == count; }

  bool operator==(const Positions& other) const {
    return list_ == other.list_ || (hash_ == other.hash_ && *list_ == *other.list_);
  }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Positions& positions) {
    return Hash::combine(std::move(hash), positions.hash_);
  }

 private:
  std::shared_ptr<const Ints> list_;
  size_t hash_;
  bool counts_up_;
};

ir::Value flattened(ir::Value x);
// A vector of i32.
ir::Value index_constant(const Ints& list);

// A vector of those elements. It is a view wherever the positions are regular.
ir::Value take(ir::Value x, const Positions& positions);
// The same at positions that a vector gives as the program runs.
ir::Value look_up(ir::Value x, ir::Value positions);
ir::Value look_up(const Ints& table, ir::Value positions);
// A vector of `count` zeros, with `values` added at `positions`.
ir::Value spread(ir::Value values, const Positions& positions, int64_t count);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_POSITIONS_H_
