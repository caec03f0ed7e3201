// Linear algebra on the matrices in a tensor's last two axes, in f32, f64, c64 or c128. A
// factorization that fails gives NaN for that matrix alone. docs/linalg.md has the derivatives'
// limits.

#ifndef TANGRAM_LINALG_H_
#define TANGRAM_LINALG_H_

#include <concepts>
#include <optional>
#include <tuple>

#include "tangram/closure.h"

namespace tangram {

// ---- Factorizations. k is the lesser of a matrix's rows, m, and columns, n.

// The lower triangular L with L·Lᴴ = (a + aᴴ) / 2.
inline Tensor cholesky(const Operand& a) { return detail::call_builtin("cholesky", {a})[0]; }

struct Lu {
  Tensor factors;      // [m, n]: L below the diagonal, without its ones, and U.
  Tensor pivots;       // i32[k]: step i swapped the rows i and pivots[i].
  Tensor permutation;  // i32[m]: a[permutation] = L·U.
};
TANGRAM_FIELDS(Lu, factors, pivots, permutation);
Lu lu(const Operand& a);

struct Qr {
  Tensor q, r;  // [m, k] and [k, n].
};
TANGRAM_FIELDS(Qr, q, r);
Qr qr(const Operand& a);

struct SpectrumOptions {
  // In derivatives only, 1/gap becomes gap / (gap² + eps²), for the gap between two values.
  double eps = 0;
};

struct Svd {
  Tensor u, s, vh;  // [m, k], real [k] in descending order, and [k, n].
};
TANGRAM_FIELDS(Svd, u, s, vh);
Svd svd(const Operand& a, SpectrumOptions options = {});

struct Spectrum {
  Tensor values, vectors;  // The vectors are the columns.
};
TANGRAM_FIELDS(Spectrum, values, vectors);
// Of (a + aᴴ) / 2. The values are real, and ascend.
Spectrum eigh(const Operand& a, SpectrumOptions options = {});
// Complex, and in no promised order. Each vector has length 1, and its largest element is real.
Spectrum eig(const Operand& a);

// ---- Solves. Batches broadcast, and a `b` of one axis is a vector.

struct TriangularOptions {
  bool lower = true;  // The triangle that is read.
  bool left = true;   // op(a)⁻¹·b, or else b·op(a)⁻¹.
  bool transpose = false;
  bool conjugate = false;
  bool unit_diagonal = false;
};
Tensor triangular_solve(const Operand& a, const Operand& b, TriangularOptions options = {});

// `factor`. A call that needs it throws if its diagonal has a zero, a NaN or an infinity.
Tensor validate_nonsingular(const Operand& factor);

Tensor solve(const Operand& a, const Operand& b);
Tensor inverse(const Operand& a);

struct RankOptions {
  // Singular values of up to this, times the largest, count as zero. By default, those
  // that are lost in rounding.
  std::optional<double> cutoff = std::nullopt;
};
Tensor pinv(const Operand& a, RankOptions options = {});
// The shortest x that makes a·x − b as short as can be.
Tensor lstsq(const Operand& a, const Operand& b, RankOptions options = {});

// ---- Functions of a square matrix

Tensor det(const Operand& a);

struct SignedLog {
  Tensor sign, log_abs;
};
TANGRAM_FIELDS(SignedLog, sign, log_abs);
SignedLog slogdet(const Operand& a);

Tensor expm(const Operand& a);

namespace detail {
Tensor eigenvalue_example(const Operand& a);
Tensor run_hermitian_function(const Operand& a, const Closure& f);
}  // namespace detail

// V·f(Λ)·Vᴴ, from `eigh(a)`, with a derivative that is right at repeated eigenvalues too. `f` acts
// on each of a real tensor's elements.
template <typename F>
Tensor hermitian_function(const Operand& a, F f) {
  static_assert(std::same_as<detail::ResultOf<F, Tensor>, Tensor>,
                "the function has to take a Tensor, and return one");
  return detail::run_hermitian_function(
      a,
      detail::trace(f, std::tuple(detail::eigenvalue_example(a)), {"the matrix function", a.site})
          .closure);
}
Tensor hermitian_sqrt(const Operand& a);
Tensor hermitian_log(const Operand& a);
Tensor hermitian_exp(const Operand& a);

}  // namespace tangram

#endif  // TANGRAM_LINALG_H_
