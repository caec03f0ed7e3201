#include "compiler/ad/cotangent.h"

#include "runtime/float_format.h"

namespace tangram::ad {

using ir::Value;

Value Cotangent::settled() const {
  return state_ == State::kPending ? select(mask_, value_, full_like(value_, 0)) : value_;
}

Cotangent Cotangent::where(Value condition) const {
  return {value_, mask_ && mask_ != condition ? mask_ & condition : condition, State::kPending};
}

Cotangent Cotangent::moved(absl::FunctionRef<Value(Value)> move) const {
  return {move(value_), mask_ ? move(mask_) : Value(), state_};
}

Cotangent Cotangent::scaled(Value value) const {
  return {value, mask_, state_ == State::kSettled ? State::kPending : state_};
}

Cotangent operator+(const Cotangent& a, const Cotangent& b) {
  if (a.mask_ == b.mask_) return {a.value_ + b.value_, a.mask_, std::max(a.state_, b.state_)};
  const Value first = a.settled();
  return {first + b.settled(), a.mask_ && b.mask_ ? a.mask_ | b.mask_ : Value(),
          std::max(a.once_settled(), b.once_settled())};
}

Cotangent operator-(const Cotangent& a) { return {-a.value_, a.mask_, a.state_}; }
Cotangent operator*(const Cotangent& a, Value coefficient) {
  return a.scaled(a.value_ * coefficient);
}
Cotangent operator/(const Cotangent& a, Value coefficient) {
  return a.scaled(a.value_ / coefficient);
}

Cotangent convert(const Cotangent& a, DType dtype) {
  return {convert(a.value_, dtype), a.mask_, a.state_};
}

Cotangent sum(const Cotangent& a, const Ints& axes) {
  if (axes.empty()) return a;
  const Value any_kept = a.mask_ ? reduce(ir::OpKind::ReduceMax, a.mask_, axes) : Value();
  return {sum(a.settled(), axes), any_kept, a.once_settled()};
}

Cotangent pad_with_zeros(const Cotangent& a, const Ints& low, const Ints& high,
                         const Ints& interior) {
  const auto padded = [&](Value x) {
    return pad(x, ir::full({x.dtype(), {}}, 0), low, high, interior);
  };
  const Value value = padded(a.value_);
  if (value == a.value_) return a;
  return {value, padded(a.mask_ ? a.mask_ : ir::full(a.value_.type().with(DType::boolean), 1)),
          a.state_};
}

void Accumulator::operator+=(const Cotangent& term) {
  type_ = term.type();
  if (!total_) {
    total_ = term;
    return;
  }
  const Cotangent so_far = convert(*total_, accumulator_of(type_.dtype));
  total_ = so_far + convert(term, accumulator_of(type_.dtype));
}

void Accumulator::add_into(const ir::Type& type, std::function<Value(Value)> add) {
  type_ = type;
  sparse_terms_.push_back({std::move(add), type.shape, ir::Builder::current().location()});
}

void Accumulator::pass_sparse_terms(Accumulator& other, const ir::Type& type) {
  for (SparseTerm& term : std::exchange(sparse_terms_, {})) {
    term.location = ir::Builder::current().location();
    other.type_ = type;
    other.sparse_terms_.push_back(std::move(term));
  }
}

std::optional<Cotangent> Accumulator::total() {
  if (!sparse_terms_.empty()) total_ = Cotangent(lend(type_));
  return total_ ? std::optional(convert(*total_, type_.dtype)) : std::nullopt;
}

Value Accumulator::settled(const ir::Type& type) {
  const std::optional<Cotangent> sum = total();
  return sum ? sum->settled() : ir::full(type, 0);
}

Value Accumulator::lend(const ir::Type& type) {
  const DType wide = accumulator_of(type.dtype);
  const std::optional<Cotangent> dense = std::exchange(total_, std::nullopt);
  Value sum = dense ? convert(dense->settled(), wide) : ir::full(type.with(wide), 0);
  ir::Builder& builder = ir::Builder::current();
  const ir::Location own = builder.location();
  for (const SparseTerm& term : std::exchange(sparse_terms_, {})) {
    builder.set_location(term.location);
    sum = reshape(term.add(reshape(sum, term.shape)), type.shape);
  }
  builder.set_location(own);
  return sum;
}

void Accumulator::restore(const ir::Type& type, Value sum) {
  type_ = type;
  if (is_splat(sum, 0)) return;
  total_ = total_ ? convert(*total_, sum.dtype()) + Cotangent(sum) : Cotangent(sum);
}

}  // namespace tangram::ad
