#include "compiler/callees/matrix_callee.h"

#include <string>
#include <string_view>

#include "compiler/composites/matrices.h"
#include "compiler/support/integers.h"
#include "compiler/support/words.h"
#include "runtime/cpu/blas.h"
#include "runtime/cpu/lapack.h"

namespace tangram::callees {
namespace {

constexpr std::string_view kSymbol = "tangram_run_matrix_job";

TANGRAM_REGISTERS_CALLEES void register_matrix_jobs() {
  register_symbol(kSymbol, runtime::run_with_blas_buffers);
}

}  // namespace

absl::StatusOr<ir::Values> MatrixCallee::on_padded(ir::Op call, ir::Values operands,
                                                   ir::PaddedExtents& extents) const {
  ir::Value& a = operands.back();
  if (const ir::Value inside = extents.is_inside(call.operands().back().shape()))
    a = select(inside, a, ir::identity(a.type()));
  return create(call.spec(), operands);
}

CpuCall MatrixCallee::on_cpu(const ir::OpSpec& call, const ir::CallTypes& types,
                             const TargetInfo& target) const {
  runtime::MatrixJob job = job_for(call, types.operands);
  if (types.operands[0].element_count() >= target.cpu_schedule.parallel_matrix_elements)
    job.threads = target.threads;
  job.scratch_bytes = scratch_bytes(job);
  return {std::string(kSymbol), words_of(job), job.scratch_bytes};
}

runtime::MatrixJob MatrixCallee::job_for(const ir::OpSpec& call, const ir::Types& operands) const {
  const bool is_solve = routine_ == runtime::MatrixRoutine::kTriangularSolve;
  const ir::Triangle triangle = is_solve ? ir::triangle_of(call) : ir::Triangle{.lower = false};
  const Ints sizes = operands[0].sizes();
  return {.routine = routine_,
          .is_double = real_of(operands[0].dtype) == DType::f64,
          .is_complex = is_complex(operands[0].dtype),
          .count = product(ir::first_of(sizes, sizes.size() - 2)),
          .rows = sizes[sizes.size() - 2],
          .columns = sizes.back(),
          .lower = triangle.lower,
          .unit = triangle.unit,
          .has_sizes = ir::has_block_sizes(operands)};
}

}  // namespace tangram::callees
