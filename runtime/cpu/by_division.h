// OpenBLAS multiplies by a pivot's reciprocal, which overflows or loses digits at the ends of the
// range. These plain loops divide instead.

#ifndef RUNTIME_CPU_BY_DIVISION_H_
#define RUNTIME_CPU_BY_DIVISION_H_

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace tangram::runtime::by_division {

// As LAPACK measures a pivot.
template <typename T>
auto size_of(T x) {
  return std::abs(std::real(x)) + std::abs(std::imag(x));
}

template <typename T>
bool is_needed_for(T pivot) {
  const auto size = size_of(pivot);
  const auto least = 4 * std::numeric_limits<decltype(size_of(pivot))>::min();
  return size != 0 && (size < least || size > 1 / least);
}

// The operators of std::complex would call libgcc.
template <typename T>
T times(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a * b;
  } else {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
}

// A complex number as 2^exponent times one whose larger part is about 1.
struct Scaled {
  explicit Scaled(std::complex<double> z) {
    std::frexp(std::max(std::abs(z.real()), std::abs(z.imag())), &exponent);
    re = std::ldexp(z.real(), -exponent);
    im = std::ldexp(z.imag(), -exponent);
  }

  int exponent = 0;
  double re;
  double im;
};

template <typename T>
T over(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a / b;
  } else {
    // So no square leaves the range. A long double would do, but on Arm it calls libgcc.
    const Scaled x(a);
    const Scaled y(b);
    const auto part = [&](double product) {
      return std::ldexp(product / (y.re * y.re + y.im * y.im), x.exponent - y.exponent);
    };
    return T(part(x.re * y.re + x.im * y.im), part(x.im * y.re - x.re * y.im));
  }
}

template <typename T>
struct Strided {
  T& operator()(int64_t i, int64_t j) const { return first[i * row_step + j * column_step]; }

  T* first;
  int64_t row_step;
  int64_t column_step;
};

template <typename T>
bool is_needed_for_solve(const T* a, int64_t rows) {
  for (int64_t i = 0; i < rows; ++i) {
    if (is_needed_for(a[i * (rows + 1)])) return true;
  }
  return false;
}

// b ← a⁻¹·b, for one triangle of `a`, with its diagonal.
template <typename T>
void solve(Strided<const T> a, bool is_lower, Strided<T> b, int64_t rows, int64_t columns) {
  const auto row = [&](int64_t step) { return is_lower ? step : rows - 1 - step; };
  for (int64_t step = 0; step < rows; ++step) {
    const int64_t i = row(step);
    for (int64_t k = 0; k < step; ++k) {
      for (int64_t j = 0; j < columns; ++j) b(i, j) -= times(a(i, row(k)), b(row(k), j));
    }
    for (int64_t j = 0; j < columns; ++j) b(i, j) = over(b(i, j), a(i, i));
  }
}

// Given what getrf has made of a matrix. It may have passed over a subnormal pivot, for a zero.
template <typename T>
bool is_needed_for_lu(Strided<T> factors, int64_t rows, int64_t pivots) {
  for (int64_t j = 0; j < pivots; ++j) {
    if (is_needed_for(factors(j, j))) return true;
    for (int64_t i = j + 1; i < rows && factors(j, j) == T(0); ++i) {
      if (factors(i, j) != T(0)) return true;
    }
  }
  return false;
}

// As getrf, whose pivots count from 1.
template <typename T, typename Index>
void lu(Strided<T> a, int64_t rows, int64_t columns, Index* pivots) {
  for (int64_t k = 0; k < rows && k < columns; ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < rows; ++i) best = size_of(a(i, k)) > size_of(a(best, k)) ? i : best;
    pivots[k] = static_cast<Index>(best + 1);
    for (int64_t j = 0; j < columns; ++j) std::swap(a(k, j), a(best, j));
    if (a(k, k) == T(0)) continue;
    for (int64_t i = k + 1; i < rows; ++i) a(i, k) = over(a(i, k), a(k, k));
    for (int64_t j = k + 1; j < columns; ++j) {
      for (int64_t i = k + 1; i < rows; ++i) a(i, j) -= times(a(i, k), a(k, j));
    }
  }
}

}  // namespace tangram::runtime::by_division

#endif  // RUNTIME_CPU_BY_DIVISION_H_
