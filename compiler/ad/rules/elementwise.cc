#include <numbers>

#include "compiler/ad/rules.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// z = x^y, so dz = y x^(y-1) dx + z log(x) dy. Both coefficients are 0 · ∞ at x = 0, with limit 0.
Tangent linearize_pow(Op op, const Tangent& dx, const Tangent& dy) {
  const Value x = op.lhs();
  const Value y = op.rhs();
  Tangent dz = dx.zero(dx.type());
  if (!dx.is_zero()) {
    const Value lowered = pow(x, y - 1);
    // Where y is 0, a `lowered` that is infinite, or whose derivative is, has to stay out of it.
    const Value is_singular = equal(y, 0) & logical_not(is_finite(lowered * lowered));
    const Value frozen = stop_gradient(select(logical_not(is_finite(lowered)), 0, lowered));
    dz = (y * select(is_singular, frozen, lowered)) * dx;
  }
  if (!dy.is_zero()) dz = dz + (op.result() * log(select(equal(x, 0), 1, x))) * dy;
  return dz;
}

// 1 where `a` is the larger, 0 where `b` is, and half at a tie.
Value share_of_larger(Value a, Value b) {
  const Value wins = convert(greater(a, b), a.dtype());
  return select(equal(a, b), 0.5, wins);
}

Tangent linearize_extremum(Op op, const Tangent& da, const Tangent& db) {
  const auto term = [&](Value own, Value other, const Tangent& d) {
    if (d.is_zero()) return d;
    return (op.kind() == Max ? share_of_larger(own, other) : share_of_larger(other, own)) * d;
  };
  const Tangent first = term(op.lhs(), op.rhs(), da);
  return first + term(op.rhs(), op.lhs(), db);
}

void add_arithmetic(Rules& rules) {
  rules.linearize(Add, [](Op, const Tangent& da, const Tangent& db) { return da + db; });
  rules.transpose(Add, Linearity::kJointly, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy; });
    op.send(1, [&] { return dy; });
  });

  rules.linearize(Sub, [](Op, const Tangent& da, const Tangent& db) { return da - db; });
  rules.transpose(Sub, Linearity::kJointly, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy; });
    op.send(1, [&] { return -dy; });
  });

  rules.linear(Neg, [](const ir::OpSpec&, const ir::Type&, const Cotangent& dy) { return -dy; });

  rules.linearize(Mul, [](Op op, const Tangent& da, const Tangent& db) {
    return op.rhs() * da + op.lhs() * db;
  });
  rules.transpose(Mul, Linearity::kEither, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy * op.operands[1].coefficient; });
    op.send(1, [&] { return dy * op.operands[0].coefficient; });
  });

  // In this form the divisor is never squared, which could overflow.
  rules.linearize(Div, [](Op op, const Tangent& da, const Tangent& db) {
    return (da - op.result() * db) / op.rhs();
  });
  rules.transpose(Div, Linearity::kNumerator, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy / op.operands[1].coefficient; });
  });

  rules.linearize(Pow, linearize_pow);
}

void add_piecewise(Rules& rules) {
  const auto flat = [](Op, const Tangent& dx) { return dx.zero(dx.type()); };
  rules.linearize(Sign, flat);
  rules.linearize(StopGradient, flat);
  rules.linearize(Abs, [](Op op, const Tangent& dx) { return sign(op.input()) * dx; });
  rules.linearize(Max, linearize_extremum);
  rules.linearize(Min, linearize_extremum);

  rules.linearize(Select,
                  [](Op op, const Tangents& d) { return select(op.operand(0), d[1], d[2]); });
  rules.transpose(Select, Linearity::kBranches, [](const LinearOp& op, const Cotangent& dy) {
    const Value condition = op.operands[0].coefficient;
    op.send(1, [&] { return dy.where(condition); });
    op.send(2, [&] { return dy.where(logical_not(condition)); });
  });

  rules.linear(Convert, [](const ir::OpSpec&, const ir::Type& input, const Cotangent& dy) {
    return convert(dy, input.dtype);
  });
}

void add_transcendental(Rules& rules) {
  rules.linearize(Exp, [](Op op, const Tangent& dx) { return op.result() * dx; });
  rules.linearize(Expm1, [](Op op, const Tangent& dx) { return (op.result() + 1) * dx; });
  rules.linearize(Log, [](Op op, const Tangent& dx) { return dx / op.input(); });
  rules.linearize(Log1p, [](Op op, const Tangent& dx) { return dx / (op.input() + 1); });
  rules.linearize(Sin, [](Op op, const Tangent& dx) { return cos(op.input()) * dx; });
  rules.linearize(Cos, [](Op op, const Tangent& dx) { return -sin(op.input()) * dx; });
  rules.linearize(Tanh,
                  [](Op op, const Tangent& dx) { return (1 - op.result() * op.result()) * dx; });
  rules.linearize(Logistic,
                  [](Op op, const Tangent& dx) { return (op.result() * (1 - op.result())) * dx; });
  rules.linearize(Erf, [](Op op, const Tangent& dx) {
    return (2 * std::numbers::inv_sqrtpi * exp(-(op.input() * op.input()))) * dx;
  });
  rules.linearize(Sqrt, [](Op op, const Tangent& dx) { return dx / (2 * op.result()); });
  rules.linearize(Rsqrt,
                  [](Op op, const Tangent& dx) { return (-0.5 * op.result() / op.input()) * dx; });
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  add_arithmetic(rules);
  add_piecewise(rules);
  add_transcendental(rules);
}

}  // namespace tangram::ad
