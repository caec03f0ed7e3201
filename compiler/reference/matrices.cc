#include "compiler/reference/matrices.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <ranges>
#include <utility>

#include "compiler/ir/matrix_types.h"

namespace tangram::reference {
namespace {

using Number = std::complex<double>;
// For sums along a side, so that their error does not grow with its length.
using Total = std::complex<long double>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr int kMostSweeps = 60;

class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns)
      : rows_(rows), columns_(columns), elements_(rows * columns) {}

  template <typename Element>
  static Matrix of(int64_t rows, int64_t columns, Element element) {
    Matrix a(rows, columns);
    for (int64_t i = 0; i < rows * columns; ++i) a.elements_[i] = element(i / columns, i % columns);
    return a;
  }
  static Matrix identity(int64_t rows, int64_t columns) {
    return of(rows, columns, [](int64_t i, int64_t j) { return i == j ? 1.0 : 0.0; });
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  const std::vector<Number>& elements() const { return elements_; }
  Number& operator()(int64_t i, int64_t j) { return elements_[i * columns_ + j]; }
  Number operator()(int64_t i, int64_t j) const { return elements_[i * columns_ + j]; }

  Matrix adjoint() const {
    return of(columns_, rows_, [&](int64_t i, int64_t j) { return std::conj((*this)(j, i)); });
  }
  Matrix with_columns(const Ints& order) const {
    return of(rows_, std::ssize(order), [&](int64_t i, int64_t j) { return (*this)(i, order[j]); });
  }
  Matrix operator*(const Matrix& other) const {
    return of(rows_, other.columns_, [&](int64_t i, int64_t j) {
      Total total = 0;
      for (int64_t k = 0; k < columns_; ++k) total += (*this)(i, k) * other(k, j);
      return Number(total);
    });
  }
  double column_norm(int64_t j, int64_t first_row = 0) const {
    long double squares = 0;
    for (int64_t i = first_row; i < rows_; ++i) squares += std::norm(Total((*this)(i, j)));
    return static_cast<double>(std::sqrt(squares));
  }
  double largest() const {
    double most = 0;
    for (Number x : elements_) most = std::max(most, std::abs(x));
    return most;
  }

 private:
  int64_t rows_;
  int64_t columns_;
  std::vector<Number> elements_;
};

// A vector is a matrix of one row. There are none if the factorization fails.
using Factors = std::vector<Matrix>;

template <typename T>
Matrix row_of(const std::vector<T>& values) {
  return Matrix::of(1, std::ssize(values),
                    [&](int64_t, int64_t j) { return static_cast<double>(values[j]); });
}

Ints ascending(const std::vector<double>& keys) {
  Ints order = ir::all_axes(std::ssize(keys));
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys[i]; });
  return order;
}

Matrix hermitian_part(const Matrix& a) {
  return Matrix::of(a.rows(), a.rows(),
                    [&](int64_t i, int64_t j) { return a(i, j) / 2.0 + std::conj(a(j, i)) / 2.0; });
}

Factors cholesky(const Matrix& a) {
  Matrix l(a.rows(), a.rows());
  for (int64_t j = 0; j < a.rows(); ++j) {
    for (int64_t i = j; i < a.rows(); ++i) {
      Number rest = a(i, j);
      for (int64_t k = 0; k < j; ++k) rest -= l(i, k) * std::conj(l(j, k));
      if (i == j && rest.real() <= 0) return {};
      l(i, j) = i == j ? std::sqrt(rest.real()) : rest / l(j, j).real();
    }
  }
  return {l};
}

// Complex arithmetic would turn an infinity of real matrices into NaN.
Number times(Number a, Number b) {
  return a.imag() == 0 && b.imag() == 0 ? Number(a.real() * b.real()) : a * b;
}
Number over(Number a, Number b) {
  return a.imag() == 0 && b.imag() == 0 ? Number(a.real() / b.real()) : a / b;
}

Matrix solve(Matrix x, const Matrix& a, bool lower, bool unit) {
  const int64_t n = a.rows();
  const auto row = [&](int64_t step) { return lower ? step : n - 1 - step; };
  for (int64_t j = 0; j < x.columns(); ++j) {
    for (int64_t step = 0; step < n; ++step) {
      const int64_t i = row(step);
      for (int64_t earlier = 0; earlier < step; ++earlier)
        x(i, j) -= times(a(i, row(earlier)), x(row(earlier), j));
      if (!unit) x(i, j) = over(x(i, j), a(i, i));
    }
  }
  return x;
}

