#include "compiler/ad/linearity.h"

#include <algorithm>
#include <optional>

#include "compiler/ad/rules.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/flow.h"
#include "compiler/support/status.h"

namespace tangram::ad {
namespace {

using ir::Linearity;
using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

bool is_plainly_zero(Value value) { return is_splat(value, 0) || is_empty(value.shape()); }

Linearity linearity_of(Op op) {
  return op.kind() == CustomCall ? callee_of(op.spec()).traits().linearity
                                 : info(op.kind()).linearity;
}

Values inexact_ones(Values values) {
  std::erase_if(values, [](Value x) { return !is_inexact(x.dtype()); });
  return values;
}

// The values that are not zero where the linear arguments are.
class Offsets {
 public:
  Offsets(ir::Function function, const ir::ValueSet& linear) {
    for (Value argument : values_of(function.arguments())) {
      if (!linear.contains(argument)) values_.insert(argument);
    }
    for (size_t before = SIZE_MAX; before != values_.size();) {
      before = values_.size();
      sweep(function);
    }
  }

  bool contains(Value value) const { return values_.contains(value) && !is_empty(value.shape()); }

 private:
  void sweep(ir::Function function) {
    for (Op op : function.ops()) {
      if (!ir::is_control(op.kind())) {
        for (Value result : has_offset(op) ? op.results() : Values()) values_.insert(result);
        continue;
      }
      const std::vector<ir::Link> links = links_of_regions(op);
      follow(links);
      for (ir::Function region : op.regions()) sweep(region);
      follow(links);
    }
  }

  void follow(const std::vector<ir::Link>& links) {
    for (const auto& [from, to] : links) {
      if (contains(from) && is_inexact(from.dtype())) values_.insert(to);
    }
  }

  bool has_offset(Op op) const {
    const Linearity linearity = linearity_of(op);
    if (op.results().size() == 1 && is_plainly_zero(op.result())) return false;
    if (linearity == Linearity::Nonlinear) return true;
    const auto has_one = [&](Value x) { return contains(x); };
    if (linearity == Linearity::Multilinear) return std::ranges::all_of(op.operands(), has_one);
    if (linearity == Linearity::LinearInFirst) return contains(op.lhs());
    const Values terms = inexact_ones(op.operands());
    return terms.empty() || std::ranges::any_of(terms, has_one);
  }

  ir::ValueSet values_;
};

class Verifier {
 public:
  Verifier(ir::Function function, const Values& arguments)
      : function_(function), linear_(ir::Flow(function.ops()).downstream(arguments)) {}

  ir::ValueSet take() && { return std::move(linear_); }

  absl::Status check(ir::Function function) {
    for (Op op : function.ops()) {
      if (positions_among(op.operands(), linear_).empty()) continue;
      TG_RETURN_IF_ERROR(at(op.location().place(),
                            ir::is_control(op.kind()) ? check_control(op) : check_plain(op)));
    }
    return absl::OkStatus();
  }

  // A zero that has gone around a loop is no constant any more, and takes a search to find.
  bool is_linear_or_zero(Value value) {
    if (linear_.contains(value) || is_plainly_zero(value)) return true;
    if (!offsets_) offsets_.emplace(function_, linear_);
    return is_inexact(value.dtype()) && !offsets_->contains(value);
  }

 private:
  absl::Status check_jointly(Op op, const Values& values) {
    if (std::ranges::all_of(inexact_ones(values), [&](Value x) { return is_linear_or_zero(x); }))
      return absl::OkStatus();
    return error(ErrorKind::no_derivative,
                 "{} is not linear: it combines a linear value with one that is not zero",
                 name_for_users(op));
  }

  absl::Status check_plain(Op op) {
    const Linearity linearity = linearity_of(op);
    if (linearity == Linearity::Nonlinear || !is_inexact(op.result().dtype()))
      return error(ErrorKind::no_derivative, "{} is not linear, but is applied to a linear value",
                   name_for_users(op));
    const Values operands = op.operands();
    switch (linearity) {
      case Linearity::Multilinear:
        if (positions_among(operands, linear_).size() == 1) return absl::OkStatus();
        return error(ErrorKind::no_derivative,
                     "{} is not linear: {} of its operands are linear values", name_for_users(op),
                     operands.size() == 2 ? "both" : "several");
      case Linearity::LinearInFirst:
        if (!linear_.contains(op.rhs())) return absl::OkStatus();
        return error(ErrorKind::no_derivative, "{} is not linear: it divides by a linear value",
                     name_for_users(op));
      default: break;
    }
    return check_jointly(op, operands);
  }

  absl::Status check_control(Op op) {
    const ir::Control control(op);
    if (op.kind() == LinearMap) {
      if (positions_among(control.invariants, linear_).empty())
        return check_jointly(op, control.inputs);
      return error(ErrorKind::no_derivative, "{} is not linear in its invariants",
                   name_for_users(op));
    }
    if (op.kind() == While) TG_RETURN_IF_ERROR(check(control.regions[1]));
    const bool has_one_body = op.kind() == While || op.kind() == CustomJvp;
    // A carry is linear in every iteration, or in none; a result in every branch, or in none.
    const Ints linear = positions_among(op.results(), linear_);
    Values terms = pick(control.carries,
                        positions_among(first_of(op.results(), control.carries.size()), linear_));
    for (ir::Function region :
         first_of(control.regions, has_one_body ? 1 : control.regions.size())) {
      TG_RETURN_IF_ERROR(check(region));
      terms = concat(terms, pick(values_of(region.results()), linear));
    }
    return check_jointly(op, terms);
  }

  ir::Function function_;
  ir::ValueSet linear_;
  std::optional<Offsets> offsets_;
};

absl::StatusOr<ir::ValueSet> verify(ir::Function function, const Values& arguments,
                                    bool all_results) {
  Verifier verifier(function, arguments);
  TG_RETURN_IF_ERROR(verifier.check(function));
  const Values results = values_of(function.results());
  for (size_t i = 0; i < results.size(); ++i) {
    if ((!all_results && !is_inexact(results[i].dtype())) || verifier.is_linear_or_zero(results[i]))
      continue;
    return at(function.location().place(),
              error(ErrorKind::no_derivative,
                    "result {} is not linear: it is not zero, and depends on no linear value", i));
  }
  return std::move(verifier).take();
}

}  // namespace

absl::StatusOr<ir::ValueSet> verify_linear(ir::Function function) {
  const std::vector<ir::Parameter> arguments = function.arguments();
  const Ints marked = positions_where(arguments, &ir::Parameter::linear);
  for (int64_t i : marked) {
    if (is_inexact(arguments[i].value.dtype())) continue;
    return at(function.location().place(),
              error(ErrorKind::no_derivative, "a function cannot be linear in {}, which is {}",
                    describe_argument(arguments, i), arguments[i].value.type()));
  }
  return verify(function, pick(values_of(arguments), marked), /*all_results=*/true);
}

absl::StatusOr<ir::ValueSet> verify_linear_in(ir::Function function, const Values& arguments) {
  return verify(function, inexact_ones(arguments), /*all_results=*/false);
}

}  // namespace tangram::ad
