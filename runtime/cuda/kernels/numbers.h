// Real and complex numbers under the same words, and matrices of them.

#ifndef RUNTIME_CUDA_KERNELS_NUMBERS_H_
#define RUNTIME_CUDA_KERNELS_NUMBERS_H_

#include "runtime/cuda/kernels/block.h"

namespace tangram::device {

template <typename R>
concept Floating = __is_floating_point(R);

template <Floating R>
inline constexpr R kEpsilon = sizeof(R) == 4 ? __FLT_EPSILON__ : __DBL_EPSILON__;

template <Floating R>
R real(R x) {
  return x;
}
template <Floating R>
R imag(R) {
  return 0;
}
template <Floating R>
R conj(R x) {
  return x;
}
template <Floating R>
R abs(R x) {
  return __builtin_elementwise_abs(x);
}
template <Floating R>
R sqrt(R x) {
  return __builtin_elementwise_sqrt(x);
}

template <Floating R>
R hypot(R a, R b) {
  const R large = greater(abs(a), abs(b));
  const R ratio = large == 0 ? 0 : lesser(abs(a), abs(b)) / large;
  return large * sqrt(1 + ratio * ratio);
}

template <Floating R>
struct Complex {
  Complex(R re = 0, R im = 0) : re(re), im(im) {}

  friend R real(Complex z) { return z.re; }
  friend R imag(Complex z) { return z.im; }
  friend Complex conj(Complex z) { return {z.re, -z.im}; }
  friend R abs(Complex z) { return hypot(z.re, z.im); }
  // Either root.
  friend Complex sqrt(Complex z) {
    const R large = sqrt((abs(z) + abs(z.re)) / 2);
    const R small = large == 0 ? 0 : z.im / (2 * large);
    return z.re >= 0 ? Complex(large, small) : Complex(small, large);
  }

  friend Complex operator-(Complex z) { return {-z.re, -z.im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend Complex operator/(Complex a, Complex b) {
    const R size = abs(b);
    return a * conj(b / size) / size;
  }
  bool operator==(const Complex&) const = default;

  R re;
  R im;
};

template <typename T>
using Real = decltype(real(T()));
template <typename T>
inline constexpr bool kIsComplex = !Floating<T>;

template <typename T>
bool is_finite(T x) {
  return __builtin_isfinite(real(x)) && __builtin_isfinite(imag(x));
}
// Within a factor of √2 of the magnitude, and cheaper.
template <typename T>
Real<T> size_of(T x) {
  return abs(real(x)) + abs(imag(x));
}

// Of length 1, even where `x` is subnormal.
template <typename T>
T phase_of(T x) {
  if (x == T(0)) return 1;
  x = x / size_of(x);
  return x / abs(x);
}

// Kahan's sum, whose error does not grow with the number of terms.
template <typename T>
struct Total {
  void add(T term) {
    term = term - excess;
    const T next = sum + term;
    excess = (next - sum) - term;
    sum = next;
  }

  T sum = 0;
  T excess = 0;
};

template <typename T>
Real<T> length_of(const T* first, int count, int step) {
  Real<T> most = 0;
  for (int i = 0; i < count * step; i += step) most = greater(most, size_of(first[i]));
  if (most == 0) return 0;
  Total<Real<T>> squares;
  for (int i = 0; i < count * step; i += step) {
    const T x = first[i] / most;
    squares.add(real(x * conj(x)));
  }
  return most * sqrt(squares.sum);
}

// Column-major, and dense.
template <typename T>
struct Matrix {
  T& operator()(int row, int column) const { return first[row + column * rows]; }

  Real<T> largest() const {
    Real<T> most = 0;
    for (int i = 0; i < rows * columns; ++i) most = greater(most, abs(first[i]));
    return most;
  }

  // Of a column, from `first_row` down. It neither overflows nor underflows on the way.
  Real<T> length(int column, int first_row = 0) const {
    return length_of(&(*this)(first_row, column), rows - first_row, 1);
  }
  Real<T> length_of_row(int row) const { return length_of(&(*this)(row, 0), columns, rows); }

  // By the whole block. Returns what it has divided by.
  Real<T> normalize() const {
    const Real<T> most = largest();
    const Real<T> scale = most == 0 ? 1 : most;
    barrier();
    together(rows * columns, [&](int i) { first[i] = first[i] / scale; });
    return scale;
  }

  // By the whole block.
  void set_to_identity() const {
    together(rows, columns, [&](int i, int j) { (*this)(i, j) = T(i == j ? 1 : 0); });
  }

  T* first;
  int rows;
  int columns;
};

}  // namespace tangram::device

#endif  // RUNTIME_CUDA_KERNELS_NUMBERS_H_
