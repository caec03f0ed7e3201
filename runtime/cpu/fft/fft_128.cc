#include "runtime/cpu/fft/fft.h"
#include "runtime/cpu/fft/kernel.h"

namespace tangram::runtime {

void tangram_fft_f32_128(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch) {
  fft::run_job<float, 16>(*job, operands, results, scratch);
}

void tangram_fft_f64_128(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch) {
  fft::run_job<double, 16>(*job, operands, results, scratch);
}

}  // namespace tangram::runtime
