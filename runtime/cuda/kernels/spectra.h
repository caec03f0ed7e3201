// The factorizations that iterate, by plane rotations. All threads of a block work on one matrix.
// Each returns whether it has converged.

#ifndef RUNTIME_CUDA_KERNELS_SPECTRA_H_
#define RUNTIME_CUDA_KERNELS_SPECTRA_H_

#include "runtime/cuda/kernels/elimination.h"

namespace tangram::device {

inline constexpr int kMostSweeps = 60;

template <typename T>
struct Rotation {
  // That of two columns which makes the Hermitian [[a, b], [conj(b), d]] diagonal. b is not 0.
  static Rotation diagonalizing(Real<T> a, T b, Real<T> d) {
    const Real<T> cotangent = (d - a) / (2 * abs(b));
    const Real<T> tangent =
        (cotangent < 0 ? -1 : 1) / (abs(cotangent) + hypot(Real<T>(1), cotangent));
    const Real<T> cosine = 1 / sqrt(1 + tangent * tangent);
    return {cosine, b / abs(b) * (tangent * cosine)};
  }

  // That of two rows which turns (f, g) into (r, 0).
  static Rotation clearing(T f, T g) {
    const Real<T> size = greater(size_of(f), size_of(g));
    if (size == 0) return {1, T(0)};
    f = f / size;
    g = g / size;
    const Real<T> length = hypot(abs(f), abs(g));
    return {abs(f) / length, -phase_of(f) * conj(g) / length};
  }

  // Elements of two columns: times the rotation.
  void turn(T& x, T& y) const {
    const T first = x;
    x = first * cosine - conj(sine) * y;
    y = sine * first + y * cosine;
  }
  // Elements of two rows: its adjoint times those.
  void turn_back(T& x, T& y) const { Rotation{cosine, conj(sine)}.turn(x, y); }

  Real<T> cosine;
  T sine;
};

// A round-robin tournament: in each round, the pairs of columns are all apart.
struct Pairing {
  int rounds() const { return (size - 1) | 1; }
  int pairs() const { return size / 2; }
  // With an odd number of columns, one rests.
  int first(int pair) const { return (round + pair + size % 2) % rounds(); }
  int second(int pair) const {
    return pair == 0 && size % 2 == 0 ? size - 1 : (round + rounds() - pair - size % 2) % rounds();
  }

