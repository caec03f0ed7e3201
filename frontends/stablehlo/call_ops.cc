// StableHLO's composites and custom calls. docs/graphs.md lists those that carry derivative rules.

#include <absl/strings/match.h>

#include <algorithm>

#include "compiler/ad/custom.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/ordering.h"
#include "compiler/ir/checks.h"
#include "compiler/ir/control.h"
#include "compiler/passes/rewrite.h"
#include "frontends/stablehlo/ops.h"
#include "frontends/stablehlo/regions.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;
using Built = absl::StatusOr<Values>;

// The function that an attribute names, if it has that signature.
absl::StatusOr<ir::Graph> function_at(const SourceOp& op, std::string_view attribute,
                                      const ir::Types& arguments, const ir::Types& results) {
  TG_ASSIGN_OR_RETURN(const auto name, op.get<std::string>({attribute}));
  TG_ASSIGN_OR_RETURN(ir::Graph graph, op.read_function(name, arguments));
  if (!std::ranges::equal(results, types_of(values_of(graph.entry().results())), fits))
    return error("has a `{}` with results of the wrong types", attribute);
  return graph;
}

Built import_decomposition(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const auto name, op.get<std::string>({"decomposition"}));
  return op.inline_function(name, op.operands);
}

Built import_stop_gradient(const SourceOp& op) {
  return ir::map(op.operands, [](Value x) { return is_inexact(x.dtype()) ? stop_gradient(x) : x; });
}

Values refusing(const Values& tensors, const std::string& reason) {
  return ir::map(tensors, [&](Value x) { return ad::without_derivative(x, reason); });
}

Built import_no_derivative(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const auto reason, op.get<std::string>({"reason"}));
  return refusing(op.operands, reason);
}

Built import_checkpoint(const SourceOp& op) {
  return ir::checkpoint(/*recomputes=*/false, [&] { return import_decomposition(op); });
}

// A rule that cannot be had is an error only for whoever differentiates there.
absl::Status lost(const SourceOp& op, std::string_view part, const absl::Status& cause) {
  return error("the {} of {} cannot be kept: {}", part,
               op.get_or<std::string>({"title"}, "a function").value_or(""), cause.message());
}

Built with_its_rule(const SourceOp& op, ir::Function f) {
  const ir::Types x = types_of(op.operands);
  const ir::Types y = types_of(values_of(f.results()));
  TG_ASSIGN_OR_RETURN(const ir::Graph rule, function_at(op, "rule", concat(x, y, x), y));
  std::optional<ir::Graph> either;
  if (op.has({"primal"})) {
    TG_ASSIGN_OR_RETURN(const ir::Graph primal, function_at(op, "primal", x, y));
    TG_ASSIGN_OR_RETURN(either, passes::rebuild(f, [&](const Values& own) {
                          return ad::unless_differentiated(own, {f, {}}, {primal.entry(), {}});
                        }));
  }
  const ir::Bound function{either ? either->entry() : f, {}};
  Built results = ad::custom_jvp(op.operands, function, {rule.entry(), {}});
  if (results.ok()) return results;
  // JAX's transposition passes over constants, such as a NaN where a function is not defined.
  const absl::StatusOr<ir::Graph> linear = ad::linear_part(rule.entry(), x.size());
  return linear.ok() ? ad::custom_jvp(op.operands, function, {linear->entry(), {}}) : results;
}

Built import_custom_jvp(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const ir::Graph f,
                      function_at(op, "decomposition", types_of(op.operands), op.declared));
  Built results = with_its_rule(op, f.entry());
  if (results.ok()) return results;
  return ir::Bound{f.entry(), {}}(
      refusing(op.operands, std::string(lost(op, "rule", results.status()).message())));
}

Built import_linear_map(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t count, op.get<int64_t>({"inputs"}));
  if (count < 0 || count > std::ssize(op.operands)) return error("has too few operands");
  const Values x = first_of(op.operands, count);
  const Values captured = all_after(op.operands, count);
  const absl::StatusOr<ir::Graph> f =
      function_at(op, "decomposition", types_of(op.operands), op.declared);
  const ir::Types y = f.ok() ? types_of(values_of(f->entry().results())) : op.results;
  const absl::StatusOr<ir::Graph> transpose =
      op.has({"reason"}) ? error("{}", op.get<std::string>({"reason"}).value_or(""))
                         : function_at(op, "transpose", concat(y, types_of(captured)), types_of(x));
  TG_ASSIGN_OR_RETURN(const bool is_reverse_only, op.is_set("reverse_only"));
  std::optional<ir::Bound> forward;
  if (f.ok() && !is_reverse_only) forward = ir::Bound{f->entry(), captured};
  if (!transpose.ok())
    return ad::linear_map(x, y, forward, lost(op, "transpose", transpose.status()));
  return ad::linear_map(x, y, forward, ir::Bound{transpose->entry(), captured});
}

