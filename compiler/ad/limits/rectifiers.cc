#include "compiler/ad/limits/rectifiers.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "compiler/composites/marks.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// Two values that are equal there, in a fixed order. Null stands for zero.
using Corner = std::pair<void*, void*>;

// The operand of `x` that is zero just where `x` is, at least near there, or null.
Value zero_with(Value x) {
  constexpr std::array kThroughZero = {Neg, Convert, Expm1, Log1p, Tanh, Sinh, Asinh, Atan, Erf};
  const auto is = [&](ir::OpKind kind) { return x.is(kind); };
  if (std::ranges::any_of(kThroughZero, is)) return x.producer().operand(0);
  if (!is(Mul) && !is(Div)) return {};
  if (splat_of(x.producer().rhs())) return x.producer().lhs();
  return is(Mul) && splat_of(x.producer().lhs()) ? x.producer().rhs() : Value();
}

Value root_of(Value x) {
  while (const Value inner = zero_with(x)) x = inner;
  return x;
}

Corner where_equal(Value a, Value b);

Corner where_zero(Value x) {
  x = root_of(x);
  if (x.is(Sub)) return where_equal(x.producer().lhs(), x.producer().rhs());
  return {nullptr, x.opaque()};
}

Corner where_equal(Value a, Value b) {
  if (splat_of(a)) std::swap(a, b);
  if (is_splat(b, 0) || root_of(a) == root_of(b)) return where_zero(a);
  if (is_splat(b, 1) && a.is(Exp)) return where_zero(a.producer().input());
  return std::minmax(a.opaque(), b.opaque(), std::less());
}

bool is_rectifier(Value x) { return has_role(x, ir::Role::kKink) && note_of(x).order == 0; }

std::optional<Corner> corner_of(Op op) {
  if (op.kind() == Abs || is_rectifier(op.result())) return where_zero(op.operand(0));
  if (is_threshold(op))
    op = op.operand(0).producer();
  else if (op.kind() != Max && op.kind() != Min)
    return std::nullopt;
  return where_equal(op.lhs(), op.rhs());
}

}  // namespace

bool is_threshold(Op op) {
  if (op.kind() != Select) return false;
  const Value condition = op.operand(0);
  if (!condition.is(Lt) && !condition.is(Le) && !condition.is(Gt) && !condition.is(Ge))
    return false;
  const Op test = condition.producer();
  return is_float(test.lhs().dtype()) && !test.lhs().is(Mark) && !test.rhs().is(Mark);
}

ir::ValueSet edges_among(const std::vector<Op>& ops) {
  absl::flat_hash_map<Corner, ir::Values> by_corner;
  for (Op op : ops) {
    if (const std::optional<Corner> corner = corner_of(op))
      by_corner[*corner].push_back(op.result());
  }
  ir::ValueSet found;
  for (const auto& [corner, kinks] : by_corner) {
    const auto thresholds =
        std::ranges::count_if(kinks, [](Value x) { return is_threshold(x.producer()); });
    const bool has_one_sided = thresholds > 0 || std::ranges::any_of(kinks, is_rectifier);
    if (has_one_sided && std::ssize(kinks) > std::max<int64_t>(thresholds, 1))
      found.insert(kinks.begin(), kinks.end());
  }
  return found;
}

}  // namespace tangram::ad
