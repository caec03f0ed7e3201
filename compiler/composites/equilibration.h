// Scaling by powers of two, which rounds nothing, keeps the work on a matrix within the range of
// its type. Exponents are i32, and have no derivative.

#ifndef COMPILER_COMPOSITES_EQUILIBRATION_H_
#define COMPILER_COMPOSITES_EQUILIBRATION_H_

#include "compiler/composites/matrices.h"

namespace tangram::ir {

// That of the largest number of the type.
int largest_exponent(DType dtype);
// ⌊log₂⌋ of the size of the larger part. Subnormal numbers all have minus the largest exponent, and
// zero has `of_zero`.
Value binary_order(Value x, double of_zero);
// x·2^exponent, for any exponent. It overflows or underflows only if the result does.
Value with_exponent_added(Value x, Value exponent);

// A factor for each row of some matrices, which takes its largest element near 1. They are all 1
// for a matrix that is far from the ends of the range anyway, or that would lose an element.
Value row_scales(Value a);

// What to take from the exponents in each row and column of some matrices, so that the largest
// element of each is near 1. It is zero for a matrix that is far from the ends of the range anyway.
// Matrices are square.
class Equilibration {
 public:
  explicit Equilibration(Value a);

  Value rows() const { return rows_; }
  Value columns() const { return columns_; }
  // For each matrix.
  Value is_applied() const { return is_applied_; }
  Value total() const;
  // For each element.
  Value exponents(const Shape& shape) const;

  Value scaled(Value a) const { return with_exponent_added(a, -exponents(a.shape())); }

 private:
  Value rows_;
  Value columns_;
  Value is_applied_;
};

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_EQUILIBRATION_H_
