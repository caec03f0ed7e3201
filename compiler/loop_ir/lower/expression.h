#ifndef COMPILER_LOOP_IR_LOWER_EXPRESSION_H_
#define COMPILER_LOOP_IR_LOWER_EXPRESSION_H_

#include <absl/container/flat_hash_map.h>

#include <ranges>
#include <tuple>

#include "compiler/loop_ir/lower/materialization.h"
#include "compiler/loop_ir/nest.h"

namespace tangram::loop_ir {

// Writes one element of a value as nodes of a nest. Views become index arithmetic, pads and
// concatenations become selects, and the expression ends where it meets a materialized value, in a
// load.
class ExpressionWriter {
 public:
  // `buffers` has each materialized value's. The nest has its extents already.
  ExpressionWriter(const Materialization& materialization, const ir::ValueMap<int64_t>& buffers,
                   Nest& nest)
      : materialization_(materialization), buffers_(buffers), nest_(nest), table_(nest) {}

  // These return a node.
  int64_t read(ir::Value value, const Indices& indices) { return read(value, indices, kAlways); }
  // Computes `op` even though it is materialized.
  int64_t compute(ir::Op op, const Indices& indices) { return compute(op, indices, kAlways); }
  int64_t combine(ir::OpKind op, int64_t a, int64_t b);
  // What one element of a scatter's updates does to the scatter's buffer.
  Output update(ir::Op scatter, const Indices& indices);

 private:
  // A guard is a bool node, outside of which indices may be out of range; or one of these.
  static constexpr int64_t kAlways = -1;
  static constexpr int64_t kNever = -2;

  // The element of its input that a gather or a scatter pairs with one of its own.
  struct Target {
    Access access;
    std::optional<int64_t> offset = std::nullopt;
    int64_t in_range = kAlways;  // A guard. The access is safe even outside it.
  };

  int64_t read(ir::Value value, const Indices& indices, int64_t guard);
  int64_t compute(ir::Op op, const Indices& indices, int64_t guard);
  int64_t load(ir::Value value, const Indices& indices, int64_t guard);
  int64_t elementwise(ir::Op op, const Indices& indices, int64_t guard);
  int64_t logistic(int64_t x);
  int64_t short_reduction(ir::Op op, const Indices& indices, int64_t guard);
  int64_t pad(ir::Op op, Indices indices, int64_t guard);
  int64_t concatenate(ir::Op op, Indices indices, int64_t guard);
  int64_t prefix_scan(ir::Op op, const Indices& indices);
  int64_t gather(ir::Op op, const Indices& indices, int64_t guard);
  Target locate(ir::Op op, const Indices& indices, int64_t guard);

  bool may_stray(const Indices& indices, const Ints& shape, int64_t guard) const;
  std::pair<int64_t, int64_t> range(const Index& index) const;
  int64_t within(const Index& index, int64_t size);
  int64_t both(int64_t a, int64_t b);
  int64_t apply(ir::OpKind op, DType dtype, Ints operands);
  int64_t integer(int64_t number, DType dtype);

  const Materialization& materialization_;
  const ir::ValueMap<int64_t>& buffers_;
  Nest& nest_;
  NodeTable table_;
  absl::flat_hash_map<std::tuple<ir::Value, Indices, int64_t>, int64_t> known_;
};

// Calls `visit` with `indices` set to each combination of constants on `axes`.
template <typename Visit>
void for_each_unrolled(const Ints& shape, const Ints& axes, Indices indices, Visit visit) {
  for (int64_t copy = 0, copies = product(ir::pick(shape, axes)); copy < copies; ++copy) {
    int64_t rest = copy;
    for (int64_t axis : std::views::reverse(axes)) {
      indices[axis].offset = rest % shape[axis];
      rest /= shape[axis];
    }
    visit(indices);
  }
}

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_LOWER_EXPRESSION_H_
