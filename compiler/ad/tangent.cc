#include "compiler/ad/tangent.h"

#include <algorithm>

namespace tangram::ad {

using ir::OpKind;
using ir::Value;

Value LinearFunction::coefficient(Value primal) {
  // These cost nothing to make again, and much to keep at full size.
  std::vector<ir::Op> remade;
  Value source = primal;
  while (!coefficients_.contains(source) && source.is(OpKind::BroadcastInDim)) {
    remade.push_back(source.producer());
    source = source.producer().input();
  }
  Value& known = coefficients_[source];
  if (!known && (source.is(OpKind::Constant) || source.is(OpKind::Iota))) {
    known = builder_.clone(source.producer(), {});
  } else if (!known) {
    known = builder_.add_argument(source.type());
    residuals_.push_back(source);
  }
  Value value = known;
  for (; !remade.empty(); remade.pop_back()) value = builder_.clone(remade.back(), {{value}});
  return coefficients_[primal] = value;
}

template <typename Build>
Tangent Tangent::emit(Build build) const {
  const ir::Builder::Scope scope(owner_->builder());
  return Tangent(*owner_, build());
}

Value Tangent::materialized() const {
  return is_zero() ? emit([&] { return ir::full(type_, 0); }).value_ : value_;
}

Tangent operator+(const Tangent& a, const Tangent& b) {
  if (a.is_zero() || b.is_zero()) return a.is_zero() ? b : a;
  return a.emit([&] { return a.value_ + b.value_; });
}

Tangent operator-(const Tangent& a, const Tangent& b) {
  if (a.is_zero() || b.is_zero()) return a.is_zero() ? -b : a;
  return a.emit([&] { return a.value_ - b.value_; });
}

Tangent operator-(const Tangent& a) {
  return a.is_zero() ? a : a.emit([&] { return -a.value_; });
}

Tangent operator*(Value coefficient, const Tangent& a) {
  return a.is_zero() ? a : a.emit([&] { return a.owner_->coefficient(coefficient) * a.value_; });
}

Tangent operator/(const Tangent& a, Value coefficient) {
  return a.is_zero() ? a : a.emit([&] { return a.value_ / a.owner_->coefficient(coefficient); });
}

Tangent select(Value condition, const Tangent& on_true, const Tangent& on_false) {
  if (on_true.is_zero() && on_false.is_zero()) return on_true;
  return on_true.emit([&] {
    return ir::apply(OpKind::Select, {on_true.owner_->coefficient(condition),
                                      on_true.materialized(), on_false.materialized()});
  });
}

Tangent apply_linear(const ir::OpSpec& spec, const std::vector<Factor>& operands) {
  const auto& first = std::get<Tangent>(*std::ranges::find(operands, 0, &Factor::index));
  ir::Values values;
  for (const Factor& operand : operands) {
    const auto* tangent = std::get_if<Tangent>(&operand);
    values.push_back(tangent ? tangent->materialized()
                             : first.owner_->coefficient(std::get<Value>(operand)));
  }
  return first.emit([&] { return ir::Builder::current().create(spec, values); });
}

Tangent convert(const Tangent& a, DType dtype) {
  if (a.is_zero()) return a.zero(a.type().with(dtype));
  return a.type().dtype == dtype ? a : apply_linear({OpKind::Convert, {}, {dtype, {}}}, {a});
}

Tangent sum(const Tangent& a, const Ints& axes) {
  return a.emit([&] { return sum(a.materialized(), axes); });
}

Tangent slice_axis(const Tangent& a, int64_t axis, int64_t start, int64_t limit) {
  return a.emit([&] { return slice_axis(a.materialized(), axis, start, limit); });
}

Tangent reshape(const Tangent& a, const ir::Shape& shape) {
  return a.emit([&] { return reshape(a.materialized(), shape); });
}

}  // namespace tangram::ad
