#include "compiler/ad/cotangent.h"

#include "compiler/composites/marks.h"
#include "runtime/float_format.h"

namespace tangram::ad {

using ir::Value;

Value Cotangent::settled() const {
  return state_ == State::kPending ? select(mask_, value_, full_like(value_, 0)) : value_;
}

Cotangent Cotangent::where(Value condition) const {
  const Value tested = condition.is(ir::OpKind::Not) ? condition.producer().input() : condition;
  return {value_, mask_ && mask_ != condition ? mask_ & condition : condition, State::kPending,
          discards_ || !has_role(tested, ir::Role::kChoice)};
}

Cotangent Cotangent::moved(absl::FunctionRef<Value(Value)> move) const {
  return {move(value_), mask_ ? move(mask_) : Value(), state_, discards_};
}

Cotangent Cotangent::scaled(Value value) const {
  return {value, mask_, state_ == State::kSettled ? State::kPending : state_, discards_};
}

Cotangent operator+(const Cotangent& a, const Cotangent& b) {
  const bool discards = a.discards_ || b.discards_;
  if (a.mask_ == b.mask_)
    return {a.value_ + b.value_, a.mask_, std::max(a.state_, b.state_), discards};
  const Value first = a.settled();
  return {first + b.settled(), a.mask_ && b.mask_ ? a.mask_ | b.mask_ : Value(),
          std::max(a.once_settled(), b.once_settled()), discards};
}

Cotangent operator-(const Cotangent& a) { return {-a.value_, a.mask_, a.state_, a.discards_}; }
Cotangent operator*(const Cotangent& a, Value coefficient) {
  return a.scaled(a.value_ * coefficient);
}
Cotangent operator/(const Cotangent& a, Value coefficient) {
  return a.scaled(a.value_ / coefficient);
}

Cotangent convert(const Cotangent& a, DType dtype) {
  return {convert(a.value_, dtype), a.mask_, a.state_, a.discards_};
}

Cotangent sum(const Cotangent& a, const Ints& axes) {
  if (axes.empty()) return a;
  const Value any_kept = a.mask_ ? reduce(ir::OpKind::ReduceMax, a.mask_, axes) : Value();
  return {sum(a.settled(), axes), any_kept, a.once_settled(), a.discards_};
}

Cotangent pad_with_zeros(const Cotangent& a, const Ints& low, const Ints& high,
                         const Ints& interior) {
  const auto padded = [&](Value x) {
    return pad(x, ir::full({x.dtype(), {}}, 0), low, high, interior);
  };
  const Value value = padded(a.value_);
  if (value == a.value_) return a;
  return {value, padded(a.mask()), a.state_, a.discards_};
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

void Accumulator::add_into(const ir::Type& type, Sparse term) {
  type_ = type;
  sparse_terms_.push_back({std::move(term), type.shape, ir::Builder::current().location()});
}

void Accumulator::pass_sparse_terms(Accumulator& other, const ir::Type& type) {
  for (SparseTerm& term : std::exchange(sparse_terms_, {})) {
    term.location = ir::Builder::current().location();
    other.type_ = type;
    other.sparse_terms_.push_back(std::move(term));
  }
}

std::optional<Cotangent> Accumulator::total() {
  if (!sparse_terms_.empty()) total_ = lend(type_);
  return total_ ? std::optional(convert(*total_, type_.dtype)) : std::nullopt;
}

Value Accumulator::settled(const ir::Type& type) {
  const std::optional<Cotangent> sum = total();
  return sum ? sum->settled() : ir::full(type, 0);
}

Cotangent Accumulator::lend(const ir::Type& type) {
  const DType wide = accumulator_of(type.dtype);
  const std::optional<Cotangent> dense = std::exchange(total_, std::nullopt);
  Value sum = dense ? convert(dense->settled(), wide) : ir::full(type.with(wide), 0);
  const bool is_masked =
      (!dense || dense->mask_) &&
      ((dense && dense->discards_) || std::ranges::any_of(sparse_terms_, &SparseTerm::discards));
  Value mask = dense ? dense->mask_ : Value();
  ir::Builder& builder = ir::Builder::current();
  const ir::Location own = builder.location();
  for (const SparseTerm& term : std::exchange(sparse_terms_, {})) {
    builder.set_location(term.location);
    sum = reshape(term.add(reshape(sum, term.shape)), type.shape);
    if (!is_masked) continue;
    const Value reached = reshape(term.mask(), type.shape);
    mask = mask ? mask | reached : reached;
  }
  builder.set_location(own);
  return is_masked ? Cotangent::zero_outside(sum, mask) : Cotangent(sum);
}

void Accumulator::restore(const ir::Type& type, const Cotangent& sum) {
  type_ = type;
  if (is_splat(sum.value_, 0)) return;
  total_ = total_ ? convert(*total_, sum.type().dtype) + sum : sum;
}

}  // namespace tangram::ad
