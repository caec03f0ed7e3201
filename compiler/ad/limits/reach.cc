#include "compiler/ad/limits/reach.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "compiler/ad/limits/marking.h"
#include "compiler/ad/limits/nearby.h"
#include "compiler/ad/limits/words.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

constexpr std::array kVaryOnScaleOne = {Exp,  Expm1, Tanh, Logistic, Erf, Erfc,
                                        Sinh, Cosh,  Sin,  Cos,      Atan};
// These vary on the scale of their operand, or divisor.
constexpr std::array kPowerLaws = {Div, Sqrt, Rsqrt, Log};

bool is_negative_power(Op op) {
  const std::optional<Array> exponent = op.kind() == Pow ? splat_of(op.rhs()) : std::nullopt;
  return exponent && exponent->complex(0).real() < 0;
}

bool is_square(Value x) {
  if (x.is(Pow)) return is_splat(x.producer().rhs(), 2);
  return x.is(Mul) && x.producer().lhs() == x.producer().rhs();
}

// Whether even the ladder's first step changes an operand so little that 1 + it would hardly show.
Value is_lost_in_rounding(Value change, const Offset& offset) {
  const Value most = convert(reduce(ReduceMax, change, ir::all_axes(change.rank())), DType::f64);
  const double least = std::pow(precision_of(change.dtype()), 0.7) / offset.longest_step;
  return greater(most, 0) & less(most, abs(offset.step) * least);
}

}  // namespace

Reach::Reach(ir::Function function, const ir::ValueSet& after_spectra) {
  const std::vector<Op> ops = function.nested_ops();
  // What leaves a region is found in the next pass.
  size_t known = 0;
  do {
    known = gradual_.size();
    for (Op op : ops) follow_spectra(op, after_spectra);
  } while (gradual_.size() > known);
  Values cones;
  for (Op op : ops) {
    if (op.kind() == Mark && has_role(op.result(), ir::Role::kCone)) cones.push_back(op.result());
  }
  if (cones.empty()) return;
  for (Value x : ir::Flow(function.ops()).downstream(cones)) {
    if (!after_spectra.contains(x)) gradual_.insert(x);
  }
}

void Reach::follow_spectra(Op op, const ir::ValueSet& after_spectra) {
  const auto is_gradual = [&](Value x) { return gradual_.contains(x); };
  const auto may_jump = [&](Value x) { return after_spectra.contains(x) && !is_gradual(x); };
  const Values x = op.operands();
  if (!op.regions().empty()) {
    for (const auto& [from, to] : ir::links_of_regions(op)) {
      if (is_gradual(from)) gradual_.insert(to);
      if (spectra_.contains(from)) spectra_.insert(to);
    }
  } else if (op.kind() == CustomCall) {
    if (!is_suspect(op)) return;
    const Value values = op.results()[calls(op, ir::kSvd) ? 1 : 0];
    spectra_.insert(values);
    gradual_.insert(values);
  } else if (std::ranges::any_of(x, is_gradual) && std::ranges::none_of(x, may_jump)) {
    gradual_.insert(op.result());
  }
}

// As x² + s², whose scale is s.
bool Reach::is_softened_square(Value x) const {
  if (!x.is(Add)) return false;
  const Op sum = x.producer();
  return (is_square(sum.lhs()) && !gradual_.contains(sum.rhs())) ||
         (is_square(sum.rhs()) && !gradual_.contains(sum.lhs()));
}

// Or of a multiple, or of a shifted one.
bool Reach::is_power_of_a_spectrum(Value x) const {
  constexpr std::array kOfOne = {BroadcastInDim, Reshape, Convert, Neg, Abs, Sqrt};
  constexpr std::array kOfTwo = {Add, Sub, Mul, Div};
  const auto is = [&](ir::OpKind kind) { return x.is(kind); };
  while (!spectra_.contains(x)) {
    if (std::ranges::any_of(kOfOne, is) || is_square(x)) {
      x = x.producer().operand(0);
      continue;
    }
    if (std::ranges::none_of(kOfTwo, is)) return false;
    const Op op = x.producer();
    if (gradual_.contains(op.lhs()) == gradual_.contains(op.rhs())) return false;
    x = gradual_.contains(op.lhs()) ? op.lhs() : op.rhs();
  }
  return true;
}

bool Reach::is_multiple_of_a_length(Value x) const {
  while (x.is(Neg) || x.is(Convert) || x.is(BroadcastInDim) || x.is(Mul) || x.is(Div)) {
    Values moving = x.producer().operands();
    std::erase_if(moving, [&](Value own) { return !gradual_.contains(own); });
    if (moving.size() != 1) return false;
    x = moving[0];
  }
  return (x.is(Hypot) || x.is(CustomJvp)) &&
         std::ranges::any_of(x.producer().operands(),
                             [](Value own) { return has_role(own, ir::Role::kCone); });
}

Value Reach::guarded(Op op, const Values& truth, const Values& nearby, Value result,
                     const Offset& offset) const {
  const bool has_scale_one = std::ranges::count(kVaryOnScaleOne, op.kind()) > 0;
  const bool is_power_law = std::ranges::count(kPowerLaws, op.kind()) > 0 || is_negative_power(op);
  if (!has_scale_one && !is_power_law) return result;
  const size_t which = op.kind() == Div ? 1 : 0;
  const Value operand = op.operands()[which];
  if (!gradual_.contains(operand) || !is_inexact(result.dtype())) return result;
  const bool has_pole = is_power_law && !is_softened_square(operand);
  if (has_pole && !is_power_of_a_spectrum(operand)) return result;

  const Value size = abs(truth[which]);
  const Value reach = has_scale_one ? maximum(size / 2, 1) : size;
  const Value change = abs(nearby[which] - truth[which]);
  Value misleads = greater(change, reach) & greater(reach, 0);
  // The pole may cancel, as in sin(s)/s. So only the first step is given up, which is enough to
  // keep the plain derivative from standing if no limit is found.
  if (has_pole)
    misleads = misleads & everywhere(equal(abs(offset.step), offset.longest_step), size);
  // The linear term of an exponential has to cancel for the function to be smooth at the tip.
  if (op.kind() == Exp && is_multiple_of_a_length(operand))
    misleads = misleads | everywhere(is_lost_in_rounding(change, offset), size);
  return select(misleads, std::numeric_limits<double>::quiet_NaN(), result);
}

}  // namespace tangram::ad
