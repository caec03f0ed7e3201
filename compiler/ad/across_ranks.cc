#include "compiler/ad/across_ranks.h"

#include <algorithm>
#include <array>

#include "compiler/ad/activity.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/spreads.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Parameter;
using ir::Spread;
using ir::Value;
using ir::Values;
using enum Spread;

std::string describe(const Parameter& parameter) {
  const ir::Type type = parameter.value.type();
  return parameter.name.empty() ? fmt::format("{}", type)
                                : fmt::format("{} {}", parameter.name, type);
}

// Whether its result is still its operand, whole or in part, as far as a declaration goes.
bool only_views(Op op) {
  using enum ir::OpKind;
  constexpr std::array kViews = {Reshape, Transpose, Slice, Convert, Complex, Mark, CheckIndex};
  return ir::is_control(op.kind()) || calls(op, ir::kOnRanks) ||
         std::ranges::count(kViews, op.kind()) > 0;
}

// Where a linear function's arguments go.
class Paths {
 public:
  explicit Paths(ir::Function linear) : linear_(linear) {
    if (!knows_ranks(linear)) return;
    const std::vector<Parameter> arguments = linear.arguments();
    const ir::ValueSet active =
        active_values(linear, positions_where(arguments, &Parameter::linear),
                      ir::all_axes(std::ssize(linear.results())));
    Values replicated;
    Values local;
    Values bare = values_of(linear.results());
    for (Op op : linear.nested_ops()) {
      if (!active.contains(op.result())) continue;
      if (declares(op, kReplicated)) replicated.push_back(op.input());
      if (declares(op, kLocal)) local.push_back(op.input());
      if (is_collective(op)) bare.push_back(op.input());
      joins_ranks_ |= is_collective(op) || declares(op, kReplicated);
    }
    const ir::Flow flow = tangent_flow(
        linear, [](Op op) { return !declares(op, kReplicated) && !declares(op, kLocal); });
    replicated_ = flow.upstream(replicated);
    local_ = flow.upstream(local);
    // A local field may well be made from a replicated number.
    for (Op op : linear.nested_ops()) {
      if (local_.contains(op.result()) && !only_views(op)) bare = concat(bare, op.operands());
    }
    bare_ = flow.upstream(bare);
  }

  bool joins_ranks() const { return joins_ranks_; }

  // The positions of the replicated ones.
  absl::StatusOr<Ints> check_arguments() const {
    const std::vector<Parameter> arguments = linear_.arguments();
    Ints replicated;
    for (int64_t i : positions_where(arguments, &Parameter::linear)) {
      const Value x = arguments[i].value;
      if (bare_.contains(x)) {
        return error(ErrorKind::no_derivative,
                     "a derivative across ranks has to know whether {} is one tensor of all the "
                     "ranks, or each rank's own\nhelp: in the function that is differentiated, use "
                     "it only as the operand of replicated(), or only as that of local()",
                     describe(arguments[i]));
      }
      if (replicated_.contains(x) && local_.contains(x)) {
        return error(ErrorKind::no_derivative, "{} is declared both replicated and local",
                     describe(arguments[i]));
      }
      if (replicated_.contains(x)) replicated.push_back(i);
    }
    return replicated;
  }

  bool is_used_locally(Value argument) const { return local_.contains(argument); }

 private:
  ir::Function linear_;
  bool joins_ranks_ = false;
  // What reaches each kind of declaration, or else a collective or a result, without passing one.
  ir::ValueSet replicated_;
  ir::ValueSet local_;
  ir::ValueSet bare_;
};

// The positions of the replicated ones.
absl::StatusOr<Ints> check_results(ir::Function linear, std::string_view needs_replicated = {}) {
  const ir::Spreads spreads(linear);
  const Values results = values_of(linear.results());
  Ints replicated;
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const Op last = results[i].producer();
    if (is_splat(results[i], 0)) continue;
    const Spread spread = calls(last, ir::kOnRanks)
                              ? static_cast<Spread>(last.get(ir::attr::spread))
                              : spreads.of(results[i]);
    if (spread == kReplicated) {
      replicated.push_back(i);
    } else if (spread == kUndeclared) {
      return error(ErrorKind::no_derivative,
                   "a derivative across ranks has to know whether result {} is the same on all of "
                   "them\nhelp: in the function that is differentiated, pass it through "
                   "all_reduce(), replicated() or local(), or declare so each argument and each "
                   "captured tensor that reaches it without a collective",
                   i);
    } else if (!needs_replicated.empty()) {
      return error(ErrorKind::no_derivative,
                   "{} needs a result that is the same on all ranks, but each has its own\n"
                   "help: all_reduce it, or take a vjp",
                   needs_replicated);
    }
  }
  return replicated;
}

