#include "compiler/target/cost_model.h"

#include <algorithm>

namespace tangram {

std::pair<MatmulOperand, MatmulOperand> matmul_operands(ir::Value lhs, ir::Value rhs,
                                                        const ir::DotAxes& axes) {
  return {{lhs, axes.lhs_batch, axes.lhs_free(lhs.rank()), axes.lhs_contracting},
          {rhs, axes.rhs_batch, axes.rhs_free(rhs.rank()), axes.rhs_contracting}};
}

bool is_worth_blocking(const MatmulOperand& lhs, const MatmulOperand& rhs,
                       const TargetInfo& target) {
  const auto count = [](ir::Value x, const Ints& axes) {
    return static_cast<double>(product(ir::pick(x.type().sizes(), axes)));
  };
  const double rows = count(lhs.value, lhs.free);
  const double columns = count(rhs.value, rhs.free);
  const double contraction = count(lhs.value, lhs.contracting);
  return is_float(lhs.value.dtype()) &&
         std::min({rows, columns, contraction}) > target.unrolling.short_extent &&
         rows * columns * contraction >= target.matmuls.fewest_multiplies;
}

int64_t first_unrolled_axis(const Ints& shape, const TargetInfo& target) {
  int64_t axis = std::ssize(shape);
  for (int64_t copies = 1; axis > 0 && shape[axis - 1] <= target.unrolling.short_extent; --axis) {
    copies *= shape[axis - 1];
    if (copies > target.unrolling.most_copies) break;
  }
  return axis;
}

bool is_long_scatter(const ir::OpSpec& spec, const ir::Values& operands, const TargetInfo& target) {
  if (spec.kind != ir::OpKind::ScatterAdd || !is_float(operands[0].dtype()) ||
      operands[0].type().element_count() > target.layouts.small_scatter_target)
    return false;
  const auto indexing = ir::Indexing::of(spec);
  const auto first = std::ranges::find(indexing.indexed, 0);
  return first != indexing.indexed.end() &&
         !splat_of(operands[2 + (first - indexing.indexed.begin())]) &&
         operands[1].type().element_count() >=
             std::max(target.layouts.many_updates, 2 * operands[0].type().element_count());
}

}  // namespace tangram
