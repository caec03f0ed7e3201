#include "compiler/codegen/cpu/executable.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/codegen/cuda/executable.h"
#include "compiler/ir/control_rules.h"
#include "compiler/ir/status.h"
#include "compiler/passes/bounded_extents.h"
#include "compiler/passes/layouts.h"
#include "compiler/passes/rewrite.h"
#include "compiler/reference/evaluator.h"
#include "frontends/cpp/recently_used.h"
#include "frontends/cpp/run_passes.h"
#include "frontends/cpp/state.h"
#include "runtime/stack.h"
#include "tangram/jit.h"

namespace tangram {

struct Executable::State {
  // What run() checks the caller's memory against.
  struct Slot {
    DType dtype;
    size_t size;
  };

  std::shared_ptr<const detail::Program> program;  // With the layouts applied, and padded results.
  JitOptions options;
  ir::Types bounded_results;  // All the results, unless they are static.
  std::vector<Array> captured;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::unique_ptr<codegen::Executable> native;  // Null for the reference target.
};

namespace {

using detail::fail;
using detail::guard_memory;
using detail::run_passes;
using detail::Tensors;
using Arrays = std::vector<Array>;
using Slots = std::vector<Executable::State::Slot>;

// Up to this many element operations, evaluating takes about a millisecond, and compiling longer.
constexpr double kWorthCompiling = 50'000;
constexpr size_t kMaxCachedPrograms = 256;
constexpr int64_t kMaxCachedConstantBytes = 4096;

Arrays memories_of(const Tensors& tensors, Site site) {
  Arrays arrays;
  arrays.reserve(tensors.size());
  for (const Tensor& tensor : tensors) arrays.push_back(detail::memory_of(tensor, site));
  return arrays;
}

passes::Layouts layouts_of(const Tensors& arguments, Layout results, Site site) {
  passes::Layouts layouts{.column_major_results = results == Layout::column_major};
  for (const Tensor& tensor : arguments)
    layouts.argument_strides.push_back(tensor.state(site).strides);
  return layouts;
}

// What passes::crop_results() needs, or nothing if the function is static.
ir::Types bounded_results_of(ir::Function function) {
  return passes::has_bounded_extents(function) ? types_of(values_of(function.results()))
                                               : ir::Types();
}

// With the reference evaluator if `native` is null.
Tensors run_on(ir::Function function, const codegen::Executable* native, const Arrays& arguments,
               const JitOptions& options, const ir::Types& bounded_results, Site site) {
  return guard_memory(site, [&] {
    Arrays results = runtime::with_stack(runtime::kStackToRun, [&] {
      Arrays own = detail::unwrap(
          native ? native->run(arguments) : reference::evaluate(function, arguments), site);
      if (options.debug_nans)
        detail::check(reference::explain_nans(function, arguments, own), site);
      return own;
    });
    if (!bounded_results.empty()) results = passes::crop_results(bounded_results, results);
    Tensors tensors;
    for (Array& result : results) {
      // An argument may be the caller's memory, which can change or go away.
      if (!native && std::ranges::count(arguments, result.data(), &Array::data) > 0) {
        result = Array::copy_of(result.dtype(), result.shape(), result.data());
      }
      if (options.results == Layout::row_major) {
        tensors.push_back(detail::tensor_of(std::move(result)));
      } else {
        const Shape shape(result.shape().rbegin(), result.shape().rend());
        tensors.push_back(detail::tensor_of(result, shape, detail::column_major_strides(shape)));
      }
    }
    return tensors;
  });
}

// The element operations of an op in the reference evaluator, at most.
double work_of(ir::Op op) {
  const auto count = [](ir::Value x) { return static_cast<double>(x.type().element_count()); };
  double elements = count(op.result());
  if (op.kind() == ir::OpKind::DotGeneral)
    return elements * product(ir::pick(op.lhs().type().sizes(), op.ints("lhs_contracting")));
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
  return ir::is_reduction(op.kind()) || op.kind() == ir::OpKind::Argsort ? count(op.input())
                                                                         : elements;
}

// `runs` is how often the function is called.
double work_of(ir::Function function, double runs = 1) {
  // Compile time grows with the ops too, so small ones that run once count for nothing.
  constexpr double kCompilingAnOp = 1000;
  constexpr double kStartingAnOp = 50;
  double work = 0;
  for (ir::Op op : function.ops()) {
    // The evaluator's factorizations are neither as quick nor as robust as LAPACK's.
    if (op.kind() == ir::OpKind::While || ir::is_matrix_op(op.kind())) return kWorthCompiling;
    const double trips =
        op.kind() == ir::OpKind::Scan ? static_cast<double>(op.spec().integer("length")) : 1;
    for (ir::Function region : op.regions()) work += work_of(region, runs * trips);
    work += std::max(runs * (work_of(op) + kStartingAnOp) - kStartingAnOp - kCompilingAnOp, 0.0);
  }
  return work;
}

std::shared_ptr<const cpu::Executable> compile_cached(ir::Function function, Site site) {
  static auto* const cache =
      new detail::RecentlyUsed<std::string, cpu::Executable>(kMaxCachedPrograms);
  const std::string key = function.fingerprint();
  if (auto found = cache->find(key)) return found;
  return cache->add(key, run_passes(site, [&] { return cpu::Executable::compile(function, {}); }));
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

Slots slots_of(std::span<const ir::Port> ports) {
  Slots slots;
  for (const ir::Port& port : ports) {
    slots.push_back({port.value.dtype(), static_cast<size_t>(port.value.type().element_count())});
  }
  return slots;
}

template <typename Byte>
void check_memory(std::string_view role, std::span<const Memory<Byte>> given, const Slots& wanted,
                  Site site) {
  if (given.size() != wanted.size()) {
    fail(error("the function has {} {}s, but was given {}", wanted.size(), role, given.size()),
         site);
  }
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].dtype() == wanted[i].dtype && given[i].size() == wanted[i].size) continue;
    fail(error("{} {} has to be {} elements of {}, but is {} of {}", role, i, wanted[i].size,
               name_of(wanted[i].dtype), given[i].size(), name_of(given[i].dtype())),
         site);
  }
}

