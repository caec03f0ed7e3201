#include "compiler/ad/tangent.h"

#include <algorithm>

#include "compiler/composites/marks.h"
#include "compiler/ir/inputs_first.h"
#include "compiler/ir/ranks.h"

namespace tangram::ad {

using ir::OpKind;
using ir::Value;

namespace {

// What `finish` puts into `done` for `value`.
template <typename T, typename Sources, typename Finish>
T sources_first(Value value, const ir::ValueMap<T>& done, Sources sources, Finish finish) {
  ir::inputs_first(value, sources, [&](Value own) { return !done.contains(own); }, finish);
  return done.at(value);
}

ir::Values operands_of(Value value) {
  return value.producer() ? value.producer().operands() : ir::Values();
}

// Overlapping windows, as a convolution has, are larger than what they view.
bool are_windows(Value value) {
  if (!value.is(OpKind::Gather) || value.producer().operands().size() > 1) return false;
  const ir::Type viewed = value.producer().input().type();
  return value.type().is_static() && viewed.is_static() &&
         value.type().element_count() > viewed.element_count();
}

}  // namespace

LinearFunction::LinearFunction(ir::Function function, const ir::Values& invariant)
    : builder_(function) {
  for (Value argument : invariant) invariant_[argument] = true;
}

bool LinearFunction::is_invariant(Value primal) {
  if (invariant_.empty()) return false;
  return sources_first(primal, invariant_, operands_of, [&](Value value) {
    const bool all_are =
        std::ranges::all_of(operands_of(value), [&](Value x) { return invariant_.at(x); });
    invariant_[value] = value.producer() && all_are && !runs_collectives(value.producer());
  });
}

// These cost little to make again, and much to keep.
bool LinearFunction::is_remade(Value primal) {
  if (!primal.producer()) return false;
  if (primal.is(OpKind::BroadcastInDim) || primal.is(OpKind::Constant) || primal.is(OpKind::Iota))
    return true;
  if (are_windows(primal) || has_role(primal, ir::Role::kChoice)) return true;
  if (primal.is(OpKind::CheckIndex) && primal.producer().input().is(OpKind::Gather))
    primal = primal.producer().input();
  return is_invariant(primal.is(OpKind::Gather) ? primal.producer().input() : primal);
}

Value LinearFunction::coefficient(Value primal) {
  const auto sources = [&](Value value) {
    return is_remade(value) ? operands_of(value) : ir::Values();
  };
  return sources_first(primal, coefficients_, sources, [&](Value value) {
    if (is_remade(value))
      return assign(coefficients_, value.producer().results(),
                    builder_.clone(value.producer(), lookup(coefficients_, operands_of(value))));
    coefficients_[value] = builder_.add_argument(value.type());
    residuals_.push_back(value);
  });
}

template <typename Build>
Tangent Tangent::emit(Build build) const {
  const ir::Builder::Scope scope(owner_->builder());
  return Tangent(*owner_, build());
}

Value Tangent::materialized() const {
  return is_zero() ? emit([&] { return ir::full(type_, 0); }).value_ : value_;
}

Tangent Tangent::through(const ir::Values& coefficients,
                         absl::FunctionRef<Value(Value, const ir::Values&)> build) const {
  const ir::Values own = map(coefficients, [&](Value x) { return owner_->coefficient(x); });
  return emit([&] { return build(materialized(), own); });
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
