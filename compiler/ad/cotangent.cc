#include "compiler/ad/cotangent.h"

namespace tangram::ad {

using ir::Value;

Value Cotangent::settled() const {
  return is_settled_ ? value_ : select(mask_, value_, full_like(value_, 0));
}

Cotangent Cotangent::where(Value condition) const {
  return {value_, mask_ && mask_ != condition ? mask_ & condition : condition, false};
}

Cotangent Cotangent::moved(absl::FunctionRef<Value(Value)> move) const {
  return {move(value_), mask_ ? move(mask_) : Value(), is_settled_};
}

Cotangent operator+(const Cotangent& a, const Cotangent& b) {
  if (a.mask_ == b.mask_) return {a.value_ + b.value_, a.mask_, a.is_settled_ && b.is_settled_};
  const Value first = a.settled();
  return {first + b.settled(), a.mask_ && b.mask_ ? a.mask_ | b.mask_ : Value(), true};
}

Cotangent operator-(const Cotangent& a) { return {-a.value_, a.mask_, a.is_settled_}; }

Cotangent operator*(const Cotangent& a, Value coefficient) {
  return {a.value_ * coefficient, a.mask_, false};
}

Cotangent operator/(const Cotangent& a, Value coefficient) {
  return {a.value_ / coefficient, a.mask_, false};
}

Cotangent convert(const Cotangent& a, DType dtype) {
  return {convert(a.value_, dtype), a.mask_, a.is_settled_};
}

Cotangent sum(const Cotangent& a, const Ints& axes) {
  if (axes.empty()) return a;
  const Value any_kept = a.mask_ ? reduce(ir::OpKind::ReduceMax, a.mask_, axes) : Value();
  return {sum(a.settled(), axes), any_kept, true};
}

Cotangent pad_with_zeros(const Cotangent& a, const Ints& low, const Ints& high,
                         const Ints& interior) {
  // Zeros that no `select` made are ordinary numbers, so the mask is true there.
  return a.moved([&](Value x) {
    return pad(x, ir::full({x.dtype(), {}}, x.dtype() == DType::boolean), low, high, interior);
  });
}

}  // namespace tangram::ad
