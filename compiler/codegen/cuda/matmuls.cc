#include "compiler/codegen/cuda/matmuls.h"

#include <ranges>

#include "compiler/target/cost_model.h"

namespace tangram::cuda {
namespace {

using loop_ir::Access;
using loop_ir::Index;
using loop_ir::Nest;
using Matrix = runtime::cuda::Matmul::Matrix;

// The loops of a matmul by what they move. As cuBLAS has it, the result's last axis counts rows.
struct Roles {
  explicit Roles(const Nest& nest) {
    for (int64_t loop = 0; loop < nest.loops(); ++loop) {
      const bool is_kept =
          std::ranges::any_of(nest.outputs[0].access.indices,
                              [&](const Index& index) { return index.steps[loop] != 0; });
      if (!is_kept) {
        contraction.push_back(loop);
      } else if (!nest.varies(0, loop)) {
        rows.push_back(loop);
      } else {
        (nest.varies(1, loop) ? batch : columns).push_back(loop);
      }
    }
  }

  Ints batch;
  Ints rows;
  Ints columns;
  Ints contraction;
};

class MatmulPlanner {
 public:
  MatmulPlanner(const Nest& nest, absl::FunctionRef<View(int64_t)> view_of,
                absl::FunctionRef<Address(int64_t)> allocate)
      : nest_(nest),
        roles_(nest),
        dtype_(nest.nodes[0].dtype),
        view_of_(view_of),
        allocate_(allocate) {}

  MatmulPlan take() && {
    const auto& [batch, rows, columns, contraction] = roles_;
    plan_.matmul.form = {.is_double = dtype_ == DType::f64,
                         .count = count(batch),
                         .rows = count(rows),
                         .columns = count(columns),
                         .contraction = count(contraction),
                         .a = place(nest_.nodes[1].access, rows, contraction, false),
                         .b = place(nest_.nodes[0].access, contraction, columns, false),
                         .c = place(nest_.outputs[0].access, rows, columns, true)};
    return std::move(plan_);
  }

 private:
  int64_t count(const Ints& loops) const { return product(ir::pick(nest_.extents, loops)); }

  // That of `loops` taken as one, or -1 if they have none.
  int64_t step_of(const Index& index, const Ints& loops, int64_t if_none) const {
    for (size_t i = 1; i < loops.size(); ++i) {
      if (index.steps[loops[i - 1]] != index.steps[loops[i]] * nest_.extents[loops[i]]) return -1;
    }
    return loops.empty() ? if_none : index.steps[loops.back()];
  }

  std::optional<Matrix> in_place(const Index& index, const Ints& inner, const Ints& outer,
                                 bool is_transposed) const {
    const int64_t column_step = step_of(index, outer, count(inner));
    const int64_t batch_step = step_of(index, roles_.batch, 0);
    if (step_of(index, inner, 1) != 1 || column_step < count(inner) || column_step > INT32_MAX ||
        batch_step < 0)
      return std::nullopt;
    return Matrix{is_transposed, column_step, batch_step};
  }

  Matrix place(const Access& access, Ints down, Ints across, bool is_result) {
    View view = view_of_(access.buffer);
    const Index index = flatten(access.indices, view.strides, nest_.loops());
    std::optional<Matrix> matrix = in_place(index, down, across, false);
    if (!matrix && !is_result) matrix = in_place(index, across, down, true);
    if (matrix) {
      view.address.offset += index.offset * size_of(dtype_);
      plan_.matmul.addresses.push_back(view.address);
      return *matrix;
    }

    // The copy runs along the same loops as the original, if it can.
    const bool is_transposed = !is_result && !across.empty() && index.steps[across.back()] == 1;
    if (is_transposed) std::swap(down, across);
    const Ints loops = ir::concat(roles_.batch, across, down);
    const Ints extents = ir::pick(nest_.extents, loops);
    const Walk original{view.address, {index.offset, ir::pick(index.steps, loops)}};
    const Walk copy{allocate_(product(extents) * size_of(dtype_)), {0, row_major_strides(extents)}};
    if (is_result) {
      plan_.after.push_back(copy_phase(extents, dtype_, copy, original));
    } else {
      plan_.before.push_back(copy_phase(extents, dtype_, original, copy));
    }
    plan_.matmul.addresses.push_back(copy.address);
    return {is_transposed, count(down), count(down) * count(across)};
  }

  const Nest& nest_;
  Roles roles_;
  DType dtype_;
  absl::FunctionRef<View(int64_t)> view_of_;
  absl::FunctionRef<Address(int64_t)> allocate_;
  MatmulPlan plan_;
};

}  // namespace

bool is_large_matmul(const Nest& nest, const TargetInfo& target) {
  if (!nest.is_matmul()) return false;
  const Roles roles(nest);
  const auto count = [&](const Ints& loops) { return product(ir::pick(nest.extents, loops)); };
  return is_for_cublas(
      {count(roles.batch), count(roles.rows), count(roles.columns), count(roles.contraction)},
      target);
}

MatmulPlan plan_matmul(const Nest& nest, absl::FunctionRef<View(int64_t)> view_of,
                       absl::FunctionRef<Address(int64_t)> allocate) {
  return MatmulPlanner(nest, view_of, allocate).take();
}

}  // namespace tangram::cuda
