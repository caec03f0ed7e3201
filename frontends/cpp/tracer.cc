#include "frontends/cpp/tracer.h"

#include <absl/container/flat_hash_set.h>

#include <atomic>

#include "compiler/ir/spreads.h"
#include "compiler/passes/shapes/bounded_extents.h"
#include "compiler/support/status.h"
#include "runtime/stack.h"

namespace tangram::detail {
namespace {

thread_local Trace* innermost = nullptr;
std::atomic<uint64_t> traces_begun = 0;
std::atomic<int64_t> counts_made = 0;
// Derivatives and vmap add levels of their own, and the graph has to stay within what files may
// nest.
constexpr int kMaxOpenTraces = 40;

}  // namespace

ir::Location location_of(Site site) {
  return site.line() == 0 ? ir::Location()
                          : ir::Location::at(site.file_name(), site.line(), site.column());
}

namespace {

Error error_from(const absl::Status& cause, Site site, std::string_view notes) {
  const absl::Status placed = at(location_of(site).place(), cause);
  const auto [file, line, column] = place_of(placed);
  return Error(text_of(at("tangram", placed)).append(notes), kind_of(cause), {file, line, column});
}

// Begins an op at `site`, and gives the values of its operands.
ir::Values enter(Trace& trace, const Tensors& operands, Site site) {
  trace.builder().set_location(location_of(site));
  return ir::map(operands, [&](const Tensor& operand) { return trace.value_of(operand, site); });
}

}  // namespace

void fail(const absl::Status& cause, Site site) { throw error_from(cause, site, Trace::notes()); }

void fail(const std::string& cause, Site site) { fail(error("{}", cause), site); }

Trace::Trace(std::optional<Purpose> purpose)
    : outer_(innermost),
      number_(++traces_begun),
      purpose_(purpose),
      builder_(graph_.add_function("main", purpose ? location_of(purpose->site) : ir::Location())),
      scope_(builder_) {
  innermost = this;
}

Trace::~Trace() { innermost = outer_; }

Trace::Pause::Pause() : paused_(std::exchange(innermost, nullptr)) {}
Trace::Pause::~Pause() { innermost = paused_; }

Trace* Trace::current() { return innermost; }

std::string Trace::notes() {
  std::string text;
  for (const Trace* trace = innermost; trace; trace = trace->outer_) {
    if (!trace->purpose_) continue;
    const auto& [what, site, differentiates] = *trace->purpose_;
    text += fmt::format("\nnote: while tracing {} requested at {}:{}", what, site.file_name(),
                        site.line());
  }
  return text;
}

bool Trace::is_open_for(const Tensor::State& tensor) {
  const Trace* owner = innermost;
  while (owner && owner->number_ != tensor.trace) owner = owner->outer_;
  return owner != nullptr;
}

bool Trace::is_differentiating(const Tensor::State& tensor) {
  if (!is_open_for(tensor)) return false;
  for (const Trace* trace = innermost; trace; trace = trace->outer_) {
    if (trace->number_ <= tensor.trace && trace->purpose_ && trace->purpose_->differentiates)
      return true;
  }
  return false;
}

Tensor Trace::add_argument(const Tensor::State& model, const std::string& name) {
  const Tensor argument = tensor_of(builder_.add_argument(model.type, name), name);
  auto state = std::make_shared<Tensor::State>(argument.state(Site()));
  state->is_weak = model.is_weak;
  if (!model.array) state->given = std::make_shared<Tensor::State>(model);
  return Tensor(std::move(state));
}

ir::Value Trace::value_of(const Tensor& tensor, Site site) {
  const Tensor::State& state = tensor.state(site);
  if (state.trace == number_) return state.value;
  // A literal is worth folding. A single op's stay arguments, so that its code serves any value.
  if (purpose_ && state.array && state.is_literal) {
    return builder_.constant(*state.array);
  }
  if (!state.array && state.trace == 0) {
    fail(error("the placeholder {} has no values\nhelp: give it as an example to tangram::save or "
               "tangram::trace_once",
               describe(state)),
         site);
  }
  if (!state.array && !is_open_for(state)) {
    fail(error("the tensor {} belongs to a trace that has ended, or is on another thread\n"
               "help: return it from the traced function instead of storing it; in a loop, make it "
               "part of the carry",
               describe(state)),
         site);
  }
  ir::Value& value = captures_[&state];
  if (!value) {
    value = builder_.add_argument(state.type);
    captured_.push_back(tensor);
  }
  return value;
}

Tensor Trace::tensor_of(ir::Value value, std::string name) const {
  const ir::Type type = value.type();
  return Tensor(std::make_shared<Tensor::State>(Tensor::State{.type = type,
                                                              .shape = type.sizes(),
                                                              .name = std::move(name),
                                                              .value = value,
                                                              .trace = number_}));
}

ir::Extent new_count() { return ir::Extent::count(++counts_made); }

ir::Extent Trace::truncated(const ir::Extent& source, const Tensor::State& count) {
  if (outer_) return outer_->truncated(source, count);
  if (count.given && count.given->value) return truncated(source, *count.given);
  const auto [entry, is_new] = counts_.try_emplace({source, count.trace, count.value.opaque()}, 0);
  if (is_new) {
    entry->second = least(new_count(), source.capacity());
    counts_.try_emplace({entry->second, count.trace, count.value.opaque()}, entry->second);
  }
  return entry->second;
}

Closure Trace::finish(const std::vector<ir::Parameter>& results, Site site) {
  check(builder_.finish(results), site);
  // An enclosing trace may know more of the arguments.
  if (!outer_) check(check_spreads(graph_.entry(), /*trusts_arguments=*/false), site);
  if (passes::has_bounded_extents(graph_.entry()))
    graph_ = unwrap(passes::pad_to_bounds(graph_.entry()), site);
  return {program_of(std::move(graph_)), std::move(captured_)};
}

Tensor weakened(const Tensor& tensor, Site site) {
  auto state = std::make_shared<Tensor::State>(tensor.state(site));
  state->is_weak = true;
  return Tensor(std::move(state));
}

Closure trace_one_op(const Tensors& operands, Site site,
                     absl::FunctionRef<ir::Values(const ir::Values&)> build) {
  Trace trace(std::nullopt);
  std::vector<ir::Parameter> results;
  for (ir::Value value : build(enter(trace, operands, site))) results.push_back({value});
  return trace.finish(results, site);
}

Tensors record(const Tensors& operands, Site site,
               absl::FunctionRef<ir::Values(const ir::Values&)> build) {
  if (!innermost) {
    const Closure op = trace_one_op(operands, site, build);
    return compute_now(op.program->function, op.captured, site);
  }
  Trace& trace = *innermost;
  Tensors results;
  for (ir::Value value : build(enter(trace, operands, site)))
    results.push_back(trace.tensor_of(value));
  return results;
}

bool is_tracing() { return innermost != nullptr; }

Closure trace_flat(const std::function<NamedTensors(const Tensors&)>& body,
                   const NamedTensors& arguments, Purpose purpose) {
  if (innermost && innermost->depth() == kMaxOpenTraces) {
    throw error_from(
        error("transforms, loops and branches nest more than {} deep\n"
              "help: tracing runs every branch and every rule, so none may call the function "
              "that it is part of",
              kMaxOpenTraces),
        purpose.site, "");
  }
  Trace trace(purpose);
  Tensors tracers;
  absl::flat_hash_set<std::string> taken;
  for (size_t i = 0; i < arguments.tensors.size(); ++i) {
    const Tensor::State& state = arguments.tensors[i].state(purpose.site);
    std::string name = state.name.empty() ? arguments.names[i] : state.name;
    while (!taken.insert(name).second) name += fmt::format("_{}", i);
    tracers.push_back(trace.add_argument(state, name));
  }
  const NamedTensors outputs =
      runtime::with_stack(runtime::kStackToRun, [&] { return body(tracers); });
  std::vector<ir::Parameter> results;
  results.reserve(outputs.tensors.size());
  for (size_t i = 0; i < outputs.tensors.size(); ++i) {
    results.push_back({trace.value_of(outputs.tensors[i], purpose.site), outputs.names[i]});
  }
  return trace.finish(results, purpose.site);
}

}  // namespace tangram::detail
