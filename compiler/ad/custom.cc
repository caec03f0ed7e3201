#include "compiler/ad/custom.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "compiler/ad/limits/limits.h"
#include "compiler/ad/linearity.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/control.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Bound;
using ir::Value;
using ir::Values;

constexpr std::string_view kNoForwardMode =
    "this custom_vjp has no forward mode: its rule is not linear in the cotangent, passes it to a "
    "custom_call, or has a while loop without a bound\n"
    "help: use reverse mode (grad, vjp, jacrev), or give both rules, as custom_jvp(f, rule, "
    "pullback)";

constexpr std::string_view kNoReverseMode =
    "this custom_jvp has no reverse mode: its rule passes a tangent to a custom_call, which cannot "
    "be transposed\n"
    "help: use forward mode (jvp, jacfwd), or give custom_jvp a pullback after its rule";

// The `count` arguments of a rule that follow x… and y….
Values seeds_of(const Bound& rule, size_t count) {
  const Values arguments = values_of(rule.function.arguments());
  return all_after(first_of(arguments, arguments.size() - rule.captured.size()),
                   arguments.size() - rule.captured.size() - count);
}

absl::StatusOr<Values> by_transposing(Bound pullback, const Values& x, const Values& y,
                                      const Values& dx) {
  TG_ASSIGN_OR_RETURN(const ir::Graph plain,
                      without_limits(pullback.function, seeds_of(pullback, y.size())));
  pullback.function = plain.entry();
  TG_RETURN_IF_ERROR(verify_linear_in(pullback.function, seeds_of(pullback, y.size())).status());
  std::vector<LinearOp::Operand> arguments =
      map(concat(x, y, map(y, ir::zeros_like), pullback.captured),
          [](Value value) { return LinearOp::Operand{value.type(), value}; });
  std::vector<Accumulator> dy(y.size());
  for (size_t i = 0; i < y.size(); ++i) {
    if (is_inexact(y[i].dtype())) arguments[x.size() + y.size() + i].accumulator = &dy[i];
  }
  TG_RETURN_IF_ERROR(pull_back(pullback.function, arguments,
                               map(dx, [](Value seed) { return std::optional(Cotangent(seed)); })));
  Values tangents;
  for (size_t i = 0; i < y.size(); ++i) tangents.push_back(dy[i].settled(y[i].type()));
  return tangents;
}

Values failing_like(const Values& models, std::string_view message) {
  return map(models, [&](Value model) {
    return require(zeros_like(model), ir::full({DType::boolean, {}}, 0), std::string(message));
  });
}

// A saved graph may word the reason otherwise, so only what comes before it counts.
absl::Status refuse_failing(ir::Function function, std::string_view message,
                            bool looks_into_rules = true) {
  for (ir::Op op : function.ops()) {
    if (op.kind() == ir::OpKind::Require &&
        op.get(ir::attr::message).starts_with(message.substr(0, message.find(':'))))
      return at(op.location().place(), error(ErrorKind::no_derivative, "{}", message));
    for (ir::Function region : looks_into_rules ? op.regions() : running_regions(op))
      TG_RETURN_IF_ERROR(refuse_failing(region, message, looks_into_rules));
  }
  return absl::OkStatus();
}

// From x…, y… and the tangents of x or the cotangents of y, to those of the other.
using Derivative = absl::FunctionRef<Values(const Values& x, const Values& y, const Values& seeds)>;

// Neither is checked for linearity, or against the other.
absl::StatusOr<Values> with_both_modes(const Values& x, const Bound& f, Derivative forward,
                                       Derivative reverse) {
  return with_rule(ir::OpKind::CustomJvp, x, f, [&](const Values& own) {
    const Values known = first_of(own, own.size() - x.size());
    const Values inputs = first_of(known, x.size());
    const Values outputs = all_after(known, x.size());
    return with_rule(
        ir::OpKind::LinearMap, all_after(own, known.size()),
        [&](const Values& dx) { return forward(inputs, outputs, dx); },
        [&](const Values& seeds) { return reverse(inputs, outputs, seeds); });
  });
}

auto inlining(const Bound& rule) {
  return [&](const Values& x, const Values& y, const Values& seeds) {
    return rule(concat(x, y, seeds));
  };
}

// The user's own code, whose linearity has to be taken on trust.
bool passes_tangents_outside(ir::Function rule, const Values& tangents) {
  return std::ranges::any_of(ir::Flow(rule.ops()).downstream(tangents),
                             [](Value x) { return calls(x.producer(), ir::kExtern); });
}

}  // namespace

absl::StatusOr<Values> custom_jvp(const Values& x, const Bound& f, const Bound& rule) {
  if (passes_tangents_outside(rule.function, seeds_of(rule, x.size()))) {
    return with_both_modes(x, f, inlining(rule),
                           [](const Values& inputs, const Values&, const Values&) {
                             return failing_like(inputs, kNoReverseMode);
                           });
  }
  TG_ASSIGN_OR_RETURN(const ir::Graph plain,
                      without_limits(rule.function, seeds_of(rule, x.size())));
  const Bound linear{plain.entry(), rule.captured};
  TG_RETURN_IF_ERROR(check_rule(linear.function, seeds_of(linear, x.size())));
  return with_rule(ir::OpKind::CustomJvp, x, f, linear);
}

absl::StatusOr<Values> custom_vjp(const Values& x, const Bound& f, const Bound& pullback) {
  const auto forward = [&](const Values& inputs, const Values& outputs, const Values& dx) {
    return by_transposing(pullback, inputs, outputs, dx)
        .value_or(failing_like(outputs, kNoForwardMode));
  };
  return with_both_modes(x, f, forward, inlining(pullback));
}

absl::StatusOr<Values> custom_jvp_and_vjp(const Values& x, const Bound& f, const Bound& rule,
                                          const Bound& pullback) {
  return with_both_modes(x, f, inlining(rule), inlining(pullback));
}

absl::Status check_forward_mode(ir::Function function) {
  return refuse_failing(function, kNoForwardMode);
}

absl::Status check_tangents_exist(ir::Function derivative) {
  return refuse_failing(derivative, kNoForwardMode, /*looks_into_rules=*/false);
}

absl::Status check_reverse_mode(ir::Function function) {
  return refuse_failing(function, kNoReverseMode);
}

Values rule_tangents(ir::Op op) {
  return all_after(own_arguments(op, 1), op.roles().inputs.size() + op.results().size());
}

absl::Status check_rule(ir::Function rule, const Values& tangents) {
  absl::Status status = verify_linear_in(rule, tangents).status();
  if (status.ok()) return status;
  return reworded(
      as_kind(ErrorKind::no_derivative, status),
      fmt::format(
          "{}\nnote: the rule of a custom_jvp has to be linear in the tangents\nhelp: give a sum "
          "of coefficients times tangents, or zeros_like; a loop in it may not test a tangent",
          status.message()));
}

}  // namespace tangram::ad
