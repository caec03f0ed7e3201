// Special functions, under SciPy's names. They take real floats, broadcast, and have derivatives in
// every argument. Outside its domain a function is NaN. See docs/special.md, and docs/numerics.md
// for the errors.

#ifndef TANGRAM_SPECIAL_H_
#define TANGRAM_SPECIAL_H_

#include "tangram/ops.h"

namespace tangram::special {

// ---- Logarithms and the logistic function

// x·log(y) and x·log1p(y), which are 0 where x is 0, unless y is NaN.
Tensor xlogy(const Operand& x, const Operand& y);
Tensor xlog1py(const Operand& x, const Operand& y);
// log(1 − exp(x)), for x ≤ 0.
Tensor log1mexp(const Operand& x);
// 1 / (1 + exp(−x)), its logarithm and its inverse.
Tensor expit(const Operand& x);
Tensor log_expit(const Operand& x);
Tensor logit(const Operand& p);

// ---- The normal distribution

using tangram::erf;
using tangram::erfc;
inline Tensor erfinv(const Operand& x) { return erf_inv(x); }
// exp(x²)·erfc(x).
Tensor erfcx(const Operand& x);
// The standard normal CDF, its logarithm and its inverse.
Tensor ndtr(const Operand& x);
Tensor log_ndtr(const Operand& x);
Tensor ndtri(const Operand& p);

// ---- Gamma, beta and zeta functions

inline Tensor gammaln(const Operand& x) { return lgamma(x); }
using tangram::digamma;
using tangram::polygamma;
// With a tensor of orders. One that is not a whole number from 0 up gives NaN.
Tensor polygamma(const Tensor& order, const Operand& x);
// log |B(a, b)|.
Tensor betaln(const Operand& a, const Operand& b);
// Riemann's, for any real s.
Tensor zeta(const Operand& s);
// Hurwitz's: Σ (q + k)⁻ˢ over k = 0, 1, …, for s > 1.
Tensor zeta(const Operand& s, const Operand& q);

// The regularized incomplete gamma functions P(a, x) and Q(a, x) = 1 − P(a, x). Their logarithms
// stay accurate where they underflow or round to 1.
Tensor gammainc(const Operand& a, const Operand& x);
Tensor gammaincc(const Operand& a, const Operand& x);
Tensor log_gammainc(const Operand& a, const Operand& x);
Tensor log_gammaincc(const Operand& a, const Operand& x);
// The x at which P(a, x) is p, or Q(a, x) is q.
Tensor gammaincinv(const Operand& a, const Operand& p);
Tensor gammainccinv(const Operand& a, const Operand& q);

// Likewise the regularized incomplete beta function Iₓ(a, b), and 1 − Iₓ(a, b).
Tensor betainc(const Operand& a, const Operand& b, const Operand& x);
Tensor betaincc(const Operand& a, const Operand& b, const Operand& x);
Tensor log_betainc(const Operand& a, const Operand& b, const Operand& x);
Tensor log_betaincc(const Operand& a, const Operand& b, const Operand& x);

// ---- Bessel functions of the orders 0 and 1

Tensor j0(const Operand& x);
Tensor j1(const Operand& x);
Tensor y0(const Operand& x);
Tensor y1(const Operand& x);
Tensor i0(const Operand& x);
Tensor i1(const Operand& x);
Tensor k0(const Operand& x);
Tensor k1(const Operand& x);
// exp(−|x|)·I(x) and exp(x)·K(x).
Tensor i0e(const Operand& x);
Tensor i1e(const Operand& x);
Tensor k0e(const Operand& x);
Tensor k1e(const Operand& x);

// ---- Modified Bessel functions of any real order, and the same scaled

Tensor iv(const Operand& order, const Operand& x);
Tensor ive(const Operand& order, const Operand& x);
Tensor kv(const Operand& order, const Operand& x);
Tensor kve(const Operand& order, const Operand& x);

}  // namespace tangram::special

#endif  // TANGRAM_SPECIAL_H_
