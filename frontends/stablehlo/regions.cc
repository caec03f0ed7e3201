#include "frontends/stablehlo/regions.h"

#include <algorithm>

#include "compiler/composites/ordering.h"
#include "compiler/support/status.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

bool has_scalars(const std::vector<ir::Parameter>& parameters, const std::vector<DType>& dtypes) {
  return std::ranges::equal(parameters, dtypes, [](const ir::Parameter& parameter, DType dtype) {
    return parameter.value.type() == ir::Type{dtype, {}};
  });
}

// The comparisons of `a < b || (a == b && …)`, the major first. Empty for any other expression.
std::vector<ir::Op> lexicographic_tests(Value precedes) {
  std::vector<ir::Op> tests;
  const auto is_strict = [](Value test) { return test.is(Lt) || test.is(Gt); };
  while (!is_strict(precedes)) {
    if (!precedes.is(Or)) return {};
    const ir::Op either = precedes.producer();
    if (!is_strict(either.lhs()) || !either.rhs().is(And)) return {};
    const ir::Op tie = either.rhs().producer();
    tests.push_back(either.lhs().producer());
    if (!tie.lhs().is(Eq) || tie.lhs().producer().operands() != tests.back().operands()) return {};
    precedes = tie.rhs();
  }
  tests.push_back(precedes.producer());
  return tests;
}

}  // namespace

absl::Status check_region(ir::Function region, const std::vector<DType>& arguments,
                          const std::vector<DType>& results) {
  if (!has_scalars(region.arguments(), arguments) || !has_scalars(region.results(), results)) {
    return error("has a region whose arguments or results do not match its operands");
  }
  for (ir::Op op : region.ops()) {
    if (op.result().rank() == 0 && (ir::is_elementwise(op.kind()) || op.kind() == Constant))
      continue;
    return error("is supported only with elementwise ops on scalars in its region");
  }
  return absl::OkStatus();
}

Values map_region(ir::Function region, const Values& tensors) {
  ir::ValueMap<Value> mapped;
  for (const ir::Parameter& parameter : region.arguments())
    mapped.emplace(parameter.value, tensors[mapped.size()]);
  for (ir::Op op : region.ops()) {
    mapped.emplace(op.result(),
                   op.kind() == Constant
                       ? ir::full(tensors[0].shape(), op.elements())
                       : ir::Builder::current().create(op.spec(), lookup(mapped, op.operands())));
  }
  return lookup(mapped, values_of(region.results()));
}

std::optional<ir::OpKind> combiner_in(ir::Function region) {
  const Values results = values_of(region.results());
  const ir::Op op = results[0].producer();
  if (results.size() != 1 || !op ||
      !std::ranges::is_permutation(op.operands(), values_of(region.arguments())))
    return std::nullopt;
  const ir::OpKind kind = op.kind();
  if (results[0].dtype() == DType::boolean && (kind == Or || kind == And))
    return kind == Or ? Max : Min;
  return kind == Add || kind == Mul || kind == Max || kind == Min ? std::optional(kind)
                                                                  : std::nullopt;
}

// Equal ops are one value, so a side of a test is a key of the left elements alone exactly if it is
// the same value when the left elements are compared with themselves.
absl::StatusOr<Values> keys_for_comparator(ir::Function comparator, const Values& tensors) {
  const auto tests_on = [&](bool left_is_twin, bool right_is_twin) {
    Values arguments;
    for (Value x : tensors) {
      for (bool is_twin : {left_is_twin, right_is_twin})
        arguments.push_back(is_twin ? stop_gradient(x) : x);
    }
    return lexicographic_tests(map_region(comparator, arguments)[0]);
  };
  const std::vector<ir::Op> mixed = tests_on(false, true);
  const std::vector<ir::Op> left = tests_on(false, false);
  const std::vector<ir::Op> right = tests_on(true, true);

  Values keys;
  bool is_understood =
      !mixed.empty() && left.size() == mixed.size() && right.size() == mixed.size();
  for (size_t i = 0; is_understood && i < mixed.size(); ++i) {
    const Value key = left[i].lhs();
    const bool is_straight = mixed[i].operands() == Values{key, right[i].lhs()};
    is_understood =
        key == left[i].rhs() && (is_straight || mixed[i].operands() == Values{right[i].lhs(), key});
    keys = ir::concat(keys, sort_keys(key, is_straight == (mixed[i].kind() == Gt)));
  }
  if (is_understood) return keys;
  return error(
      "is supported only with a comparator that orders keys by LT or GT, one after another");
}

}  // namespace tangram::stablehlo