template <typename Byte>
bool overlaps(const Output& output, const Memory<Byte>& other) {
  const auto first = reinterpret_cast<uintptr_t>(output.data());
  const auto second = reinterpret_cast<uintptr_t>(other.data());
  return std::max(first, second) < std::min(first + output.size() * size_of(output.dtype()),
                                            second + other.size() * size_of(other.dtype()));
}

}  // namespace

Executable::Executable(const detail::Closure& closure, const Tensors& examples, JitOptions options,
                       Site site) {
  const passes::Layouts layouts =
      layouts_of(ir::join(examples, closure.captured), options.results, site);
  auto program = layouts.is_row_major()
                     ? closure.program
                     : detail::program_of(
                           detail::unwrap(apply_layouts(closure.program->function, layouts), site));
  const ir::Types bounded_results = bounded_results_of(program->function);
  if (!bounded_results.empty())
    program =
        detail::program_of(detail::unwrap(passes::with_padded_results(program->function), site));
  const ir::Function function = program->function;
  detail::check(require_static(function), site);
  auto state = std::make_shared<State>(State{
      .program = program,
      .options = options,
      .bounded_results = bounded_results,
      .captured = memories_of(closure.captured, site),
      .inputs = slots_of(detail::explicit_arguments({program, closure.captured})),
      .outputs = slots_of(function.results()),
  });
  if (options.target == Target::cpu) {
    state->native = run_passes(
        site, [&] { return cpu::Executable::compile(function, {.threads = options.threads}); });
  } else if (options.target == Target::cuda) {
    state->native =
        run_passes(site, [&] { return cuda::Executable::compile(function, {options.allow_tf32}); });
  }
  state_ = std::move(state);
}

Tensor to_gpu(const Tensor& tensor, Site site) {
  return detail::tensor_of(
      detail::unwrap(cuda::copy_to_card(detail::array_of(tensor, site)), site));
}

int64_t Executable::workspace_bytes() const {
  return state_->native ? state_->native->workspace_bytes() : 0;
}

void Executable::run(std::span<const Input> inputs, std::span<const Output> outputs,
                     Site site) const {
  check_memory("input", inputs, state_->inputs, site);
  check_memory("output", outputs, state_->outputs, site);
  absl::InlinedVector<const void*, 32> arguments;
  absl::InlinedVector<void*, 32> results;
  for (const Input& input : inputs) arguments.push_back(input.data());
  for (const Array& array : state_->captured) arguments.push_back(array.data());
  for (const Output& output : outputs) {
    const auto clashes = [&](const auto& other) { return overlaps(output, other); };
    const auto clashes_with_captured = [&](const Array& array) {
      return clashes(
          Input(std::span(reinterpret_cast<const bool*>(array.data()), array.byte_size())));
    };
    if (std::ranges::any_of(inputs, clashes) ||
        std::ranges::any_of(outputs.first(results.size()), clashes) ||
        std::ranges::any_of(state_->captured, clashes_with_captured)) {
      fail(error("output {} overlaps an input or another output", results.size()), site);
    }
    results.push_back(output.data());
  }
  if (state_->native && !state_->options.debug_nans)
    return guard_memory(site, [&] {
      runtime::with_stack(runtime::kStackToRun, [&] {
        detail::check(state_->native->run(arguments.data(), results.data()), site);
      });
    });

  const ir::Function function = state_->program->function;
  Arrays copies;
  for (const ir::Port& port : function.arguments()) {
    copies.push_back(guard_memory(site, [&] {
      return Array::copy_of(port.value.dtype(), port.value.type().sizes(),
                            arguments[copies.size()]);
    }));
  }
  const Arrays values = memories_of(run_on(function, state_->native.get(), copies,
                                           {.debug_nans = state_->options.debug_nans}, {}, site),
                                    site);
  for (size_t i = 0; i < values.size(); ++i) {
    std::copy_n(values[i].data(), values[i].byte_size(), static_cast<std::byte*>(results[i]));
  }
}

namespace detail {

Tensors call(const Executable& executable, const Tensors& arguments, Site site) {
  const Executable::State& state = executable.state();
  return run_on(state.program->function, state.native.get(),
                ir::join(memories_of(arguments, site), state.captured), state.options,
                state.bounded_results, site);
}

Tensors compute_now(ir::Function function, const Tensors& arguments, Site site) {
  Arrays arrays = memories_of(arguments, site);
  std::optional<ir::Graph> laid_out;
  if (const passes::Layouts layouts = layouts_of(arguments, Layout::row_major, site);
      !layouts.is_row_major()) {
    function = laid_out.emplace(unwrap(apply_layouts(function, layouts), site)).entry();
  }
  const ir::Types bounded_results = bounded_results_of(function);
  std::optional<ir::Graph> padded;
  if (!bounded_results.empty())
    function = padded.emplace(unwrap(passes::with_padded_results(function), site)).entry();
  if (work_of(function) < kWorthCompiling)
    return run_on(function, nullptr, arrays, {}, bounded_results, site);
  std::optional<ir::Graph> lean;
  if (std::ranges::any_of(function.nested_ops(), is_large_constant))
    function = lean.emplace(unwrap(with_large_constants_outside(function, arrays), site)).entry();
  return run_on(function, compile_cached(function, site).get(), arrays, {}, bounded_results, site);
}

}  // namespace detail
}  // namespace tangram
