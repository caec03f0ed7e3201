#ifndef RUNTIME_CPU_FFT_VECTORS_H_
#define RUNTIME_CPU_FFT_VECTORS_H_

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "runtime/cpu/fft/plan.h"

// The kernel is compiled once for each width. Each of its headers puts these around its own code,
// after its includes, so that no function with AVX2's instructions has a name that a linker sees.
// clang-format off
#ifdef TANGRAM_FFT_AVX2
#define TANGRAM_FFT_BEGIN namespace tangram::runtime::fft { namespace { \
  _Pragma("clang attribute push(__attribute__((target(\"avx2,fma\"))), apply_to = function)")
#define TANGRAM_FFT_END _Pragma("clang attribute pop") } }
#else
#define TANGRAM_FFT_BEGIN namespace tangram::runtime::fft { namespace {
#define TANGRAM_FFT_END } }
#endif
// clang-format on

TANGRAM_FFT_BEGIN

template <typename T, int kBytes>
using Vector [[gnu::vector_size(kBytes)]] = T;
template <typename V>
using Scalar = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
template <typename V>
constexpr int64_t kLanes = sizeof(V) / sizeof(Scalar<V>);

// Lane i is lane `kSource(i)` of the two vectors, end to end.
template <typename V, auto kSource, typename U>
V shuffle(U a, U b) {
  return [&]<int... kI>(std::integer_sequence<int, kI...>) {
    return __builtin_shufflevector(a, b, kSource(kI)...);
  }(std::make_integer_sequence<int, kLanes<V>>());
}

template <typename V>
[[gnu::always_inline]] inline V generate(auto lane) {
  V v;
#pragma unroll
  for (int64_t i = 0; i < kLanes<V>; ++i) v[i] = lane(i);
  return v;
}

template <typename V>
V broadcast(Scalar<V> x) {
  return generate<V>([&](int64_t) { return x; });
}

template <typename V>
V load(const Scalar<V>* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <typename V>
void store(V v, Scalar<V>* to) {
  __builtin_memcpy(to, &v, sizeof v);
}

template <typename V>
struct Complex {
  V re;
  V im;

  // Each lane gets the same number.
  static Complex of_pair(const Scalar<V>* pair) {
    return {broadcast<V>(pair[0]), broadcast<V>(pair[1])};
  }
  static Complex of_element(const Plan& plan, ComplexTable table, int64_t i) {
    return {broadcast<V>(plan.at<Scalar<V>>(table.re)[i]),
            broadcast<V>(plan.at<Scalar<V>>(table.im)[i])};
  }
  // The lanes get successive numbers.
  static Complex of_elements(const Plan& plan, ComplexTable table, int64_t i) {
    return {load<V>(plan.at<Scalar<V>>(table.re) + i), load<V>(plan.at<Scalar<V>>(table.im) + i)};
  }

  Complex operator+(const Complex& z) const { return {re + z.re, im + z.im}; }
  Complex operator-(const Complex& z) const { return {re - z.re, im - z.im}; }
  Complex operator*(Scalar<V> x) const { return {re * x, im * x}; }
  Complex operator*(const Complex& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  Complex times_one_plus(const Complex& z) const { return *this + *this * z; }
  Complex times_minus_i() const { return {im, -re}; }
  Complex conjugate() const { return {re, -im}; }
  // A forward transform between two of these is a backward one.
  Complex exchanged() const { return {im, re}; }
};

// Between bins k and m - k of a real line of length 2m, and those of the m complex numbers that are
// its even and odd elements. Forward it takes t = -i w(2m)^k and gives twice the real line's bins;
// backward it takes the conjugate of that.
template <typename V>
[[gnu::always_inline]] inline std::array<Complex<V>, 2> fold_bins(const Complex<V>& bin,
                                                                  const Complex<V>& mirror,
                                                                  const Complex<V>& t) {
  const Complex<V> even = bin + mirror.conjugate();
  const Complex<V> odd = (bin - mirror.conjugate()) * t;
  return {even + odd, (even - odd).conjugate()};
}

TANGRAM_FFT_END

#endif  // RUNTIME_CPU_FFT_VECTORS_H_
