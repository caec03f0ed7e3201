// Fourier transforms, by cuFFT.

#ifndef RUNTIME_CUDA_FFT_H_
#define RUNTIME_CUDA_FFT_H_

#include "runtime/cuda/api.h"
#include "runtime/fft_job.h"

namespace tangram::runtime::cuda {

class Plans;

// Room for a copy of the input and of the output, each aligned for complex numbers.
struct FftScratch {
  constexpr explicit FftScratch(const FftJob& job) {
    const int64_t real = job.outer * (int64_t{4} << job.is_double);
    const int64_t whole = job.length * real;
    const int64_t half = (job.length / 2 + 1) * 2 * real;
    const bool is_complex = job.kind == FftKind::kForward || job.kind == FftKind::kBackward;
    const int64_t real_input = job.kind == FftKind::kRealToComplex ? whole : half;
    input_bytes = is_complex ? 2 * whole : real_input;
    output_bytes = is_complex ? 2 * whole : whole + half - input_bytes;
    output_offset = (input_bytes + 255) / 256 * 256;
  }
  constexpr int64_t bytes() const { return output_offset + output_bytes; }

  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
  int64_t output_offset = 0;
};

// `job.inner` is 1, and complex elements are interleaved. The caller has the Device.
void transform(const FftJob& job, Plans& plans, Pointer input, Pointer output, Pointer scratch);
void prepare(const FftJob& job, Plans& plans);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_FFT_H_
