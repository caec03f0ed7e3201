#ifndef COMPILER_AD_COTANGENT_H_
#define COMPILER_AD_COTANGENT_H_

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/ir/op_builders.h"

namespace tangram::ad {

// A value of the transposed function, with a mask that is applied as late as possible.
//
// What `select` discards must contribute nothing, but zeroing its cotangent at once would leave
// 0 · NaN for the ops that fed the discarded side. So the mask travels back through those ops,
// and zeroes their product. The elements that a slice left out are masked too, but that counts
// only once it meets a mask from `select`: any other 0 · NaN stays NaN.
//
// Elementwise ops and views take any mask along. Gathers and products, where that costs a pass,
// take one only if it `discards`: see ir::choose.
class Cotangent {
 public:
  explicit Cotangent(ir::Value value) : value_(value) {}

  // These discard what `mask` leaves out, where `value` holds anything, or zeros.
  static Cotangent masked(ir::Value value, ir::Value mask) {
    return {value, mask, State::kPending, true};
  }
  static Cotangent zero_outside(ir::Value value, ir::Value mask) {
    return {value, mask, State::kSettled, true};
  }

  // With the mask applied.
  ir::Value settled() const;
  // False where the cotangent is zero.
  ir::Value mask() const { return mask_ ? mask_ : ir::full(type().with(DType::boolean), 1); }
  bool discards() const { return discards_; }

  // Zero where `condition` is false.
  Cotangent where(ir::Value condition) const;
  // `change` is elementwise, and keeps zeros.
  Cotangent changed(absl::FunctionRef<ir::Value(ir::Value)> change) const {
    return {change(value_), mask_, state_, discards_};
  }
  ir::Type type() const { return value_.type(); }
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
  enum class State {
    kUnselected,  // No `select` has added to the mask, so it will not be applied.
    kSettled,     // `value_` is zero already wherever the mask is false.
    kPending,
  };

  friend class Accumulator;

  Cotangent(ir::Value value, ir::Value mask, State state, bool discards)
      : value_(value),
        mask_(mask),
        state_(mask ? state : State::kUnselected),
        discards_(mask && discards) {}
  Cotangent scaled(ir::Value value) const;
  State once_settled() const { return std::min(state_, State::kSettled); }

  ir::Value value_;
  ir::Value mask_;  // False where the cotangent is zero, whatever `value_` holds. May be null.
  State state_ = State::kUnselected;
  bool discards_ = false;
};

// The sum of the cotangents that reach one value. It starts as a symbolic zero. In f16 and bf16,
// the sum is kept in f32 and rounded once.
class Accumulator {
 public:
  // A term that is mostly zeros.
  struct Sparse {
    // Gets the sum of the others, in the type that it is kept in, so that it can work in place.
    std::function<ir::Value(ir::Value so_far)> add;
    std::function<ir::Value()> mask;
    bool discards;
  };

  void operator+=(const Cotangent& term);
  void add_into(const ir::Type& type, Sparse term);
  // Hands those terms on to the accumulator of the same elements in the shape of `type`.
  void pass_sparse_terms(Accumulator& other, const ir::Type& type);
  std::optional<Cotangent> total();
  // The total, with its mask applied, or explicit zeros.
  ir::Value settled(const ir::Type& type);

  // For a region that carries on with the sum: these take it out and put it back, as it is kept.
  Cotangent lend(const ir::Type& type);
  void restore(const ir::Type& type, const Cotangent& sum);

 private:
  struct SparseTerm : Sparse {
    ir::Shape shape;  // In which it takes the sum.
    ir::Location location;
  };

  std::optional<Cotangent> total_;
  std::vector<SparseTerm> sparse_terms_;
  ir::Type type_;
};

}  // namespace tangram::ad

#endif  // COMPILER_AD_COTANGENT_H_
