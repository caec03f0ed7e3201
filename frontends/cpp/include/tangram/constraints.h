// Smooth one-to-one maps from free real numbers onto the sets in which a model's parameters lie, so
// that a sampler or an optimizer need not know of the sets. Leading axes are a batch. `unconstrain`
// is the inverse, and is NaN outside the set. See docs/distributions.md.

#ifndef TANGRAM_CONSTRAINTS_H_
#define TANGRAM_CONSTRAINTS_H_

#include "tangram/fields.h"
#include "tangram/ops.h"

namespace tangram {
namespace detail {

// A tensor of floats. A C++ number or a tensor of integers gives a weak one.
Tensor real_parameter(const Operand& given);
// The same, with vectors in the last axis; ones that are not empty; or square matrices in two.
Tensor vector_parameter(const Operand& given);
Tensor category_parameter(const Operand& given);
Tensor matrix_parameter(const Operand& given);

}  // namespace detail

namespace constraints {

struct Constrained {
  Tensor value;
  // log |det ∂value/∂free|, for each number, vector or matrix of the batch. Adding it to the
  // value's log-density gives that of the free numbers.
  Tensor log_jacobian;
};
TANGRAM_FIELDS(Constrained, value, log_jacobian);

// ---- Of each element

// exp(free).
struct Positive {
  static Constrained constrain(const Operand& free);
  static Tensor unconstrain(const Operand& value);
};

// low + exp(free).
struct LowerBound {
  explicit LowerBound(const Operand& low) : low(detail::real_parameter(low)) {}
  Constrained constrain(const Operand& free) const;
  Tensor unconstrain(const Operand& value) const;

  Tensor low;
};
TANGRAM_FIELDS(LowerBound, low);

// high − exp(free).
struct UpperBound {
  explicit UpperBound(const Operand& high) : high(detail::real_parameter(high)) {}
  Constrained constrain(const Operand& free) const;
  Tensor unconstrain(const Operand& value) const;

  Tensor high;
};
TANGRAM_FIELDS(UpperBound, high);

// low + (high − low) / (1 + exp(−free)).
struct Interval {
  Interval(const Operand& low, const Operand& high)
      : low(detail::real_parameter(low)), high(detail::real_parameter(high)) {}
  Constrained constrain(const Operand& free) const;
  Tensor unconstrain(const Operand& value) const;

  Tensor low, high;
};
TANGRAM_FIELDS(Interval, low, high);

// ---- Of the last axis

// n positive numbers whose sum is 1, from n − 1, by stick-breaking. Zeros give 1/n each.
struct Simplex {
  static Constrained constrain(const Operand& free);
  static Tensor unconstrain(const Operand& value);
};

// An ascending vector, from its first element and the logarithms of its steps.
struct Ordered {
  static Constrained constrain(const Operand& free);
  static Tensor unconstrain(const Operand& value);
};

// The same, with the logarithm of the first element too.
struct PositiveOrdered {
  static Constrained constrain(const Operand& free);
  static Tensor unconstrain(const Operand& value);
};

// The Cholesky factor of an n × n correlation matrix, from the atanh of its n(n − 1)/2 partial
// correlations, row by row.
struct CholeskyCorrelation {
  static Constrained constrain(const Operand& free);
  static Tensor unconstrain(const Operand& value);
};

// The Cholesky factor of an n × n covariance matrix, from its n(n + 1)/2 elements, row by row, with
// logarithms on the diagonal.
struct CholeskyCovariance {
  static Constrained constrain(const Operand& free);
  static Tensor unconstrain(const Operand& value);
};

}  // namespace constraints
}  // namespace tangram

#endif  // TANGRAM_CONSTRAINTS_H_
