#ifndef RUNTIME_CPU_FFT_WHOLE_LINES_H_
#define RUNTIME_CPU_FFT_WHOLE_LINES_H_

#include <cstddef>
#include <cstdint>

#include "runtime/cpu/fft/fft.h"
#include "runtime/cpu/fft/passes.h"
#include "runtime/cpu/fft/plan.h"
#include "runtime/cpu/fft/sweep.h"
#include "runtime/cpu/fft/vectors.h"

TANGRAM_FFT_BEGIN

// Transforms a job's lines with one in each lane.
template <typename V>
class WholeLines {
  using T = Scalar<V>;
  using Z = Complex<V>;

 public:
  WholeLines(const Plan& plan, FftKind kind)
      : plan_(plan),
        sweep_(plan.sweeps[0]),
        kind_(kind),
        entries_(plan.at<uint32_t>(sweep_.entries)),
        exits_(plan.at<uint32_t>(sweep_.exits)) {}

  void run(Lines<const T> from, Lines<T> to, std::byte* scratch) const {
    from.places = entries_;
    to.places = exits_;
    if (plan_.is_halved)
      (kind_ == FftKind::kRealToComplex ? from.places : to.places) =
          plan_.at<uint32_t>(plan_.samples);
    run_sweep<V>(plan_, sweep_, from, to, scratch, plan_.threads_across,
                 [&](V* buffer, int64_t, V* spare) {
                   if (kind_ == FftKind::kRealToComplex) return from_real(buffer, spare);
                   if (kind_ == FftKind::kComplexToReal) return to_real(buffer, spare);
                   transform(buffer, spare);
                 });
  }

 private:
  Z& input(V* buffer, int64_t j) const { return *reinterpret_cast<Z*>(buffer + entries_[j]); }
  Z& output(V* buffer, int64_t k) const { return *reinterpret_cast<Z*>(buffer + exits_[k]); }
  Z fold_factor(int64_t k) const {
    return Z::of_element(plan_, plan_.real_roots.coarse, k).times_minus_i();
  }

  [[gnu::noinline]] void transform(V* buffer, V* spare) const {
    if (!plan_.has_chirp()) return transform_buffer(plan_, sweep_, buffer);
    const int64_t n = plan_.length;
    const auto chirp = [&](int64_t j) { return Z::of_element(plan_, plan_.chirp, j); };
    for (int64_t j = 0; j < n; ++j) input(buffer, j) = input(buffer, j) * chirp(j);
    for (int64_t j = n; j < plan_.padded; ++j) input(buffer, j) = {};
    transform_buffer(plan_, sweep_, buffer);
    for (int64_t k = 0; k < plan_.padded; ++k) {
      const Z product = output(buffer, k) * Z::of_element(plan_, plan_.chirp_spectrum, k);
      input(spare, k) = product.exchanged();
    }
    transform_buffer(plan_, sweep_, spare);
    for (int64_t k = 0; k < n; ++k) output(buffer, k) = output(spare, k).exchanged() * chirp(k);
  }

  void from_real(V* buffer, V* spare) const {
    const int64_t n = plan_.length;
    if (!plan_.is_halved) clear_imaginary_parts(sweep_, buffer);
    transform(buffer, spare);
    if (plan_.is_halved) {
      output(buffer, n) = output(buffer, 0);
      for (int64_t k = 0; 2 * k <= n; ++k) {
        const auto bins = fold_bins(output(buffer, k), output(buffer, n - k), fold_factor(k));
        output(buffer, k) = bins[0] * T(0.5);
        output(buffer, n - k) = bins[1] * T(0.5);
      }
      output(buffer, n).im = V{};
    }
    output(buffer, 0).im = V{};
  }

  void to_real(V* buffer, V* spare) const {
    const int64_t n = plan_.length;
    input(buffer, 0).im = V{};
    if (plan_.is_halved) {
      input(buffer, n).im = V{};
      for (int64_t k = 0; 2 * k <= n; ++k) {
        const auto bins =
            fold_bins(input(buffer, k), input(buffer, n - k), fold_factor(k).conjugate());
        input(buffer, k) = bins[0].exchanged();
        input(buffer, n - k) = bins[1].exchanged();
      }
    } else {
      // The forward transform of the conjugate is the same real line.
      for (int64_t k = 1; 2 * k < n; ++k) {
        input(buffer, n - k) = input(buffer, k);
        input(buffer, k) = input(buffer, k).conjugate();
      }
    }
    transform(buffer, spare);
  }

  const Plan& plan_;
  const Sweep& sweep_;
  FftKind kind_;
  const uint32_t* entries_;
  const uint32_t* exits_;
};

TANGRAM_FFT_END

#endif  // RUNTIME_CPU_FFT_WHOLE_LINES_H_
