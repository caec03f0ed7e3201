#include "compiler/ad/limits/clusters.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/ad/limits/words.h"
#include "compiler/ad/rules/matrix_algebra.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"

namespace tangram::ad {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A plain derivative may lose this share of its digits before a gap counts as a cluster.
constexpr double kDigitsLost = 0.35;
// A function need not vary on the scale of a small value, so a gap is also held against this share
// of the largest value, and of 1.
constexpr double kLeastScale = 0x1p-5;

// What turns each column of `vectors` to the sign or phase of its like in `model`, if it has one.
Value phases_towards(Value model, Value vectors) {
  const Value overlap = sum(model * conj(vectors), {model.rank() - 2});
  return select(greater(abs(overlap), 0.5), sign(overlap), 1);
}

}  // namespace

Clusters::Clusters(ir::Op factorization, const ir::Note& note)
    : op_(factorization),
      note_(note),
      is_svd_(calls(op_, ir::kSvd)),
      values_(op_.results()[is_svd_ ? 1 : 0]) {
  const ir::Shape shape = values_.shape();
  const Ints along = {values_.rank() - 1};
  largest_ = unreduce(reduce(ReduceMax, abs(values_), along), shape, along);
  const Value scale = maximum(abs(values_), maximum(largest_, 1) * kLeastScale);
  if (has_block_sizes(op_)) {
    const Value is_padding = past_the_factors(op_, concat(shape, ir::Shape{shape.back()}));
    values_ = select(diagonal_of(is_padding), kNaN, values_);
  }
  // Each order divides by the gap again. In a large matrix, one pair is a small part of the whole.
  const auto order = static_cast<double>(note_.order);
  const double share = std::pow(ir::epsilon_of(values_.dtype()), kDigitsLost / order);
  radius_ = scale * (2 * share) / everywhere(extent_value(shape.back(), scale.dtype()), scale);
}

// To the value before. A singular value also meets its own negative at zero.
Value Clusters::nearest_gaps() const {
  const Value gaps =
      abs(values_ - shifted(values_, Array::scalar(values_.dtype(), kNaN), values_.rank() - 1, 1));
  return is_svd_ ? select(less(gaps, values_), gaps, values_) : gaps;
}

Value Clusters::doubt() const {
  const Value gaps = nearest_gaps();
  const Value ratios = select(at_most(gaps, radius_), maximum(largest_, 1) / gaps, 0);
  const Value worst = convert(reduce(ReduceMax, ratios, ir::all_axes(gaps.rank())), DType::f64);
  const auto order = static_cast<double>(note_.order);
  return pow(maximum(worst, 0), order) * ir::epsilon_of(gaps.dtype());
}

Value Clusters::any_is_small() const {
  return any_of(at_most(nearest_gaps(), radius_) & greater(largest_, 0) &
                less(abs(values_), maximum(largest_, 1) / 16));
}

Value Clusters::any_matrix_is_zero() const {
  return any_of(equal(nearest_gaps(), 0) & equal(largest_, 0));
}

Value Clusters::shortest_step() const {
  const Value joins = convert(at_most(nearest_gaps(), radius_), values_.dtype());
  const Value noise = noise_beside(joins, op_);  // Relative, since the largest of these is 1.
  const Value steps = convert(sum(joins, {joins.rank() - 1}) * noise * 2, DType::f64);
  return maximum(reduce(ReduceMax, steps, ir::all_axes(steps.rank())), 0);
}

Value Clusters::shifts(const Offset& offset) const {
  const ir::Shape pairs = concat(values_.shape(), ir::Shape{values_.shape().back()});
  const Ints others = {values_.rank()};
  const auto count = [&](Value flags) { return sum(convert(flags, values_.dtype()), others); };
  const Value gaps = abs(by_row(values_, pairs) - by_column(values_, pairs));
  const Value radii = maximum(by_row(radius_, pairs), by_column(radius_, pairs));
  const Value is_near = at_most(gaps, radii);
  const Value members = count(is_near);
  const Value rank = count(is_near & ir::where_row(is_svd_ ? Le : Ge, pairs));
  // About the cluster's middle, so that a function's step at that value lies between its members.
  Value place = (2 * rank - 1 - members) / members;
  if (is_svd_) place = select(at_most(values_, radius_), rank / members, place);

  const Value is_zero = at_most(abs(values_), largest_ * std::sqrt(ir::epsilon_of(gaps.dtype())));
  const Value narrow = select(is_zero, largest_, abs(values_));
  const Value own = select(everywhere(offset.is_wide, values_), maximum(largest_, 1), narrow);
  const Value unit = everywhere(convert(offset.unit, own.dtype()), own);
  if (!is_svd_) {
    // In a retry, small positive values stay positive, for the sake of a root or a logarithm.
    const Value stays_positive = less(unit, 1) & is_zero & greater(values_, 0);
    const Value side = everywhere(convert(sign(offset.step), own.dtype()), own);
    place = select(stays_positive, side * rank / members, place);
  }
  // No step carries a value past its neighbours.
  const Value room = reduce(ReduceMin, select(greater(gaps, radii), gaps, kInfinity), others);
  const Value scale =
      minimum(select(equal(largest_, 0), unit, own), room / (3 * offset.longest_step));

  // With equal spreads, a function such as 1/λ between two factorizations would close the gaps.
  const double turn = static_cast<double>(note_.seed) * std::numbers::phi;
  const double spread = 1 - 0.5 * (turn - std::floor(turn));
  return select(greater(members, 0),
                place * scale * everywhere(convert(offset.step * spread, scale.dtype()), scale), 0);
}

// The change is fixed by the true run, so that all that follows is smooth in the step.
Values Clusters::spread(ir::Op factorization, Values operands, const Offset& offset) const {
  const Values truth = op_.results();
  const Value left = truth[is_svd_ ? 0 : 1];
  const Value right = is_svd_ ? truth[2] : ir::adjoint(left);
  const Value weights = by_column(convert(shifts(offset), left.dtype()), left.shape());
  operands[0] = operands[0] + ir::matmul(left * weights, right);

  Values factors = ir::Builder::current().clone(factorization, operands);
  Value& vectors = factors[is_svd_ ? 0 : 1];
  const Value phases = phases_towards(left, vectors);
  vectors = vectors * by_column(phases, left.shape());
  if (is_svd_) factors[2] = factors[2] * by_row(conj(phases), right.shape());
  return factors;
}

}  // namespace tangram::ad