Factors lu(Matrix a) {
  Ints pivots;
  Ints order = ir::all_axes(a.rows());
  for (int64_t k = 0; k < std::min(a.rows(), a.columns()); ++k) {
    // As LAPACK measures them.
    const auto size = [&](int64_t i) {
      return std::abs(a(i, k).real()) + std::abs(a(i, k).imag());
    };
    const int64_t pivot =
        pivots.emplace_back(std::ranges::max(ir::axes_between(k, a.rows()), {}, size));
    std::swap(order[k], order[pivot]);
    for (int64_t j = 0; j < a.columns(); ++j) std::swap(a(k, j), a(pivot, j));
    for (int64_t i = k + 1; i < a.rows() && a(k, k) != 0.0; ++i) {
      a(i, k) = over(a(i, k), a(k, k));
      for (int64_t j = k + 1; j < a.columns(); ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  return {a, row_of(pivots), row_of(order)};
}

// a ← (I − tau·v·vᴴ)·a
void reflect(Matrix& a, const std::vector<Number>& v, Number tau) {
  for (int64_t j = 0; j < a.columns(); ++j) {
    Total along = 0;
    for (int64_t i = 0; i < a.rows(); ++i) along += std::conj(v[i]) * a(i, j);
    for (int64_t i = 0; i < a.rows(); ++i) a(i, j) -= tau * Number(along) * v[i];
  }
}

// Householder's, with LAPACK's signs.
Factors qr(Matrix a) {
  const int64_t count = std::min(a.rows(), a.columns());
  std::vector<std::pair<std::vector<Number>, Number>> reflections;
  for (int64_t k = 0; k < count; ++k) {
    const Number head = a(k, k);
    if (a.column_norm(k, k + 1) == 0 && head.imag() == 0) continue;
    const double target = -std::copysign(a.column_norm(k, k), head.real());
    std::vector<Number> v(a.rows());
    for (int64_t i = k; i < a.rows(); ++i) v[i] = i == k ? 1 : a(i, k) / (head - target);
    const Number tau = (target - head) / target;
    reflect(a, v, std::conj(tau));
    a(k, k) = target;
    reflections.emplace_back(v, tau);
  }
  Matrix q = Matrix::identity(a.rows(), count);
  for (const auto& [v, tau] : std::views::reverse(reflections)) reflect(q, v, tau);
  return {q, Matrix::of(count, a.columns(),
                        [&](int64_t i, int64_t j) { return i <= j ? a(i, j) : 0; })};
}

// Jacobi's rotation of two columns, which makes the Hermitian [[pp, pq], [pq*, qq]] diagonal.
struct Rotation {
  Rotation(double pp, double qq, Number pq) {
    const double zeta = (qq - pp) / (2 * std::abs(pq));
    const double tangent = std::copysign(1.0, zeta) / (std::abs(zeta) + std::hypot(1, zeta));
    cosine = 1 / std::hypot(1, tangent);
    sine = cosine * tangent * (pq / std::abs(pq));
  }

  void turn(Matrix& a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.rows(); ++i) {
      const Number first = a(i, p);
      a(i, p) = cosine * first - std::conj(sine) * a(i, q);
      a(i, q) = sine * first + cosine * a(i, q);
    }
  }

  double cosine;
  Number sine;
};

// Visits the pairs of columns until `rotate` has done nothing to any.
template <typename Rotate>
void sweep_pairs(int64_t columns, Rotate rotate) {
  bool has_changed = true;
  for (int sweep = 0; has_changed && sweep < kMostSweeps; ++sweep) {
    has_changed = false;
    for (int64_t q = 1; q < columns; ++q) {
      for (int64_t p = 0; p < q; ++p) has_changed = rotate(p, q) || has_changed;
    }
  }
}

Factors eigh(Matrix a) {
  const int64_t n = a.rows();
  const double negligible = a.largest() * kEpsilon / 16;
  Matrix v = Matrix::identity(n, n);
  sweep_pairs(n, [&](int64_t p, int64_t q) {
    if (std::abs(a(p, q)) <= negligible) return false;
    const Rotation rotation(a(p, p).real(), a(q, q).real(), a(p, q));
    rotation.turn(v, p, q);
    rotation.turn(a, p, q);
    for (int64_t j = 0; j < n; ++j) {
      const Number first = a(p, j);
      a(p, j) = rotation.cosine * first - rotation.sine * a(q, j);
      a(q, j) = std::conj(rotation.sine) * first + rotation.cosine * a(q, j);
    }
    a(p, q) = a(q, p) = 0;
    return true;
  });
  const std::vector<double> w = ir::map(ir::all_axes(n), [&](int64_t i) { return a(i, i).real(); });
  return {row_of(ir::pick(w, ascending(w))), v.with_columns(ascending(w))};
}

// Rotates the columns until they are orthogonal. A QR then gives even the zero ones directions.
Factors svd(const Matrix& given) {
  if (given.rows() < given.columns()) {
    const Factors flipped = svd(given.adjoint());
    return {flipped[2].adjoint(), flipped[1], flipped[0].adjoint()};
  }
  const int64_t n = given.columns();
  const double scale = std::max(given.largest(), std::numeric_limits<double>::min());
  Matrix a = Matrix::of(given.rows(), n, [&](int64_t i, int64_t j) { return given(i, j) / scale; });
  Matrix v = Matrix::identity(n, n);
  sweep_pairs(n, [&](int64_t p, int64_t q) {
    const Matrix pair = a.with_columns({p, q});
    const Matrix gram = pair.adjoint() * pair;
    if (std::abs(gram(0, 1)) <=
        kEpsilon * std::max(std::sqrt(gram(0, 0).real() * gram(1, 1).real()), kEpsilon * kEpsilon))
      return false;
    const Rotation rotation(gram(0, 0).real(), gram(1, 1).real(), gram(0, 1));
    rotation.turn(a, p, q);
    rotation.turn(v, p, q);
    return true;
  });
  const Ints order =
      ascending(ir::map(ir::all_axes(n), [&](int64_t j) { return -a.column_norm(j); }));
  const Factors basis = qr(a.with_columns(order));
  return {Matrix::of(a.rows(), n,
                     [&](int64_t i, int64_t j) {
                       return basis[0](i, j) * std::copysign(1.0, basis[1](j, j).real());
                     }),
          row_of(ir::map(order, [&](int64_t j) { return scale * a.column_norm(j); })),
          v.with_columns(order).adjoint()};
}

// Makes `t` upper triangular by shifted QR steps, and multiplies `z` by their product.
bool to_schur_form(Matrix& t, Matrix& z) {
  constexpr int kMostSteps = 300;
  const int64_t n = t.rows();
  const double size = t.largest();
  for (int64_t last = n - 1; last > 0; --last) {
    const auto is_coupled = [&](int64_t j) { return std::abs(t(last, j)) > kEpsilon * size; };
    for (int step = 1; std::ranges::any_of(ir::all_axes(last), is_coupled); ++step) {
      if (step == kMostSteps) return false;
      // Wilkinson's shift, and now and then one that breaks a cycle.
      const Number half = (t(last - 1, last - 1) - t(last, last)) / 2.0;
      const Number root = std::sqrt(half * half + t(last, last - 1) * t(last - 1, last));
      Number shift = t(last, last) +
                     (std::abs(half + root) < std::abs(half - root) ? half + root : half - root);
      if (step % 10 == 0) shift += std::polar(size / 4, static_cast<double>(step));
      const Matrix q = qr(Matrix::of(last + 1, last + 1, [&](int64_t i, int64_t j) {
        return i == j ? t(i, j) - shift : t(i, j);
      }))[0];
      const Matrix whole = Matrix::of(n, n, [&](int64_t i, int64_t j) {
        return std::max(i, j) <= last ? q(i, j) : Number(i == j);
      });
      t = whole.adjoint() * t * whole;
      z = z * whole;
    }
  }
  return true;
}

Factors eig(Matrix t) {
  const int64_t n = t.rows();
  Matrix z = Matrix::identity(n, n);
  if (!to_schur_form(t, z)) return {};
  const double least_gap = std::max(kEpsilon * t.largest(), std::numeric_limits<double>::min());
  Matrix y = Matrix::identity(n, n);
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = j - 1; i >= 0; --i) {
      for (int64_t k = i + 1; k <= j; ++k) y(i, j) += t(i, k) * y(k, j);
      const Number gap = t(j, j) - t(i, i);
      y(i, j) /= std::abs(gap) < least_gap ? least_gap : gap;
    }
  }
  Matrix v = z * y;
  for (int64_t j = 0; j < n; ++j) {
    const int64_t anchor =
        std::ranges::max(ir::all_axes(n), {}, [&](int64_t i) { return std::abs(v(i, j)); });
    const Number divisor = v.column_norm(j) * v(anchor, j) / std::abs(v(anchor, j));
    for (int64_t i = 0; i < n; ++i) v(i, j) /= divisor;
    v(anchor, j).imag(0);
  }
  return {Matrix::of(1, n, [&](int64_t, int64_t j) { return t(j, j); }), v};
}

