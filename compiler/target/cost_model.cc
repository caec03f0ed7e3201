#include "compiler/target/cost_model.h"

#include <algorithm>
#include <array>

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

bool is_for_cublas(const MatmulSizes& sizes, const TargetInfo& target) {
  const auto [batch, rows, columns, contraction] = sizes;
  const GpuSchedule& schedule = target.gpu_schedule;
  std::array sides = {rows, columns, contraction};
  std::ranges::sort(sides);
  const double results = static_cast<double>(rows) * columns;
  return target.kind == TargetKind::kCuda && std::max(batch, sides[2]) <= INT32_MAX &&
         results * batch * contraction >= schedule.fewest_blas_multiplies &&
         sides[1] >= schedule.shortest_blas_side &&
         (batch == 1 || contraction < results * schedule.longest_batched_contraction);
}

bool are_unrolled(const Ints& extents, const Ints& shape, const TargetInfo& target) {
  const Unrolling& limits = target.unrolling;
  const auto fit = [&](int64_t side, int64_t copies) {
    return std::ranges::all_of(extents, [&](int64_t extent) { return extent <= side; }) &&
           product(extents) <= copies;
  };
  return fit(limits.short_extent, limits.most_copies) ||
         (std::ranges::max(shape) >= limits.long_row &&
          std::ranges::count_if(extents, [](int64_t extent) { return extent > 1; }) <= 2 &&
          fit(limits.batched_side, limits.batched_side * limits.batched_side));
}

int64_t first_unrolled_axis(const Ints& shape, const TargetInfo& target) {
  int64_t axis = std::ssize(shape);
  while (axis > 0 && are_unrolled(ir::all_after(shape, axis - 1), shape, target)) --axis;
  return axis;
}

bool is_long_scatter(const ir::OpSpec& spec, const ir::Values& operands, const TargetInfo& target) {
  if (spec.kind != ir::OpKind::ScatterAdd || !is_float(operands[0].dtype())) return false;
  const auto indexing = ir::Indexing::of(spec);
  const auto first = std::ranges::find(indexing.indexed, 0);
  const int64_t elements = operands[0].type().element_count();
  const int64_t updates_each = elements > target.caches.shared_bytes / 2
                                   ? target.layouts.updates_per_uncached_element
                                   : target.layouts.updates_per_element;
  return first != indexing.indexed.end() &&
         !splat_of(operands[2 + (first - indexing.indexed.begin())]) &&
         operands[1].type().element_count() >=
             std::max(target.layouts.many_updates, updates_each * elements);
}

}  // namespace tangram
