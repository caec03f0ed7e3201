#include "compiler/driver/eager.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/driver/executable.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"
#include "compiler/reference/callee_meaning.h"
#include "compiler/support/recently_used.h"
#include "runtime/stack.h"

namespace tangram::driver {
namespace {

using Arrays = std::vector<Array>;

// Up to this many element operations, evaluating takes about a millisecond, and compiling longer.
constexpr double kWorthCompiling = 50'000;
constexpr size_t kMaxCachedPrograms = 256;
constexpr int64_t kMaxCachedConstantBytes = 4096;

// The element operations of an op in the reference evaluator, at most.
double work_of(ir::Op op) {
  const auto count = [](ir::Value x) { return static_cast<double>(x.type().element_count()); };
  if (op.kind() == ir::OpKind::CustomCall)
    return ir::callee_as<reference::CalleeMeaning>(op.spec()).evaluation_cost(op);
  const double elements = count(op.result());
  if (op.kind() == ir::OpKind::DotGeneral)
    return elements * product(ir::pick(op.lhs().type().sizes(), op.get(ir::attr::lhs_contracting)));
  if (op.kind() == ir::OpKind::Einsum) {
    const auto network = ir::Network::of(op.spec());
    std::map<int64_t, int64_t> extents;
    for (int64_t i = 0; i < std::ssize(op.operands()); ++i) {
      const Ints& labels = network.terms[network.term_of(i)];
      const Ints sizes = op.operand(i).type().sizes();
      for (size_t axis = 0; axis < labels.size(); ++axis) extents[labels[axis]] = sizes[axis];
    }
    return std::accumulate(extents.begin(), extents.end(), 1.0,
                           [](double all, auto entry) { return all * entry.second; });
  }
  if (ir::is_scatter(op.kind())) return elements + count(op.operand(1));
  return ir::is_reduction(op.kind()) ? count(op.input()) : elements;
}

// `runs` is how often the function is called.
double work_of(ir::Function function, double runs = 1) {
  // Compile time grows with the ops too, so small ones that run once count for nothing.
  constexpr double kCompilingAnOp = 1000;
  constexpr double kStartingAnOp = 50;
  double work = 0;
  for (ir::Op op : function.ops()) {
    if (op.kind() == ir::OpKind::While) return kWorthCompiling;
    const double trip_count =
        op.kind() == ir::OpKind::Scan ? static_cast<double>(op.get(ir::attr::length)) : 1;
    for (ir::Function region : op.regions()) work += work_of(region, runs * trip_count);
    work += std::max(runs * (work_of(op) + kStartingAnOp) - kStartingAnOp - kCompilingAnOp, 0.0);
  }
  return work;
}

bool is_large_constant(ir::Op op) {
  return op.kind() == ir::OpKind::Constant &&
         op.result().type().byte_size() > kMaxCachedConstantBytes && !splat_of(op.result());
}

// The function, with those as further arguments, which are added to `arguments`. In cached code
// they would outlive their graph.
absl::StatusOr<ir::Graph> with_large_constants_outside(ir::Function function, Arrays& arguments) {
  ir::Builder* outermost = nullptr;
  const auto outer = [&] { return outermost = outermost ? outermost : &ir::Builder::current(); };
  return passes::rewrite(
      function,
      [&](ir::Op op, const ir::Values&) {
        if (!is_large_constant(op)) return ir::Value();
        arguments.push_back(op.elements());
        return outer()->add_argument(op.result().type());
      },
      {},
      [&](const ir::Control& op, passes::CopyRegion copy) {
        outer();  // Before a region's builder is the current one.
        return passes::keep_control(op, copy);
      });
}

absl::StatusOr<std::shared_ptr<const Executable>> load_cached(ir::Function function) {
  static auto* const cache = new RecentlyUsed<std::string, Executable>(kMaxCachedPrograms);
  const std::string key = function.fingerprint();
  if (auto found = cache->find(key)) return found;
  TG_ASSIGN_OR_RETURN(const TargetInfo target, TargetInfo::of({}));
  TG_ASSIGN_OR_RETURN(Executable executable, Executable::load(function, target));
  return cache->add(key, std::make_shared<Executable>(std::move(executable)));
}

absl::StatusOr<Arrays> run_padded(ir::Function function, Arrays arguments) {
  // Compiled code merges messages, so that choice cannot be left to the size of a rank's tensors.
  if (work_of(function) < kWorthCompiling && !passes::has_reductions_to_merge(function))
    return runtime::with_stack(runtime::kStackToRun, [&] { return evaluate(function, arguments); });
  std::optional<ir::Graph> lean;
  if (std::ranges::any_of(function.nested_ops(), is_large_constant)) {
    TG_ASSIGN_OR_RETURN(ir::Graph graph, with_large_constants_outside(function, arguments));
    function = lean.emplace(std::move(graph)).entry();
  }
  TG_ASSIGN_OR_RETURN(const auto executable, load_cached(function));
  return runtime::with_stack(runtime::kStackToRun, [&] { return executable->run(arguments); });
}

}  // namespace

absl::StatusOr<Arrays> run_once(ir::Function function, Arrays arguments,
                                const passes::Layouts& layouts) {
  TG_ASSIGN_OR_RETURN(const Entry entry, Entry::of(function, layouts));
  TG_ASSIGN_OR_RETURN(Arrays results, run_padded(entry.function(), std::move(arguments)));
  return cropped(entry.bounded_results(), std::move(results));
}

std::optional<PreparedFunction> prepare(ir::Function function, const passes::Layouts& layouts) {
  const absl::StatusOr<Entry> entry = Entry::of(function, layouts);
  if (!entry.ok() || !entry->bounded_results().empty() ||
      work_of(entry->function()) >= kWorthCompiling)
    return std::nullopt;
  return runtime::with_stack(runtime::kStackToRun,
                             [&] { return PreparedFunction::of(entry->function()); });
}

}  // namespace tangram::driver
