#ifndef RUNTIME_MATRIX_JOB_H_
#define RUNTIME_MATRIX_JOB_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): a GPU has no C++ library.

namespace tangram::runtime {

enum class MatrixRoutine : int64_t {
  kCholesky,
  kTriangularSolve,
  kLu,
  kQr,
  kSvd,
  kEigh,
  kEig,
  kSchur,
  kCholeskyTangent,
  kCholeskyCotangent
};

// A factorization or a solve, on a batch. Generated code holds it as a table of i64.
struct MatrixJob {
  MatrixRoutine routine;
  int64_t is_double;
  int64_t is_complex;
  int64_t count;
  int64_t rows;  // Of the first operand's matrices.
  int64_t columns;
  int64_t lower = 0;
  int64_t unit = 0;
  int64_t has_sizes = 0;  // The last operand has those of the block to factor in each matrix.
  int64_t threads = 1;
  int64_t scratch_bytes = 0;  // What the plan has for it on the CPU.
  // Only the CPU is asked for these, and for the derivatives of a Cholesky factorization.
  int64_t transposed = 0;   // A real solve is with the transpose of the triangle.
  int64_t values_only = 0;  // The values are the one result of an svd or an eigh.
};

}  // namespace tangram::runtime

#endif  // RUNTIME_MATRIX_JOB_H_
