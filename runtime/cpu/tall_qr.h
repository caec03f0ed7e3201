// The QR factorization of a tall, real, row-major matrix, which threads share.

#ifndef RUNTIME_CPU_TALL_QR_H_
#define RUNTIME_CPU_TALL_QR_H_

#include <cstdint>

namespace tangram::runtime {

bool is_tall(int64_t rows, int64_t columns);

// The rows are cut into up to `pieces`, which alone decide the rounding.
struct TallQrJob {
  int64_t rows;
  int64_t columns;
  int64_t pieces;
  int64_t threads;
};

int64_t scratch_elements(const TallQrJob& job);

// False, with `q` and `r` spoilt, if the matrix is ill-conditioned, out of range or not finite.
bool try_tall_qr(const TallQrJob& job, const float* a, float* q, float* r, float* scratch);
bool try_tall_qr(const TallQrJob& job, const double* a, double* q, double* r, double* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_TALL_QR_H_
