#ifndef COMPILER_AD_COTANGENT_H_
#define COMPILER_AD_COTANGENT_H_

#include <absl/functional/function_ref.h>

#include <optional>

#include "compiler/ir/vocabulary.h"

namespace tangram::ad {

// A value of the transposed function, with a mask that is applied as late as possible.
//
// What `select` discards must contribute nothing, but zeroing its cotangent at once would leave
// 0 · NaN for the ops that fed the discarded side. So the mask travels back through those ops,
// and zeroes their product.
class Cotangent {
 public:
  explicit Cotangent(ir::Value value) : value_(value) {}

  // With the mask applied.
  ir::Value settled() const;

  // Zero where `condition` is false.
  Cotangent where(ir::Value condition) const;
  // `move` rearranges or repeats elements, and takes the mask along.
  Cotangent moved(absl::FunctionRef<ir::Value(ir::Value)> move) const;

  friend Cotangent operator+(const Cotangent& a, const Cotangent& b);
  friend Cotangent operator-(const Cotangent& a);
  friend Cotangent operator*(const Cotangent& a, ir::Value coefficient);
  friend Cotangent operator/(const Cotangent& a, ir::Value coefficient);
  friend Cotangent convert(const Cotangent& a, DType dtype);
  friend Cotangent sum(const Cotangent& a, const Ints& axes);
  friend Cotangent pad_with_zeros(const Cotangent& a, const Ints& low, const Ints& high,
                                  const Ints& interior);

 private:
  Cotangent(ir::Value value, ir::Value mask, bool is_settled)
      : value_(value), mask_(mask), is_settled_(is_settled || !mask) {}

  ir::Value value_;
  ir::Value mask_;  // False where the cotangent is zero, whatever `value_` holds. May be null.
  bool is_settled_ = true;  // Whether `value_` is zero there already.
};

// The sum of the cotangents that reach one value. It starts as a symbolic zero.
class Accumulator {
 public:
  void operator+=(const Cotangent& term) { total_ = total_ ? *total_ + term : term; }
  const std::optional<Cotangent>& total() const { return total_; }

 private:
  std::optional<Cotangent> total_;
};

}  // namespace tangram::ad

#endif  // COMPILER_AD_COTANGENT_H_