Factors factors_of(const ir::OpSpec& spec, const Factors& operands) {
  const Matrix& a = operands[0];
  const std::string& callee = spec.get(ir::attr::callee);
  if (callee == ir::kTriangularSolve)
    return {solve(a, operands[1], spec.get(ir::attr::lower) != 0, spec.get(ir::attr::unit) != 0)};
  if (!std::ranges::all_of(a.elements(), [](Number x) {
        return std::isfinite(x.real()) && std::isfinite(x.imag());
      }))
    return {};
  if (callee == ir::kCholesky) return cholesky(hermitian_part(a));
  if (callee == ir::kLu) return lu(a);
  if (callee == ir::kQr) return qr(a);
  if (callee == ir::kSvd) return svd(a);
  return callee == ir::kEigh ? eigh(hermitian_part(a)) : eig(a);
}

}  // namespace

std::vector<Array> evaluate_matrices(const ir::OpSpec& call, const std::vector<Array>& operands) {
  const std::string& callee = call.get(ir::attr::callee);
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  std::vector<Array> arrays = map(call.results, [](const ir::Type& type) {
    return Array::uninitialized(type.dtype, type.sizes());
  });
  // A batch of empty matrices takes no memory, however long it is.
  if (std::ranges::all_of(arrays, [](const Array& array) { return array.size() == 0; }))
    return arrays;
  const size_t batch_axes = operands[0].shape().size() - 2;
  const int64_t count = product(ir::first_of(operands[0].shape(), batch_axes));
  const bool has_sizes = ir::has_block_sizes(ir::map(operands, ir::type_of));
  for (int64_t batch_index = 0; batch_index < count; ++batch_index) {
    const auto matrix_in = [&](const Array& all) {
      const int64_t rows = all.shape()[batch_axes];
      const int64_t columns = all.shape().back();
      const auto block = [&](int64_t which, int64_t most) {
        return has_sizes
                   ? std::clamp<int64_t>(operands.back().integer(2 * batch_index + which), 0, most)
                   : most;
      };
      const bool is_square = callee == ir::kEigh || callee == ir::kEig;
      return Matrix::of(block(0, rows), block(is_square ? 0 : 1, columns),
                        [&](int64_t i, int64_t j) {
                          return all.complex((batch_index * rows + i) * columns + j);
                        });
    };
    const Factors given = ir::map(ir::first_of(operands, operands.size() - has_sizes), matrix_in);
    const Factors factors = factors_of(call, given);
    for (size_t k = 0; k < arrays.size(); ++k) {
      const int64_t size = arrays[k].size() / count;
      const int64_t columns = arrays[k].shape().back();
      for (int64_t i = 0; i < size; ++i) {
        // The rows of a failed LU stay in order.
        Number element =
            is_integer(arrays[k].dtype()) ? Number(static_cast<double>(i)) : Number(kNaN, kNaN);
        if (!factors.empty()) {
          const bool is_inside =
              i / columns < factors[k].rows() && i % columns < factors[k].columns();
          element = is_inside ? factors[k](i / columns, i % columns) : 0;
        }
        arrays[k].set_complex(batch_index * size + i, element);
      }
    }
  }
  return arrays;
}

}  // namespace tangram::reference
