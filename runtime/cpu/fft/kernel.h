#ifndef RUNTIME_CPU_FFT_KERNEL_H_
#define RUNTIME_CPU_FFT_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "runtime/cpu/fft/fft.h"
#include "runtime/cpu/fft/plan.h"
#include "runtime/cpu/fft/split_line.h"
#include "runtime/cpu/fft/sweep.h"
#include "runtime/cpu/fft/vectors.h"
#include "runtime/cpu/fft/whole_lines.h"

TANGRAM_FFT_BEGIN

template <typename T, int kBytes>
void run_job(const FftJob& job, const void* const* operands, void* const* results, void* scratch) {
  using V = Vector<T, kBytes>;
  const bool reads_real = job.kind == FftKind::kRealToComplex;
  const bool writes_real = job.kind == FftKind::kComplexToReal;
  const Plan& plan = *static_cast<const Plan*>(operands[reads_real ? 1 : 2]);
  const int64_t bins = job.length / 2 + 1;
  Lines<const T> from{{static_cast<const T*>(operands[0]),
                       reads_real ? nullptr : static_cast<const T*>(operands[1])},
                      writes_real ? bins : job.length,
                      job.inner};
  Lines<T> to{{static_cast<T*>(results[0]), writes_real ? nullptr : static_cast<T*>(results[1])},
              reads_real ? bins : job.length,
              job.inner};
  if (job.kind == FftKind::kBackward) {
    std::swap(from.parts[0], from.parts[1]);
    std::swap(to.parts[0], to.parts[1]);
  }
  auto* const bytes = static_cast<std::byte*>(scratch);
  if (!plan.is_split) return WholeLines<V>(plan, job.kind).run(from, to, bytes);
  in_parallel(job.outer * job.inner, plan.threads_across, [&](int64_t line, int64_t worker) {
    SplitLine<V>(plan, job.kind, bytes + worker * plan.share_bytes()).run(from, to, line);
  });
}

TANGRAM_FFT_END

#endif  // RUNTIME_CPU_FFT_KERNEL_H_
