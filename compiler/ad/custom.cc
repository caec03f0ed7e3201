#include "compiler/ad/custom.h"

#include <string>
#include <string_view>

#include "compiler/ad/limits/limits.h"
#include "compiler/ad/linearity.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/control.h"

namespace tangram::ad {
namespace {

using ir::Bound;
using ir::Value;
using ir::Values;
constexpr std::string_view kNoForwardMode =
    "this custom_vjp has no forward mode: its rule is not linear in the cotangent, or has a while "
    "loop without a bound\n"
    "help: use reverse mode (grad, vjp, jacrev), or give a custom_jvp instead";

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
      each(join(x, y, each(y, ir::zeros_like), pullback.captured),
           [](Value value) { return LinearOp::Operand{value.type(), value}; });
  std::vector<Accumulator> dy(y.size());
  for (size_t i = 0; i < y.size(); ++i) {
    if (is_inexact(y[i].dtype())) arguments[x.size() + y.size() + i].accumulator = &dy[i];
  }
  TG_RETURN_IF_ERROR(pull_back(pullback.function, arguments, each(dx, [](Value seed) {
                                 return std::optional(Cotangent(seed));
                               })));
  Values tangents;
  for (size_t i = 0; i < y.size(); ++i) tangents.push_back(dy[i].settled(y[i].type()));
  return tangents;
}

Values failing_tangents(const Values& y) {
  return each(y, [](Value model) {
    return require(zeros_like(model), ir::full({DType::boolean, {}}, 0),
                   std::string(kNoForwardMode));
  });
}

}  // namespace

absl::StatusOr<Values> custom_jvp(const Values& x, const Bound& f, const Bound& rule) {
  TG_ASSIGN_OR_RETURN(const ir::Graph plain,
                      without_limits(rule.function, seeds_of(rule, x.size())));
  const Bound linear{plain.entry(), rule.captured};
  TG_RETURN_IF_ERROR(check_rule(linear.function, seeds_of(linear, x.size())));
  return with_rule(ir::OpKind::CustomJvp, x, f, linear);
}

absl::StatusOr<Values> custom_vjp(const Values& x, const Bound& f, const Bound& pullback) {
  const auto rule = [&](const Values& own) {
    const Values known = first_of(own, own.size() - x.size());
    const Values inputs = first_of(known, x.size());
    const Values outputs = all_after(known, x.size());
    const auto forward = [&](const Values& dx) {
      const absl::StatusOr<Values> dy = by_transposing(pullback, inputs, outputs, dx);
      return dy.value_or(failing_tangents(outputs));
    };
    return with_rule(ir::OpKind::LinearMap, all_after(own, known.size()), forward,
                     [&](const Values& seeds) { return pullback(join(known, seeds)); });
  };
  return with_rule(ir::OpKind::CustomJvp, x, f, rule);
}

absl::Status check_forward_mode(ir::Function function) {
  for (ir::Op op : function.nested_ops()) {
    if (op.kind() == ir::OpKind::Require && op.spec().text("message") == kNoForwardMode)
      return at(op.location().place(), error("{}", kNoForwardMode));
  }
  return absl::OkStatus();
}

Values rule_tangents(ir::Op op) {
  return all_after(own_arguments(op, 1), op.roles().inputs.size() + op.results().size());
}

absl::Status check_rule(ir::Function rule, const Values& tangents) {
  absl::Status status = verify_linear_in(rule, tangents).status();
  if (status.ok()) return status;
  return absl::Status(
      status.code(),
      fmt::format(
          "{}\nnote: the rule of a custom_jvp has to be linear in the tangents\nhelp: give a sum "
          "of coefficients times tangents, or zeros_like; a loop in it may not test a tangent",
          status.message()));
}

}  // namespace tangram::ad
