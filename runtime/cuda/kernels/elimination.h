// The factorizations that take a fixed number of steps. All threads of a block work on one matrix,
// and leave it as LAPACK would.

#ifndef RUNTIME_CUDA_KERNELS_ELIMINATION_H_
#define RUNTIME_CUDA_KERNELS_ELIMINATION_H_

#include "runtime/cuda/kernels/numbers.h"

namespace tangram::device {

// Returns whether `a` is positive definite.
template <typename T>
bool cholesky(Matrix<T> a) {
  for (int j = 0; j < a.rows; ++j) {
    const Real<T> pivot = real(a(j, j));
    barrier();
    if (!(pivot > 0)) return false;
    const Real<T> root = sqrt(pivot);
    together(a.rows - j, [&](int i) { a(j + i, j) = i == 0 ? T(root) : a(j + i, j) / root; });
    const int next = j + 1;
    together(a.rows - next, a.rows - next, [&](int i, int k) {
      T& x = a(next + i, next + k);
      if (i >= k) x = x - a(next + i, j) * conj(a(next + k, j));
    });
  }
  return true;
}

template <typename T>
void triangular_solve(Matrix<T> a, Matrix<T> b, bool is_lower, bool is_unit) {
  const auto row = [&](int step) { return is_lower ? step : a.rows - 1 - step; };
  for (int step = 0; step < a.rows; ++step) {
    const int i = row(step);
    if (!is_unit) together(b.columns, [&](int column) { b(i, column) = b(i, column) / a(i, i); });
    together(a.rows - 1 - step, b.columns, [&](int later, int column) {
      const int k = row(step + 1 + later);
      b(k, column) = b(k, column) - a(k, i) * b(i, column);
    });
  }
}

template <typename T>
void lu(Matrix<T> a, int* pivots) {
  for (int j = 0; j < lesser(a.rows, a.columns); ++j) {
    int best = j;
    Real<T> largest = size_of(a(j, j));
#pragma unroll 4
    for (int i = j + 1; i < a.rows; ++i) {
      const Real<T> size = size_of(a(i, j));
      best = size > largest ? i : best;
      largest = size > largest ? size : largest;
    }
    const T pivot = a(best, j);
    barrier();
    if (thread_number() == 0) pivots[j] = best + 1;
    together(a.columns, [&](int column) { swap(a(j, column), a(best, column)); });
    if (pivot == T(0)) continue;
    const int next = j + 1;
    together(a.rows - next, [&](int i) { a(next + i, j) = a(next + i, j) / pivot; });
    together(a.rows - next, a.columns - next, [&](int i, int k) {
      a(next + i, next + k) = a(next + i, next + k) - a(next + i, j) * a(j, next + k);
    });
  }
}

// Takes weight · v · vᴴ · x from a column x of `target`. v is 1 in row j, and has column j of `a`
// below that.
template <typename T>
void reflect(Matrix<T> a, int j, T weight, Matrix<T> target, int column) {
  Total<T> along{target(j, column)};
  for (int i = j + 1; i < a.rows; ++i) along.add(conj(a(i, j)) * target(i, column));
  const T share = along.sum * weight;
  target(j, column) = target(j, column) - share;
  for (int i = j + 1; i < a.rows; ++i) target(i, column) = target(i, column) - a(i, j) * share;
}

// Leaves R in the upper triangle of `a`.
template <typename T>
void qr(Matrix<T> a, Matrix<T> q, T* weights) {
  for (int j = 0; j < q.columns; ++j) {
    // Among subnormal numbers, the reflection would not keep lengths.
    const Real<T> scale = Matrix<T>{&a(j, j), a.rows - j, 1}.normalize();
    const T head = a(j, j);
    const Real<T> tail = a.length(j, j + 1);
    const bool is_done = tail == 0 && imag(head) == 0;
    const Real<T> diagonal = -__builtin_elementwise_copysign(hypot(abs(head), tail), real(head));
    const T weight = is_done ? T(0) : (T(diagonal) - head) / diagonal;
    barrier();
    together(1, [&](int) {
      weights[j] = weight;
      a(j, j) = (is_done ? head : T(diagonal)) * scale;
    });
    if (is_done) continue;
    const int next = j + 1;
    together(a.rows - next, [&](int i) { a(next + i, j) = a(next + i, j) / (head - T(diagonal)); });
    together(a.columns - next, [&](int k) { reflect(a, j, conj(weight), a, next + k); });
  }
  q.set_to_identity();
  together(q.columns, [&](int column) {
    for (int j = column; j >= 0; --j) reflect(a, j, weights[j], q, column);
  });
}

}  // namespace tangram::device

#endif  // RUNTIME_CUDA_KERNELS_ELIMINATION_H_
