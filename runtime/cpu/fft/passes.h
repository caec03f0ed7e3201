#ifndef RUNTIME_CPU_FFT_PASSES_H_
#define RUNTIME_CPU_FFT_PASSES_H_

#include <array>
#include <cstdint>
#include <numbers>

#include "runtime/cpu/fft/plan.h"
#include "runtime/cpu/fft/vectors.h"

// The forward transform of a buffer, in place, by decimation in time. Lanes never meet.
TANGRAM_FFT_BEGIN

// Passes run one after another over a part of a buffer that fits in the first-level cache.
inline constexpr int64_t kCachedBytes = 16 << 10;
// In place of a radix: an odd one that is known only when running.
inline constexpr int kAnyOdd = 0;

template <typename V, bool kHasTwiddles>
struct Butterfly {
  using T = Scalar<V>;
  using Z = Complex<V>;

  Z* slots;
  int64_t stride;
  const T* twiddles;

  [[gnu::always_inline]] Z input(int64_t q) const {
    if (!kHasTwiddles || q == 0) return slots[q * stride];
    return slots[q * stride] * Z::of_pair(twiddles + 2 * (q - 1));
  }

  // The transform of four inputs that are `step` apart.
  [[gnu::always_inline]] std::array<Z, 4> four(int64_t first, int64_t step) const {
    const Z a = input(first);
    const Z c = input(first + 2 * step);
    const Z even_sum = a + c;
    const Z even_difference = a - c;
    const Z b = input(first + step);
    const Z d = input(first + 3 * step);
    const Z odd_sum = b + d;
    const Z odd_difference = (b - d).times_minus_i();
    return {even_sum + odd_sum, even_difference + odd_difference, even_sum - odd_sum,
            even_difference - odd_difference};
  }

  [[gnu::always_inline]] void join(int64_t low, int64_t high, const Z& a, const Z& b) const {
    slots[low * stride] = a + b;
    slots[high * stride] = a - b;
  }

  [[gnu::always_inline]] void eight() const {
    constexpr T kSine = std::numbers::sqrt2_v<T> / 2;
    const std::array<Z, 4> odd = four(1, 2);
    const Z first = (odd[1] + odd[1].times_minus_i()) * kSine;
    const Z third = (odd[3].times_minus_i() - odd[3]) * kSine;
    const std::array<Z, 4> even = four(0, 2);
    join(0, 4, even[0], odd[0]);
    join(1, 5, even[1], first);
    join(2, 6, even[2], odd[2].times_minus_i());
    join(3, 7, even[3], third);
  }

  // Inputs q and radix - q meet the same cosines and opposite sines, and so do outputs.
  template <int kRadix>
  [[gnu::always_inline]] void odd(int64_t radix, const T* roots) const {
    constexpr int kMostPairs = (kRadix == kAnyOdd ? kLargestRadix : kRadix) / 2;
    std::array<Z, kMostPairs> sums;
    std::array<Z, kMostPairs> differences;
    const int64_t pairs = radix / 2;
    const Z first = input(0);
    Z total = first;
#pragma unroll kRadix == kAnyOdd ? 1 : kMostPairs
    for (int64_t q = 0; q < pairs; ++q) {
      const Z a = input(q + 1);
      const Z b = input(radix - q - 1);
      sums[q] = a + b;
      differences[q] = a - b;
      total = total + sums[q];
    }
    slots[0] = total;
#pragma unroll kRadix == kAnyOdd ? 1 : kMostPairs
    for (int64_t k = 1; k <= pairs; ++k) {
      Z w = Z::of_pair(roots + 2 * k);
      Z cosines{first.re + w.re * sums[0].re, first.im + w.re * sums[0].im};
      Z sines{w.im * differences[0].re, w.im * differences[0].im};
      for (int64_t q = 1, power = k; q < pairs; ++q) {
        power += power + k < radix ? k : k - radix;
        w = Z::of_pair(roots + 2 * power);
        cosines = {cosines.re + w.re * sums[q].re, cosines.im + w.re * sums[q].im};
        sines = {sines.re + w.im * differences[q].re, sines.im + w.im * differences[q].im};
      }
      join(radix - k, k, cosines, sines.times_minus_i());
    }
  }

  template <int kRadix>
  [[gnu::always_inline]] void apply(int64_t radix, const T* roots) const {
    if constexpr (kRadix == 2) {
      join(0, 1, input(0), input(1));
    } else if constexpr (kRadix == 4) {
      const std::array<Z, 4> outputs = four(0, 1);
      for (int64_t k = 0; k < 4; ++k) slots[k * stride] = outputs[k];
    } else if constexpr (kRadix == 8) {
      eight();
    } else {
      odd<kRadix>(radix, roots);
    }
  }
};

template <int kRadix, typename V>
[[gnu::noinline]] void run_pass_of(const Plan& plan, const Pass& pass, Complex<V>* slots,
                                   int64_t count) {
  const int64_t radix = kRadix == kAnyOdd ? pass.radix : kRadix;
  const int64_t span = pass.span;
  const int64_t stride = pass.stride;
  const auto* const roots = plan.at<Scalar<V>>(pass.roots);
  const auto* const all_twiddles = plan.at<Scalar<V>>(pass.twiddles);
  for (const Complex<V>* const end = slots + count; slots < end; slots += radix * stride) {
    Butterfly<V, false>{slots, stride, nullptr}.template apply<kRadix>(radix, roots);
    const auto* twiddles = all_twiddles;
    for (int64_t k = 1; k < span; ++k, twiddles += 2 * (radix - 1))
      Butterfly<V, true>{slots + k, stride, twiddles}.template apply<kRadix>(radix, roots);
  }
}

template <typename V>
void run_pass(const Plan& plan, const Pass& pass, Complex<V>* slots, int64_t count) {
  switch (pass.radix) {
    case 1: return;
    case 2: return run_pass_of<2>(plan, pass, slots, count);
    case 3: return run_pass_of<3>(plan, pass, slots, count);
    case 4: return run_pass_of<4>(plan, pass, slots, count);
    case 5: return run_pass_of<5>(plan, pass, slots, count);
    case 7: return run_pass_of<7>(plan, pass, slots, count);
    case 8: return run_pass_of<8>(plan, pass, slots, count);
    default: return run_pass_of<kAnyOdd>(plan, pass, slots, count);
  }
}

template <typename V>
void run_passes(const Plan& plan, const Pass* first, const Pass* last, Complex<V>* slots) {
  const int64_t count = last->radix * last->span;
  if (last->stride != last->span || count * int64_t{sizeof *slots} > kCachedBytes) {
    for (int64_t q = 0; q < last->radix; ++q)
      run_passes(plan, first, last - 1, slots + q * last->stride);
    first = last;
  }
  for (; first <= last; ++first) run_pass(plan, *first, slots, count);
}

template <typename V>
void clear_imaginary_parts(const Sweep& sweep, V* buffer) {
  for (int64_t slot = 0, slots = sweep.slots; slot < slots; ++slot) buffer[2 * slot + 1] = V{};
}

template <typename V>
void transform_buffer(const Plan& plan, const Sweep& sweep, V* buffer) {
  const auto* const passes = plan.at<Pass>(sweep.passes);
  run_passes(plan, passes, passes + sweep.pass_count - 1, reinterpret_cast<Complex<V>*>(buffer));
}

TANGRAM_FFT_END

#endif  // RUNTIME_CPU_FFT_PASSES_H_
