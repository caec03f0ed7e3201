#ifndef RUNTIME_FFT_JOB_H_
#define RUNTIME_FFT_JOB_H_

#include <cstdint>

namespace tangram::runtime {

// None is normalized. kForward and kRealToComplex use exp(-2πi jk/n), the others its conjugate.
// kComplexToReal ignores the imaginary parts of bin 0 and, if n is even, of bin n/2.
enum class FftKind : int64_t { kForward, kBackward, kRealToComplex, kComplexToReal };

// A transform along the middle axis of a row-major [outer, length, inner] tensor. The complex side
// of a real transform has length / 2 + 1 elements there. Generated code holds it as a table of i64.
struct FftJob {
  FftKind kind;
  int64_t is_double;
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t threads = 1;
  int64_t vector_bytes = 16;  // Or 32.
};

}  // namespace tangram::runtime

#endif  // RUNTIME_FFT_JOB_H_
