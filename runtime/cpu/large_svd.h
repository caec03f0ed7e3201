// The singular value decomposition of a large, real, row-major matrix, which threads share.

#ifndef RUNTIME_CPU_LARGE_SVD_H_
#define RUNTIME_CPU_LARGE_SVD_H_

#include <cstdint>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

bool is_large_svd(const MatrixJob& job);

// Of scratch, for one matrix.
int64_t large_svd_elements(const MatrixJob& job);

template <typename T>
struct SvdResults {
  T* u;
  T* s;
  T* vh;
};

// False, with the results spoilt, for a matrix that has to go to LAPACK's own routine.
bool try_large_svd(const MatrixJob& job, const float* a, SvdResults<float> results, float* scratch);
bool try_large_svd(const MatrixJob& job, const double* a, SvdResults<double> results,
                   double* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LARGE_SVD_H_
