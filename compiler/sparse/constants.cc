#include "compiler/sparse/constants.h"

#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/ir/inputs_first.h"
#include "compiler/sparse/pattern.h"

namespace tangram::sparse {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

Values inputs_of(Value x) {
  const Op op = x.producer();
  if (!op) return {};
  return passes_on(op.kind()) ? Values{op.input()} : op.operands();
}

}  // namespace

bool Constants::may_be_known(Value x) {
  const auto decide = [&](Value own) {
    const Op op = own.producer();
    // A loop over unknown values may still count, and stack its indices for its derivative.
    const bool may_count = op && ir::is_control(op.kind()) && !is_inexact(own.dtype());
    const bool has_known_inputs = op && std::ranges::all_of(inputs_of(own), [&](Value input) {
                                    return may_be_known_.at(input);
                                  });
    may_be_known_[own] = may_count || has_known_inputs;
  };
  inputs_first(x, inputs_of, [&](Value own) { return !may_be_known_.contains(own); }, decide);
  return may_be_known_.at(x);
}

void Constants::evaluate(Op op) {
  Facts operands = map(op.operands(), [&](Value x) {
    const auto found = elements_.find(x);
    return found == elements_.end() ? Fact() : Fact{found->second};
  });
  PatternFinder finder(0);
  const Facts results =
      ir::is_control(op.kind())
          ? finder.run_control(op, std::move(operands)).value_or(Facts(op.results().size()))
          : PlainRule(op).apply(std::move(operands), finder.pool());
  assign(elements_, op.results(), ir::map(results, &Fact::elements));
}

std::optional<Array> Constants::of(Value x) {
  if (!may_be_known(x)) return std::nullopt;
  inputs_first(
      x, inputs_of, [&](Value own) { return may_be_known_.at(own) && !elements_.contains(own); },
      [&](Value own) { evaluate(own.producer()); });
  return elements_.at(x);
}

}  // namespace tangram::sparse
