#include "compiler/ad/custom.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "compiler/ad/limits/limits.h"
#include "compiler/ad/linearity.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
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

constexpr std::string_view kNoRule = "there is no derivative here: ";

// The `count` arguments of a rule that follow x… and y….
Values seeds_of(const Bound& rule, size_t count) {
  const Values arguments = values_of(rule.function.arguments());
  return all_after(first_of(arguments, arguments.size() - rule.captured.size()),
                   arguments.size() - rule.captured.size() - count);
}

// The pullback takes what is `known`, and then cotangents like `y`.
absl::StatusOr<Values> by_transposing(Bound pullback, const Values& known, const Values& y,
                                      const Values& dx) {
  TG_ASSIGN_OR_RETURN(const ir::Graph plain,
                      without_limits(pullback.function, seeds_of(pullback, y.size())));
  pullback.function = plain.entry();
  TG_RETURN_IF_ERROR(verify_linear_in(pullback.function, seeds_of(pullback, y.size())).status());
  std::vector<LinearOp::Operand> arguments =
      map(concat(known, map(y, ir::zeros_like), pullback.captured),
          [](Value value) { return LinearOp::Operand{value.type(), value}; });
  std::vector<Accumulator> dy(y.size());
  for (size_t i = 0; i < y.size(); ++i) {
    if (is_inexact(y[i].dtype())) arguments[known.size() + i].accumulator = &dy[i];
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
    return by_transposing(pullback, concat(inputs, outputs), outputs, dx)
        .value_or(failing_like(outputs, kNoForwardMode));
  };
  return with_both_modes(x, f, forward, inlining(pullback));
}

absl::StatusOr<Values> custom_jvp_and_vjp(const Values& x, const Bound& f, const Bound& rule,
                                          const Bound& pullback) {
  return with_both_modes(x, f, inlining(rule), inlining(pullback));
}

absl::StatusOr<Values> unless_differentiated(const Values& x, const Bound& f, const Bound& other) {
  return switch_on(mark(ir::full({DType::i32, {}}, 0), {ir::Role::kDifferentiated}), 2,
                   [&](int64_t branch) { return (branch == 0 ? f : other)(x); });
}

absl::StatusOr<Values> differentiated_results(const ir::Control& op) {
  const auto is_choice = [](ir::Op own) {
    return own.kind() == ir::OpKind::Switch &&
           has_role(own.roles().inputs[0], ir::Role::kDifferentiated);
  };
  ir::Builder& builder = ir::Builder::current();
  if (std::ranges::none_of(op.regions[0].ops(), is_choice)) return builder.clone(op.op, op.all());
  return interpret(op.regions[0], op.all(), [&](ir::Op own, const Values& operands) {
    if (!is_choice(own)) return builder.clone(own, operands);
    const ir::Control choice(own, operands);
    return choice.call(std::ssize(choice.regions) - 1, {});
  });
}

absl::StatusOr<ir::Graph> linear_part(ir::Function rule, size_t count) {
  const std::vector<ir::Parameter> parameters = rule.arguments();
  const size_t known = parameters.size() - count;
  Ints wrt = inexact_positions(parameters);
  std::erase_if(wrt, [&](int64_t i) { return std::cmp_less(i, known); });
  const Ints of = inexact_positions(rule.results());
  TG_ASSIGN_OR_RETURN(const Linearized parts, linearize(rule, wrt, of));
  const ir::ValueSet varying =
      ir::Flow(parts.primal.ops()).downstream(pick(values_of(parts.primal.arguments()), wrt));
  const Values residuals = all_after(values_of(parts.primal.results()), rule.results().size());
  if (!positions_among(residuals, varying).empty())
    return error(ErrorKind::no_derivative, "it is not linear in the tangents");

  ir::Graph graph = ir::Graph::beside(rule);
  ir::Builder builder(graph.add_function("rule", rule.location()));
  const ir::Builder::Scope scope(builder);
  const Values own = builder.add_arguments(parameters);
  const Values tangents = parts.tangents_at(
      concat(first_of(own, known), map(all_after(own, known), ir::zeros_like)), pick(own, wrt));
  Values results = map(values_of(rule.results()), ir::zeros_like);
  for (size_t i = 0; i < of.size(); ++i) results[of[i]] = tangents[i];
  TG_RETURN_IF_ERROR(builder.finish_unnamed(results));
  graph.entry().erase_unused_ops();
  return graph;
}

absl::StatusOr<Values> linear_map(const Values& x, const ir::Types& y,
                                  const std::optional<Bound>& f,
                                  const absl::StatusOr<Bound>& transpose) {
  if (!f && !transpose.ok()) return transpose.status();
  const auto forward = [&](const Values& own) {
    if (f) return (*f)(own);
    const Values zeros = map(y, [](const ir::Type& type) { return full(type, 0); });
    return by_transposing(*transpose, {}, zeros, own).value_or(failing_like(zeros, kNoForwardMode));
  };
  return with_rule(ir::OpKind::LinearMap, x, forward, [&](const Values& seeds) {
    if (transpose.ok()) return (*transpose)(seeds);
    return failing_like(x, fmt::format("{}{}", kNoRule, transpose.status().message()));
  });
}

Value without_derivative(Value x, const std::string& reason) {
  if (!is_inexact(x.dtype())) return x;
  const auto rule = [&](const Values& own) {
    return Values{
        require(own[2], ir::full({DType::boolean, {}}, 0), fmt::format("{}{}", kNoRule, reason))};
  };
  return with_rule(
             ir::OpKind::CustomJvp, {x}, [](const Values& own) { return own; }, rule)
      .value()[0];
}

absl::Status check_rule_exists(ir::Function rule) {
  for (const ir::Op op : rule.ops()) {
    if (op.kind() == ir::OpKind::Require && op.get(ir::attr::message).starts_with(kNoRule))
      return at(op.location().place(),
                error(ErrorKind::no_derivative, "{}", op.get(ir::attr::message)));
  }
  return absl::OkStatus();
}

absl::Status check_forward_mode(ir::Function function) {
  return refuse_failing(function, kNoForwardMode);
}

absl::Status check_tangents_exist(ir::Function derivative) {
  return refuse_failing(derivative, kNoForwardMode, /*looks_into_rules=*/false);
}

absl::Status check_reverse_mode(ir::Function function) {
  TG_RETURN_IF_ERROR(check_rule_exists(function));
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