  int size;
  int round = 0;
};

// Calls `play(pairing)` for round after round, until a whole sweep has not set `has_rotated`.
template <typename Play>
bool sweep(int size, int* has_rotated, Play play) {
  for (int count = 0; count < kMostSweeps; ++count) {
    together(1, [&](int) { *has_rotated = 0; });
    for (Pairing pairing{size}; size > 1 && pairing.round < pairing.rounds(); ++pairing.round)
      play(pairing);
    const bool is_done = *has_rotated == 0;
    barrier();
    if (is_done) return true;
  }
  return false;
}

// Where `key(j)` stands among those of `count` columns, in ascending order.
template <typename Key>
int rank_of(int j, int count, Key key) {
  int rank = 0;
  for (int i = 0; i < count; ++i) rank += key(i) < key(j) || (key(i) == key(j) && i < j) ? 1 : 0;
  return rank;
}

// Leaves the eigenvectors in `a`. `spare` has an element for each row.
template <typename T>
bool eigh(Matrix<T> a, Real<T>* values, Matrix<T> v, T* spare, int* has_rotated) {
  using R = Real<T>;
  const int n = a.rows;
  const R scale = a.normalize();
  v.set_to_identity();
  const bool has_converged = sweep(n, has_rotated, [&](Pairing pairing) {
    together(pairing.pairs(), [&](int pair) {
      const int p = pairing.first(pair);
      const int q = pairing.second(pair);
      Rotation<T> rotation{1, T(0)};
      if (abs(a(p, q)) > kEpsilon<R> / n) {
        rotation = Rotation<T>::diagonalizing(real(a(p, p)), a(p, q), real(a(q, q)));
        *has_rotated = 1;
      }
      values[pair] = rotation.cosine;
      spare[pair] = rotation.sine;
    });
    together(n, pairing.pairs(), [&](int i, int pair) {
      const Rotation<T> rotation{values[pair], spare[pair]};
      rotation.turn(a(i, pairing.first(pair)), a(i, pairing.second(pair)));
      rotation.turn(v(i, pairing.first(pair)), v(i, pairing.second(pair)));
    });
    together(pairing.pairs(), n, [&](int pair, int j) {
      const int p = pairing.first(pair);
      const int q = pairing.second(pair);
      Rotation<T>{values[pair], spare[pair]}.turn_back(a(p, j), a(q, j));
      if (j == p || j == q) a(p + q - j, j) = T(0);
    });
  });
  together(n, [&](int j) { spare[j] = a(j, j); });
  together(n, [&](int j) {
    const int rank = rank_of(j, n, [&](int i) { return real(spare[i]); });
    values[rank] = real(spare[j]) * scale;
    for (int i = 0; i < n; ++i) a(i, rank) = v(i, j);
  });
  return has_converged;
}

// `a` is tall. Its columns are rotated until they are orthogonal.
template <typename T>
bool svd(Matrix<T> a, Matrix<T> u, Real<T>* values, Matrix<T> vh, Matrix<T> v, T* spare,
         int* has_rotated) {
  using R = Real<T>;
  constexpr R kNegligible = kEpsilon<R> * kEpsilon<R> * kEpsilon<R>;  // As a length's square.
  const int n = a.columns;
  const R scale = a.normalize();
  v.set_to_identity();
  const bool has_converged = sweep(n, has_rotated, [&](Pairing pairing) {
    together(pairing.pairs(), [&](int pair) {
      const int p = pairing.first(pair);
      const int q = pairing.second(pair);
      Total<R> first_squares;
      Total<R> second_squares;
      Total<T> products;
      for (int i = 0; i < a.rows; ++i) {
        first_squares.add(real(conj(a(i, p)) * a(i, p)));
        second_squares.add(real(conj(a(i, q)) * a(i, q)));
        products.add(conj(a(i, p)) * a(i, q));
      }
      const R pp = first_squares.sum;
      const R qq = second_squares.sum;
      const T pq = products.sum;
      if (lesser(pp, qq) < kNegligible ||
          abs(pq) <= kEpsilon<R> * sqrt(pp * lesser(a.rows, 64)) * sqrt(qq))
        return;
      *has_rotated = 1;
      const auto rotation = Rotation<T>::diagonalizing(pp, pq, qq);
      for (int i = 0; i < a.rows; ++i) rotation.turn(a(i, p), a(i, q));
      for (int i = 0; i < n; ++i) rotation.turn(v(i, p), v(i, q));
    });
  });
  together(n, [&](int j) { spare[j] = T(a.length(j)); });
  together(n, [&](int j) {
    const int rank = rank_of(j, n, [&](int i) { return -real(spare[i]); });
    values[rank] = real(spare[j]) * scale;
    for (int i = 0; i < a.rows; ++i) u(i, rank) = a(i, j);
    for (int i = 0; i < n; ++i) vh(rank, i) = conj(v(i, j));
  });
  // Dividing by the lengths would leave no vectors for those that are zero.
  together(a.rows, n, [&](int i, int j) { a(i, j) = u(i, j); });
  qr(a, u, spare);
  together(a.rows, n, [&](int i, int j) { u(i, j) = real(a(j, j)) < 0 ? -u(i, j) : u(i, j); });
  return has_converged;
}

// By one thread: multiplies each column by a power of two, and divides that row by it, until the
// two are about as long. The eigenvalues stay, but are no longer lost in the largest element's
// rounding.
template <typename C>
void balance(Matrix<C> a, C* factors) {
  using R = Real<C>;
  constexpr R kMost = 1 / (kEpsilon<R> * kEpsilon<R> * kEpsilon<R> * kEpsilon<R>);
  for (int j = 0; j < a.rows; ++j) factors[j] = 1;
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (int j = 0; j < a.rows; ++j) {
      const R column = a.length(j);
      const R row = a.length_of_row(j);
      if (column == 0 || row == 0) continue;
      R factor = 1;
      while (column * factor < row / factor / 2 && factors[j].re * factor < kMost) factor *= 2;
      while (column * factor > row / factor * 2 && factors[j].re * factor > 1 / kMost) factor /= 2;
      if (!(column * factor + row / factor < R(0.95) * (column + row))) continue;
      has_changed = true;
      factors[j] = factors[j] * factor;
      for (int i = 0; i < a.rows; ++i) {
        if (i == j) continue;
        a(i, j) = a(i, j) * factor;
        a(j, i) = a(j, i) / factor;
      }
    }
  }
}

