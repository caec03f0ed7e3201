#include "compiler/codegen/cuda/matrices.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/passes/arena.h"
#include "runtime/cuda/matrix_scratch.h"

namespace tangram::cuda {

void add_matrix_op(const passes::Step& step, const std::vector<Address>& tensors,
                   Launches::Allocate allocate, Launches& launches) {
  using enum runtime::MatrixRoutine;
  using enum runtime::cuda::MatrixPhase;
  const runtime::MatrixJob job = codegen::job_for(step);
  const std::string_view op = ir::info(step.spec.kind).name;
  const Address scratch = allocate(runtime::cuda::MatrixScratch(job, 0).bytes);
  const int64_t elements =
      job.rows * (job.routine == kTriangularSolve ? std::max(job.rows, job.columns) : job.columns);
  const DType real = job.is_double ? DType::f64 : DType::f32;
  const auto add_phase = [&](runtime::cuda::MatrixPhase phase, int64_t blocks) {
    launches.add(
        Call{fmt::format("tangram_matrix_{}", name_of(job.is_complex ? complex_of(real) : real)),
             ir::join(Ints{static_cast<int64_t>(phase), blocks}, codegen::words_of(job)),
             ir::join(std::vector{scratch}, tensors), job.count * blocks,
             phase == kWhole ? op : "copy"},
        threads_for(elements / 4));
  };
  // Blocks take the members of a batch all at once, but the libraries take one after another.
  if (job.has_sizes || job.routine == kEig || elements <= kSmallWork * job.count)
    return add_phase(kWhole, 1);
  const int64_t blocks = passes::ceil_div(elements, kSmallWork);
  launches.add_zeros(scratch, DType::i32,
                     job.count * sizeof(runtime::cuda::MatrixStatus) / sizeof(int32_t));
  add_phase(kLoad, blocks);
  launches.add(Factorization{job, scratch, op});
  add_phase(kStore, blocks);
}

}  // namespace tangram::cuda
