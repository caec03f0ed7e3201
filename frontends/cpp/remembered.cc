#include "frontends/cpp/remembered.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <string>

#include "compiler/driver/eager.h"
#include "frontends/cpp/tracer.h"
#include "runtime/stack.h"

namespace tangram::detail {
namespace {

// Empty for an op that cannot be prepared, which is worth remembering too.
using Prepared = std::optional<driver::PreparedFunction>;
using Arguments = absl::InlinedVector<const std::byte*, 8>;

// Destructors of statics, and of other thread-locals, may run ops after the thread's table is gone.
constinit thread_local bool is_table_gone = false;

class Table {
 public:
  ~Table() { is_table_gone = true; }

  const Prepared* find(std::string_view key) const {
    const auto found = ops_.find(key);
    return found == ops_.end() ? nullptr : &found->second;
  }

  // A full table starts afresh. That costs an op in use one graph among thousands of others, and
  // spares each repeat the keeping of an order.
  void add(std::string_view key, Prepared op) {
    constexpr int64_t kMaxBytes = 4 << 20;
    constexpr int64_t kBytesOfAnEntry = 2 * sizeof(decltype(ops_)::value_type);
    const int64_t bytes = kBytesOfAnEntry + std::ssize(key) + (op ? op->byte_size() : 0);
    if (bytes > kMaxBytes) return;
    if (bytes_ + bytes > kMaxBytes) {
      ops_.clear();
      bytes_ = 0;
    }
    ops_.try_emplace(key, std::move(op));
    bytes_ += bytes;
  }

 private:
  absl::flat_hash_map<std::string, Prepared> ops_;
  int64_t bytes_ = 0;
};

// Gives the memory of each distinct operand, as a trace takes them for its arguments. Nothing if
// one has no elements to give.
std::optional<Arguments> add_operands(OpKey& key, const Tensors& operands, Site site) {
  absl::InlinedVector<const Tensor::State*, 8> distinct;
  Arguments arguments;
  for (const Tensor& operand : operands) {
    const Tensor::State& state = operand.state(site);
    const int64_t argument = std::ranges::find(distinct, &state) - distinct.begin();
    key.add(argument, state.type.dtype, state.shape, state.strides);
    if (!state.array || !key.is_complete()) return std::nullopt;
    if (argument < std::ssize(distinct)) continue;
    distinct.push_back(&state);
    arguments.push_back(state.array->data());
  }
  return arguments;
}

Prepared prepare(const Closure& op, Site site) {
  passes::Layouts layouts;
  for (const Tensor& tensor : op.captured)
    layouts.argument_strides.push_back(tensor.state(site).strides);
  return driver::prepare(op.program->function, layouts);
}

}  // namespace

std::optional<std::vector<Array>> compute_remembered(
    OpKey& key, const Tensors& operands, Site site,
    absl::FunctionRef<ir::Values(const ir::Values&)> build) {
  if (!key.is_complete() || is_tracing()) return std::nullopt;
  const std::optional<Arguments> arguments = add_operands(key, operands, site);
  if (!arguments) return std::nullopt;
  const auto run = [&](const Prepared& op) -> std::optional<std::vector<Array>> {
    if (!op) return std::nullopt;
    return runtime::with_stack(runtime::kStackToRun, [&] { return op->run(*arguments); });
  };
  return guard_memory(site, [&] {
    if (is_table_gone) return run(prepare(trace_one_op(operands, site, build), site));
    thread_local Table table;
    if (const Prepared* const known = table.find(key.bytes())) return run(*known);
    Prepared op = prepare(trace_one_op(operands, site, build), site);
    auto results = run(op);
    table.add(key.bytes(), std::move(op));
    return results;
  });
}

}  // namespace tangram::detail
