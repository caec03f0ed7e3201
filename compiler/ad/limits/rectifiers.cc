#include "compiler/ad/limits/rectifiers.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "compiler/ir/marks.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// Two values that are equal there, in a fixed order. Null stands for zero.
using Corner = std::pair<void*, void*>;

Corner where_equal(Value a, Value b) { return std::minmax(a.opaque(), b.opaque(), std::less()); }

Corner where_zero(Value x) {
  while (x.is(Neg) || x.is(Convert) || x.is(Mul) || x.is(Div)) {
    const Op op = x.producer();
    const bool has_two = x.is(Mul) || x.is(Div);
    if (has_two && !splat_of(op.lhs()) && !splat_of(op.rhs())) break;
    x = op.operand(has_two && splat_of(op.lhs()) ? 1 : 0);
  }
  return x.is(Sub) ? where_equal(x.producer().lhs(), x.producer().rhs()) : where_equal(x, {});
}

bool is_rectifier(Value x) { return has_role(x, ir::Role::kKink) && note_of(x).order == 0; }

std::optional<Corner> corner_of(Op op) {
  if (op.kind() == Abs || is_rectifier(op.result())) return where_zero(op.operand(0));
  if (op.kind() != Max && op.kind() != Min) return std::nullopt;
  if (is_splat(op.lhs(), 0)) return where_zero(op.rhs());
  return is_splat(op.rhs(), 0) ? where_zero(op.lhs()) : where_equal(op.lhs(), op.rhs());
}

}  // namespace

ir::ValueSet kinks_that_meet_a_rectifier(const std::vector<Op>& ops) {
  absl::flat_hash_map<Corner, ir::Values> by_corner;
  for (Op op : ops) {
    if (const std::optional<Corner> corner = corner_of(op))
      by_corner[*corner].push_back(op.result());
  }
  ir::ValueSet found;
  for (const auto& [corner, kinks] : by_corner) {
    if (kinks.size() > 1 && std::ranges::any_of(kinks, is_rectifier))
      found.insert(kinks.begin(), kinks.end());
  }
  return found;
}

}  // namespace tangram::ad
