#include "compiler/loop_ir/lower/small_matrices.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/composites/matrices.h"
#include "compiler/loop_ir/lower/expression.h"

namespace tangram::loop_ir {
namespace {

using enum ir::OpKind;

class MatrixWriter {
 public:
  MatrixWriter(ir::Op op, const Materialization& materialization,
               const ir::ValueMap<int64_t>& buffers)
      : op_(op),
        buffer_(buffers.at(op.result())),
        writer_(materialization, buffers, nest_),
        table_(nest_) {
    Ints looped = op.result().type().sizes();
    size_ = std::exchange(looped[looped.size() - 2], 1);
    if (calls(op, ir::kCholesky)) looped.back() = 1;
    const Ints axes = ir::positions_where(looped, [](int64_t extent) { return extent > 1; });
    nest_.extents = ir::pick(looped, axes);
    origin_.assign(looped.size(), Index::constant(0, nest_.loops()));
    for (int64_t loop = 0; loop < nest_.loops(); ++loop) origin_[axes[loop]].steps[loop] = 1;
    calls(op, ir::kCholesky) ? factor() : solve();
  }

  Nest take() && { return std::move(nest_); }

 private:
  // In the column that the loops are at, or in a given one.
  Indices at(int64_t row, std::optional<int64_t> column = std::nullopt) const {
    Indices indices = origin_;
    indices[indices.size() - 2].offset = row;
    if (column) indices.back() = Index::constant(*column, nest_.loops());
    return indices;
  }

  int64_t number(double value) { return table_.add(Node::constant(Array::scalar(dtype(), value))); }
  DType dtype() const { return op_.result().dtype(); }
  int64_t apply(ir::OpKind op, const Ints& operands) {
    const bool is_bool = op == Lt || op == And;
    return table_.add({Node::Kind::kOp, is_bool ? DType::boolean : dtype(), operands, op});
  }
  int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
    return table_.add({Node::Kind::kMultiplyAdd, dtype(), {a, b, c}});
  }

  void factor() {
    std::vector<Ints> root(size_, Ints(size_, number(0)));
    const int64_t half = number(0.5);
    int64_t is_well = table_.add(Node::constant(Array::scalar(DType::boolean, 1)));
    for (int64_t j = 0; j < size_; ++j) {
      int64_t scale = 0;
      for (int64_t i = j; i < size_; ++i) {
        int64_t rest = writer_.read(op_.input(), at(i, j));
        if (i != j)
          rest = multiply_add(rest, half, apply(Mul, {writer_.read(op_.input(), at(j, i)), half}));
        for (int64_t k = 0; k < j; ++k)
          rest = multiply_add(apply(Neg, {root[j][k]}), root[i][k], rest);
        root[i][j] = i == j ? apply(Sqrt, {rest}) : apply(Mul, {rest, scale});
        if (i != j) continue;
        scale = apply(Div, {number(1), root[j][j]});
        // A NaN or an infinity anywhere reaches a pivot, and only a good one passes both tests.
        const int64_t are_positive =
            apply(And, {apply(Lt, {number(0), rest}), apply(Lt, {number(0), scale})});
        is_well = apply(And, {is_well, are_positive});
      }
    }
    const int64_t nan = number(std::numeric_limits<double>::quiet_NaN());
    for (int64_t i = 0; i < size_; ++i) {
      for (int64_t j = 0; j < size_; ++j)
        nest_.outputs.push_back({apply(Select, {is_well, root[i][j], nan}), {buffer_, at(i, j)}});
    }
  }

  void solve() {
    Ints rows = ir::all_axes(size_);
    if (op_.get(ir::attr::lower) == 0) std::ranges::reverse(rows);
    const bool is_unit = op_.get(ir::attr::unit) != 0;
    for (int64_t row : rows) {
      int64_t rest = writer_.read(op_.lhs(), at(row));
      for (size_t k = 0; k < nest_.outputs.size(); ++k)
        rest = multiply_add(writer_.read(op_.rhs(), at(row, rows[k])),
                            apply(Neg, {nest_.outputs[k].node}), rest);
      if (!is_unit) rest = apply(Div, {rest, writer_.read(op_.rhs(), at(row, row))});
      nest_.outputs.push_back({rest, {buffer_, at(row)}});
    }
  }

  ir::Op op_;
  int64_t buffer_;
  Nest nest_;
  ExpressionWriter writer_;
  NodeTable table_;
  int64_t size_;
  Indices origin_;
};

}  // namespace

bool is_small_matrix_call(ir::Op op, const TargetInfo& target) {
  const bool factors = calls(op, ir::kCholesky);
  return (factors || calls(op, ir::kTriangularSolve)) && op.results().size() == 1 &&
         ir::rows_of(op.input()).size() <=
             (factors ? target.unrolling.most_rows_factored : target.unrolling.most_rows_solved);
}

Nest small_matrix_nest(ir::Op op, const Materialization& materialization,
                       const ir::ValueMap<int64_t>& buffers) {
  return MatrixWriter(op, materialization, buffers).take();
}

}  // namespace tangram::loop_ir