Built import_composite(const SourceOp& op) {
  static const auto* const marks = new absl::flat_hash_map<std::string_view, Import::BuildAll>{
      {"tangram.checkpoint", import_checkpoint},
      {"tangram.custom_jvp", import_custom_jvp},
      {"tangram.linear_map", import_linear_map},
      {"tangram.no_derivative", import_no_derivative},
      {"tangram.stop_gradient", import_stop_gradient}};
  TG_ASSIGN_OR_RETURN(const auto name, op.get<std::string>({"name"}));
  op.unread.clear();  // Whatever its attributes say, the decomposition has it.
  if (marks->contains(name)) return marks->at(name)(op);
  if (name.starts_with("tangram.")) return error("is of an unknown kind, {}", name);
  // jax.export wraps these, and their decompositions are slower and less exact than our own.
  if (const auto own = find_import(name);
      name.starts_with("chlo.") && own.ok() && (*own)->operands == std::ssize(op.operands))
    return (*own)->apply(op);
  return import_decomposition(op);
}

// On the CPU, XLA's is exact too.
Built import_approximate_top_k(const SourceOp& op) {
  const Values tensors = first_of(op.operands, op.operands.size() / 2);
  if (tensors.empty() || op.results.empty()) return error("needs operands and results");
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"reduction_dim"}));
  TG_RETURN_IF_ERROR(check_axes({axis}, tensors[0].type()));
  TG_RETURN_IF_ERROR(check_axes({axis}, op.result));
  std::vector<DType> dtypes;
  for (const Value x : tensors) {
    if (x.shape() != tensors[0].shape()) return error("needs operands of one shape");
    dtypes.insert(dtypes.end(), 2, x.dtype());
  }
  TG_ASSIGN_OR_RETURN(const ir::Graph comparator,
                      function_at(op, "called_computations",
                                  ir::map(dtypes, [](DType dtype) { return ir::Type{dtype, {}}; }),
                                  {{DType::boolean, {}}}));
  TG_RETURN_IF_ERROR(check_region(comparator.entry(), dtypes, {DType::boolean}));
  TG_ASSIGN_OR_RETURN(const Values keys, keys_for_comparator(comparator.entry(), tensors));
  const Value order = sorting_order(keys, axis, op.result.shape[axis].size());
  return ir::map(tensors, [&](Value x) { return take_along_axis(x, order, axis); });
}

// jax.export checks its symbolic extents so. The rest of its message has blanks to fill.
Built import_shape_assertion(const SourceOp& op) {
  if (op.operands.empty()) return error("needs a condition");
  TG_ASSIGN_OR_RETURN(const auto message, op.get<std::string>({"error_message"}));
  ir::fail_if(logical_not(op.operands[0]), message.substr(0, message.find(" Using the following")));
  return Values();
}

Built import_extent(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const auto name, op.get<std::string>({"extent"}));
  TG_ASSIGN_OR_RETURN(const ir::Extent extent, ir::Extent::symbolic(name));
  return Values{extent_value(extent, op.result.dtype)};
}

// JAX 0.12 calls a kernel of its own for some of CHLO's functions.
Built import_as(std::string_view name, const SourceOp& op) {
  if (op.operands.size() != 1) return error("takes one operand");
  op.unread.erase("operand_layouts");
  return find_import(name).value()->apply(op);
}

Import::BuildAll find_call(std::string_view target) {
  if (target == "ApproxTopK") return import_approximate_top_k;
  if (target == "cpu_digamma_ffi") return [](auto& op) { return import_as("chlo.digamma", op); };
  if (target == "cpu_lgamma_ffi") return [](auto& op) { return import_as("chlo.lgamma", op); };
  if (target == "shape_assertion") return import_shape_assertion;
  if (target == "tangram.extent") return import_extent;
  return is_matrix_call(target) ? import_matrix_call : nullptr;
}

Built import_custom_call(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const std::string target, op.get<std::string>({"call_target_name"}));
  TG_RETURN_IF_ERROR(at(ir::Builder::current().location().place(), check_custom_call(target)));
  return find_call(target)(op);
}

}  // namespace

absl::Status check_custom_call(std::string_view target) {
  if (find_call(target)) return absl::OkStatus();
  if (!absl::StrContains(target, "python") || !absl::StrContains(target, "callback"))
    return error("the custom call @{} is not supported; see docs/graphs.md", target);
  return error(
      "the custom call @{} is not supported: a Python callback cannot be compiled\n"
      "help: remove pure_callback, io_callback and jax.debug; for Equinox's and Diffrax's checks, "
      "set EQX_ON_ERROR=nan before they are imported",
      target);
}

Imports call_imports() {
  return {
      {"stablehlo.composite", {Import::kAnyNumber, import_composite}},
      {"stablehlo.custom_call", {Import::kAnyNumber, import_custom_call}},
  };
}

}  // namespace tangram::stablehlo
