#ifdef __x86_64__
#define TANGRAM_FFT_AVX2

#include "runtime/cpu/fft/fft.h"
#include "runtime/cpu/fft/kernel.h"

namespace tangram::runtime {

void tangram_fft_f32_256(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch) {
  fft::run_job<float, 32>(*job, operands, results, scratch);
}

void tangram_fft_f64_256(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch) {
  fft::run_job<double, 32>(*job, operands, results, scratch);
}

}  // namespace tangram::runtime
#endif