// By one thread: makes `a` upper triangular, with shifted QR steps, and gathers the rotations in
// `z`.
template <typename C>
bool schur(Matrix<C> a, Matrix<C> z) {
  using R = Real<C>;
  const int n = a.rows;
  const auto rotate = [&](int p, C f, C g) {
    const auto rotation = Rotation<C>::clearing(f, g);
    for (int j = 0; j < n; ++j) rotation.turn_back(a(p, j), a(p + 1, j));
    for (int i = 0; i < n; ++i) {
      rotation.turn(a(i, p), a(i, p + 1));
      rotation.turn(z(i, p), z(i, p + 1));
    }
  };
  const auto clear = [&](int i, int j) {
    rotate(i - 1, a(i - 1, j), a(i, j));
    a(i, j) = 0;
  };
  for (int j = 0; j < n; ++j) {
    for (int i = n - 1; i > j + 1; --i) clear(i, j);
  }
  for (int last = n - 1, tries = 0; last > 0;) {
    int first = last;
    // Small beside its neighbours or, where those will not settle, beside the largest element.
    const auto is_negligible = [&](int i) {
      const R beside = tries > kMostSweeps ? 1 : size_of(a(i - 1, i - 1)) + size_of(a(i, i));
      return size_of(a(i, i - 1)) <= kEpsilon<R> * greater(beside, kEpsilon<R>);
    };
    while (first > 0 && !is_negligible(first)) --first;
    if (first > 0) a(first, first - 1) = 0;
    if (first == last) {
      --last;
      tries = 0;
      continue;
    }
    if (++tries > 5 * kMostSweeps) return false;
    // The last block's eigenvalue that is nearer its corner, and now and then one that breaks a
    // cycle.
    const C half_gap = (a(last - 1, last - 1) - a(last, last)) / R(2);
    const C root = sqrt(half_gap * half_gap + a(last - 1, last) * a(last, last - 1));
    C step =
        size_of(half_gap + root) < size_of(half_gap - root) ? half_gap + root : half_gap - root;
    if (tries % 10 == 0) step = C(0.75, 0.25) * abs(a(last, last - 1));
    rotate(first, a(first, first) - a(last, last) - step, a(first + 1, first));
    for (int i = first + 2; i <= last; ++i) clear(i, i - 2);
  }
  return true;
}

// Leaves the eigenvectors in `a`. Only the first thread's result counts.
template <typename C>
bool eig(Matrix<C> a, C* values, Matrix<C> z, Matrix<C> x, C* spare) {
  using R = Real<C>;
  const int n = a.rows;
  together(1, [&](int) { balance(a, spare); });
  const R scale = a.normalize();
  z.set_to_identity();
  bool has_converged = true;
  together(1, [&](int) { has_converged = schur(a, z); });
  together(n, [&](int j) {
    values[j] = a(j, j) * scale;
    x(j, j) = 1;
    for (int i = j - 1; i >= 0; --i) {
      C sum = 0;
      for (int k = i + 1; k <= j; ++k) sum = sum + a(i, k) * x(k, j);
      const C gap = a(j, j) - a(i, i);
      const R least = kEpsilon<R> * greater(size_of(a(j, j)), kEpsilon<R>);
      x(i, j) = sum / (size_of(gap) < least ? C(least) : gap);
      const R size = size_of(x(i, j));
      for (int k = i; size > 1 && k <= j; ++k) x(k, j) = x(k, j) / size;
    }
  });
  together(n, [&](int j) {
    int top = 0;
    for (int i = 0; i < n; ++i) {
      C sum = 0;
      for (int k = 0; k <= j; ++k) sum = sum + z(i, k) * x(k, j);
      a(i, j) = sum * spare[i].re;
      top = abs(a(i, j)) > abs(a(top, j)) ? i : top;
    }
    const C factor = conj(phase_of(a(top, j))) / a.length(j);
    for (int i = 0; i < n; ++i) a(i, j) = a(i, j) * factor;
    a(top, j).im = 0;
  });
  return has_converged;
}

}  // namespace tangram::device

#endif  // RUNTIME_CUDA_KERNELS_SPECTRA_H_
