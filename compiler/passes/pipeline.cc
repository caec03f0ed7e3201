#include "compiler/passes/pipeline.h"

#include <algorithm>
#include <array>

#include "compiler/ir/lower_checks.h"
#include "compiler/passes/control/loops.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/tune/tune.h"

namespace tangram::passes {
namespace {

using ir::Function;
using enum ir::OpKind;

template <auto kPass>
absl::StatusOr<ir::Graph> on_any_target(Function function, const TargetInfo&) {
  return kPass(function);
}

// Merging loops brings the loops inside them side by side.
absl::StatusOr<ir::Graph> merge_all_scans(Function function) {
  ir::Graph graph = ir::Graph::beside(function);
  do {
    TG_ASSIGN_OR_RETURN(graph, simplify(function));
    TG_ASSIGN_OR_RETURN(graph, merge_scans(graph.entry()));
    function = graph.entry();
  } while (has_scans_to_merge(function));
  return graph;
}

bool always(Function) { return true; }

template <ir::OpKind... kKinds>
bool has_any(Function function) {
  return std::ranges::any_of(function.nested_ops(),
                             [](ir::Op op) { return ((op.kind() == kKinds) || ...); });
}

template <bool (*kTest)(DType)>
bool has_elements(Function function) {
  return std::ranges::any_of(function.values(), kTest, &ir::Value::dtype);
}

template <ir::OpKind kFirst, ir::OpKind kSecond>
bool has_both(Function function) {
  return function.has_nested(kFirst) && function.has_nested(kSecond);
}

bool has_windows_and_matmuls(Function function) {
  return has_any<Gather, ScatterAdd>(function) && function.has_nested(DotGeneral);
}

constexpr std::string_view kSimplifies =
    "Fold constants, merge views, sink broadcasts and drop unused carries";

constexpr auto kPipeline = std::to_array<Pass>({
    {"drop-markers", "Drop what only derivatives read", on_any_target<drop_derivative_markers>,
     always},
    {"merge-reductions", "Send small reductions across ranks as one message",
     on_any_target<merge_reductions>, has_reductions_to_merge},
    {"lower-checks", "Turn checks, prints and the order of collectives into data flow",
     on_any_target<ir::lower_checks>, ir::has_checks},
    {"merge-scans", "Merge scans that read one another's outputs", on_any_target<merge_all_scans>,
     has_scans_to_merge},
    {"widen-halves", "Compute f16 and bf16 in f32", on_any_target<widen_halves>,
     has_elements<is_half>},
    {"lower-einsums", "Order each einsum into matmuls", on_any_target<lower_einsums>,
     has_any<Einsum>},
    {"scale-prods", "Keep the exponents of prod and cumprod apart", on_any_target<scale_prods>,
     has_any<ReduceProd, Cumprod>},
    {"legalize-calls", "Give each custom_call the form that the target takes", legalize_calls,
     has_any<CustomCall>},
    {"split-complex", "Split complex tensors into real ones", split_complex,
     has_elements<is_complex>},
    {"find-convolutions", "Give convolutions and their cotangents to cuDNN", find_convolutions,
     has_windows_and_matmuls},
    {"transpose-windows", "Turn a sum of overlapping windows into a convolution", transpose_windows,
     has_both<ScatterAdd, DotGeneral>},
    {"join-scatters", "Make one of several long scatter_adds in a row", join_scatters,
     has_scatters_in_a_row},
    {"join-pads", "Turn a sum of padded parts into a concatenation", on_any_target<join_pads>,
     has_sums_of_pads},
    {"expand-ops", "Expand the ops that no target has", expand_ops,
     has_any<NextAfter, ReducePrecision, Cumsum, Cummax, Cummin, ScatterAdd>},
    {"arrange-loop-matmuls", "Move a scan's sums of matmuls after it", arrange_loop_matmuls,
     has_both<Scan, DotGeneral>},
    {"expand-matmuls", "Turn small and thin matmuls into multiplies and sums", expand_matmuls,
     has_any<DotGeneral>},
    {"simplify", kSimplifies, on_any_target<simplify>, always, /*needs_static_extents=*/false},
    {"remake-residuals", "Recompute a scan's cheap outputs in the scan that reads them",
     remake_residuals, has_scan_of_scan},
    {"hoist-invariants", "Move loop-invariant work out of loops", on_any_target<hoist_invariants>,
     has_any<Scan, While>},
    {"simplify", kSimplifies, on_any_target<simplify>, has_any<Scan, While>},
    {"tune-ops", "Block long sums, and arrange gathers, scatters and broadcasts", tune_ops, always},
});

}  // namespace

std::span<const Pass> pipeline() { return kPipeline; }

absl::StatusOr<ir::Graph> run_alone(const Pass& pass, Function function, const TargetInfo& target) {
  if (!pass.is_needed(function)) return rewrite(function, keep_op);
  if (pass.needs_static_extents) TG_RETURN_IF_ERROR(require_static(function));
  return pass.run(function, target);
}

}  // namespace tangram::passes
