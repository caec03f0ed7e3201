#ifndef COMPILER_AD_TANGENT_H_
#define COMPILER_AD_TANGENT_H_

#include <absl/functional/function_ref.h>

#include <variant>
#include <vector>

#include "compiler/ir/op_builders.h"

namespace tangram::ad {

// The linear function under construction. Primal values enter it as residual arguments.
class LinearFunction {
 public:
  // `invariant` has the primal arguments that are the same in every iteration of a loop around the
  // function.
  // What follows from those alone is computed again here, rather than kept for each iteration.
  LinearFunction(ir::Function function, const ir::Values& invariant);

  ir::Builder& builder() { return builder_; }
  // `primal`, as a value of this function.
  ir::Value coefficient(ir::Value primal);
  bool is_invariant(ir::Value primal);
  // The primal values that the residual arguments stand for.
  const ir::Values& residuals() const { return residuals_; }

 private:
  bool is_remade(ir::Value primal);

  ir::Builder builder_;
  ir::ValueMap<bool> invariant_;
  ir::ValueMap<ir::Value> coefficients_;
  ir::Values residuals_;
};

class Tangent;
// An operand of a linear op: a tangent, or a primal value as a coefficient or an index.
using Factor = std::variant<Tangent, ir::Value>;

// A value of the linear function, or a symbolic zero. It offers only linear operations, so a rule
// that multiplies two tangents does not compile. An ir::Value beside it is a primal coefficient.
class Tangent {
 public:
  // Zero.
  Tangent(LinearFunction& owner, ir::Type type) : owner_(&owner), type_(std::move(type)) {}
  Tangent(LinearFunction& owner, ir::Value value)
      : owner_(&owner), type_(value.type()), value_(value) {}

  bool is_zero() const { return !value_; }
  const ir::Type& type() const { return type_; }
  Tangent zero(ir::Type type) const { return {*owner_, std::move(type)}; }
  // With explicit zeros if need be.
  ir::Value materialized() const;

  friend Tangent operator+(const Tangent& a, const Tangent& b);
  friend Tangent operator-(const Tangent& a, const Tangent& b);
  friend Tangent operator-(const Tangent& a);
  friend Tangent operator*(ir::Value coefficient, const Tangent& a);
  friend Tangent operator/(const Tangent& a, ir::Value coefficient);
  friend Tangent select(ir::Value condition, const Tangent& on_true, const Tangent& on_false);
  friend Tangent apply_linear(const ir::OpSpec& spec, const std::vector<Factor>& operands);
  friend Tangent sum(const Tangent& a, const Ints& axes);
  friend Tangent slice_axis(const Tangent& a, int64_t axis, int64_t start, int64_t limit);
  friend Tangent reshape(const Tangent& a, const ir::Shape& shape);

  // What `build` builds from this and from `coefficients`. It has to be linear in the first.
  Tangent through(const ir::Values& coefficients,
                  absl::FunctionRef<ir::Value(ir::Value, const ir::Values&)> build) const;

 private:
  // Runs `build` with the op builders pointed at the linear function.
  template <typename Build>
  Tangent emit(Build build) const;

  LinearFunction* owner_;
  ir::Type type_;
  ir::Value value_;
};

using Tangents = std::vector<Tangent>;

// For an op that is linear in those of `operands` that are tangents, of which there is at least
// one.
Tangent apply_linear(const ir::OpSpec& spec, const std::vector<Factor>& operands);

Tangent convert(const Tangent& a, DType dtype);

}  // namespace tangram::ad

#endif  // COMPILER_AD_TANGENT_H_