// Without a collective, a result may differ through C++ numbers alone, which no analysis can see.
Spread spread_of_result(Value result, const ir::Spreads& spreads, const ir::ValueSet& shared) {
  const Spread spread = spreads.of(result);
  const bool is_vouched_for = shared.contains(result) || declares(result.producer(), kReplicated);
  return spread == kReplicated && !is_vouched_for ? kUndeclared : spread;
}

// Such a rule expects whole cotangents, and would get shares.
absl::Status refuse_reverse_rules(ir::Function function, const ir::ValueSet& active) {
  for (Op op : function.nested_ops()) {
    if (!ir::has_rule(op.kind()) || positions_among(op.results(), active).empty()) continue;
    const std::vector<ir::Function> regions = op.regions();
    const auto communicates = [](ir::Function own) { return runs_collectives(own); };
    if ((op.kind() == ir::OpKind::LinearMap || regions[1].has_nested(ir::OpKind::LinearMap)) &&
        std::ranges::any_of(regions, communicates)) {
      return at(op.location().place(),
                error(ErrorKind::no_derivative,
                      "a custom_vjp or a solver has no derivative if there is a collective in it\n"
                      "help: move the collective out, or give the rule by custom_jvp"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<ir::Graph>> with_result_spreads(ir::Function function, const Ints& wrt,
                                                             const Ints& of) {
  if (!knows_ranks(function)) return std::nullopt;
  TG_RETURN_IF_ERROR(refuse_reverse_rules(function, active_values(function, wrt, of)));
  const ir::Spreads spreads(function);
  Values received;
  for (Op op : function.nested_ops()) {
    if (is_collective(op)) received.push_back(op.result());
  }
  const ir::ValueSet shared = ir::Flow(function.ops()).downstream(received);
  const std::vector<Parameter> models = function.results();
  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function(function.name(), function.location()));
  const ir::Builder::Scope scope(builder);
  Values results = builder.inline_call(function, builder.add_arguments(function.arguments()));
  for (int64_t i : of)
    results[i] = on_ranks(results[i], spread_of_result(models[i].value, spreads, shared),
                          /*is_inferred=*/true);
  TG_RETURN_IF_ERROR(builder.finish(with_values(models, results)));
  return graph;
}

absl::StatusOr<RankBoundary> RankBoundary::of(ir::Function linear) {
  const Paths paths(linear);
  RankBoundary boundary;
  if (!paths.joins_ranks()) return boundary;
  TG_ASSIGN_OR_RETURN(boundary.arguments, paths.check_arguments());
  TG_ASSIGN_OR_RETURN(boundary.results, check_results(linear));
  return boundary;
}

absl::Status require_replicated_arguments(ir::Function linear, std::string_view what) {
  const Paths paths(linear);
  if (!paths.joins_ranks()) return absl::OkStatus();
  TG_RETURN_IF_ERROR(paths.check_arguments().status());
  for (const Parameter& argument : linear.arguments()) {
    if (!argument.linear || !paths.is_used_locally(argument.value)) continue;
    return error(ErrorKind::no_derivative,
                 "{} needs an argument that is the same on all ranks, but {} is local\n"
                 "help: take it in reverse mode, or take a jvp",
                 what, describe(argument));
  }
  return absl::OkStatus();
}

absl::Status require_replicated_results(ir::Function linear, std::string_view what) {
  const Paths paths(linear);
  if (!paths.joins_ranks()) return absl::OkStatus();
  TG_RETURN_IF_ERROR(paths.check_arguments().status());
  return check_results(linear, what).status();
}

absl::Status require_one_rank(ir::Function linear, std::string_view what) {
  if (!Paths(linear).joins_ranks()) return absl::OkStatus();
  return error(ErrorKind::unsupported,
               "{} cannot be taken across ranks\nhelp: take each rank's own, and combine those",
               what);
}

}  // namespace tangram::ad
