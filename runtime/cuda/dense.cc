#include "runtime/cuda/dense.h"

#include <algorithm>

#include "runtime/cuda/device.h"
#include "runtime/cuda/matrix_scratch.h"
#include "runtime/cuda/shared_memory.h"

namespace tangram::runtime::cuda {
namespace {

// 1 + 0i, of which a real routine reads the first part. CUDA aligns a complex number to its size.
alignas(8) constexpr std::array<float, 2> kFloats = {1, 0};
alignas(16) constexpr std::array<double, 2> kDoubles = {1, 0};

void factor_matrix(const MatrixJob& job, Pointer scratch, int64_t batch_index) {
  using enum MatrixRoutine;
  const int64_t type = 2 * job.is_complex + job.is_double;
  const int64_t element = int64_t{4} << job.is_complex << job.is_double;
  const MatrixScratch layout(job, batch_index);
  const Pointer info = scratch + batch_index * sizeof(MatrixStatus) + offsetof(MatrixStatus, info);
  scratch += layout.shift;
  const Pointer a = scratch + layout.matrix;
  const Pointer basis = scratch + layout.basis;
  const Pointer scalars = scratch + layout.scalars;
  const Pointer values = scratch + layout.values;
  const int m = job.rows;
  const int n = job.columns;
  const int k = std::min(m, n);
  if (job.routine == kTriangularSolve) {
    return api::trsm[type](Device::blas(), api::kLeft, job.lower ? api::kLower : api::kUpper, 0,
                           job.unit, m, n, number(job.is_double, true), scratch + layout.triangle,
                           m, a, m);
  }

  Handle solver = Device::solver();
  int size = 0;
  const auto work = [&] { return SharedMemory::for_libraries((size + int64_t{1}) * element); };
  switch (job.routine) {
    case kCholesky:
      api::potrf_work[type](solver, api::kLower, n, a, n, &size);
      return api::potrf[type](solver, api::kLower, n, a, n, work(), size, info);
    case kLu:
      api::getrf_work[type](solver, m, n, a, m, &size);
      return api::getrf[type](solver, m, n, a, m, work(), scalars, info);
    case kQr:
      api::geqrf_work[type](solver, m, n, a, m, &size);
      api::geqrf[type](solver, m, n, a, m, scalars, work(), size, info);
      api::copy(basis, a, element * m * k, Device::stream());
      api::orgqr_work[type](solver, m, k, k, basis, m, scalars, &size);
      return api::orgqr[type](solver, m, k, k, basis, m, scalars, work(), size, info);
    case kSvd: {
      const int tall = std::max(m, n);
      api::gesvd_work[type](solver, tall, k, &size);
      return api::gesvd[type](solver, 'S', 'S', tall, k, a, tall, values, basis, tall,
                              scratch + layout.right, k, work(), size, scalars, info);
    }
    default:
      api::syevd_work[type](solver, api::kWithVectors, api::kLower, n, a, n, values, &size);
      return api::syevd[type](solver, api::kWithVectors, api::kLower, n, a, n, values, work(), size,
                              info);
  }
}

}  // namespace

const void* number(bool is_double, bool is_one) {
  const int part = is_one ? 0 : 1;
  return is_double ? static_cast<const void*>(&kDoubles[part]) : &kFloats[part];
}

void multiply(const Matmul& matmul, bool allows_tf32, Pointer a, Pointer b, Pointer c) {
  const auto& [is_double, count, rows, columns, contraction, left, right, result] = matmul;
  Handle blas = Device::blas();
  if (allows_tf32) api::set_math_mode(blas, api::kTf32Math);
  (is_double ? api::dgemm : api::sgemm)(
      blas, left.is_transposed, right.is_transposed, rows, columns, contraction,
      number(is_double, true), a, left.column_step, left.batch_step, b, right.column_step,
      right.batch_step, number(is_double, false), c, result.column_step, result.batch_step, count);
  if (allows_tf32 && blas) api::set_math_mode.clean_up(blas, api::kDefaultMath);
}

void factor(const MatrixJob& job, Pointer scratch) {
  for (int64_t batch_index = 0; batch_index < job.count; ++batch_index)
    factor_matrix(job, scratch, batch_index);
}

}  // namespace tangram::runtime::cuda
