#ifndef RUNTIME_CPU_FFT_FFT_H_
#define RUNTIME_CPU_FFT_FFT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/fft_job.h"

namespace tangram::runtime {

// For the compiler. Both depend on every field of the job, and are to be aligned to 64 bytes.
std::vector<std::byte> fft_tables(const FftJob& job);  // Position-independent.
int64_t fft_scratch_bytes(const FftJob& job);          // For all threads.

// For generated code: one for each type and width, so that a library takes only what it calls.
// A complex tensor is two real ones, real parts first, and the tables are the last operand. No
// result may overlap an operand. The 256-bit ones need AVX2 and FMA.
extern "C" {
void tangram_fft_f32_128(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch);
void tangram_fft_f64_128(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch);
void tangram_fft_f32_256(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch);
void tangram_fft_f64_256(const FftJob* job, const void* const* operands, void* const* results,
                         void* scratch);
}

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_FFT_FFT_H_
