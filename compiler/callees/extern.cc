#include "compiler/callees/extern.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <memory>

#include "compiler/callees/callee.h"
#include "compiler/ir/control.h"
#include "runtime/frames.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;

constexpr std::string_view kTrampoline = "tangram_call_extern";

// What a user's symbol stands for in this process. In a compiled library it is the function itself.
struct Registered {
  UserFunction function;
  const void* address;
};

const char* call_registered(const int64_t* job, const void* const* operands, void* const* results,
                            void* scratch) {
  return runtime::call_with_frame(
      job, operands, results, scratch, [](const tangram_frame& frame, const void* registered) {
        return static_cast<const Registered*>(registered)->function(&frame);
      });
}

std::string prefixed(std::string_view symbol) { return fmt::format("{}{}", kUserPrefix, symbol); }

absl::Status check_symbol(std::string_view symbol) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (!symbol.empty() && !absl::ascii_isdigit(symbol[0]) && std::ranges::all_of(symbol, is_allowed))
    return absl::OkStatus();
  return error("needs a C identifier as the function's name, not {:?}", symbol);
}

// See runtime/frames.h.
Ints job_for(const OpSpec& call, const Types& operands, const Types& results) {
  Ints job = {call.get(ir::attr::speculative), std::ssize(operands), std::ssize(results)};
  for (const Type& type : concat(operands, results))
    job = ir::concat(std::move(job), Ints{static_cast<int64_t>(type.dtype), type.rank()},
                     type.sizes());
  return job;
}

std::string failure_of(const OpSpec& call) {
  return fmt::format("the function {} failed:", call.get(ir::attr::symbol));
}

class Extern final : public Callee {
 public:
  Extern()
      : Callee({ir::kExtern,
                {{ir::attr::symbol, ""}, {ir::attr::vectorized, 0}, {ir::attr::speculative, 0}},
                ir::Linearity::Nonlinear,
                /*may_fail=*/true}) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_symbol(call.get(ir::attr::symbol)));
    if (operands.empty() || call.results.empty())
      return error("needs at least one tensor as an argument, and one as a result");
    for (const Type& type : concat(operands, call.results)) {
      if (type.is_bounded())
        return error(
            "cannot pass {}, which has a bounded extent\nhelp: pad_to_match it, and pass its size "
            "beside it",
            type);
    }
    return call.results;
  }

  Ints batch_axes(ir::Op) const override { return {}; }

  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents&) const override {
    return create(call.spec(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents&) const override {
    return error(ErrorKind::no_derivative,
                 "the function {} has no derivative\nhelp: wrap the custom_call in custom_jvp or "
                 "custom_vjp, or pass it the stop_gradient of its arguments; a higher derivative "
                 "needs that of each call in the rule too",
                 call.get(ir::attr::symbol));
  }

  absl::StatusOr<Values> batch(const ad::Batcher& batcher, const OpSpec& call,
                               const ad::BatchedValues& operands) const override {
    if (call.get(ir::attr::vectorized) != 0) {
      OpSpec whole = call;
      for (Type& type : whole.results) {
        TG_ASSIGN_OR_RETURN(type, batcher.with_batch(type));
      }
      return create(whole, batcher.all_mapped(operands));
    }
    const Ints mapped = ir::positions_where(operands, &ad::Batched::is_mapped);
    Values own = ir::map(operands, &ad::Batched::value);
    return scan({}, pick(own, mapped), batcher.size(), /*reverse=*/false, [&](const Values& rows) {
      for (size_t i = 0; i < rows.size(); ++i) own[mapped[i]] = rows[i];
      return create(call, own);
    });
  }

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const override {
    const std::string symbol = prefixed(call.get(ir::attr::symbol));
    const void* const function = find_symbol(symbol);
    if (!function) return missing_function(symbol);
    std::vector<Array> results = map(call.results, [](const Type& type) {
      return Array::uninitialized(type.dtype, type.sizes());
    });
    std::vector<const void*> inputs =
        ir::map(operands, [](const Array& x) -> const void* { return x.data(); });
    inputs.push_back(function);
    const std::vector<void*> outputs =
        ir::map(results, [](const Array& x) -> void* { return x.data(); });
    std::vector<tangram_buffer> buffers(operands.size() + results.size());
    const Ints job = job_for(call, ir::map(operands, ir::type_of), call.results);
    if (const char* message =
            call_registered(job.data(), inputs.data(), outputs.data(), buffers.data()))
      return error(ErrorKind::custom_call, "{} {}", failure_of(call), message);
    return results;
  }

  // Compiling would not make it quicker.
  double evaluation_cost(ir::Op) const override { return 0; }

  bool interleaves_complex(const TargetInfo&) const override { return true; }

  CpuCall on_cpu(const OpSpec& call, const ir::CallTypes& types, const TargetInfo&) const override {
    return {
        std::string(kTrampoline), job_for(call, types.operands, types.results),
        (std::ssize(types.operands) + std::ssize(types.results)) * int64_t{sizeof(tangram_buffer)},
        prefixed(call.get(ir::attr::symbol)), failure_of(call)};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec& call, const ir::CallTypes&,
                                 const TargetInfo&) const override {
    return error(ErrorKind::unsupported,
                 "the custom_call of {} is not supported on the GPU\nhelp: call it outside the "
                 "compiled function, or compile for the CPU",
                 call.get(ir::attr::symbol));
  }
};

TANGRAM_REGISTERS_CALLEES void register_extern() {
  register_callee(*new Extern);
  register_symbol(kTrampoline, call_registered);
}

}  // namespace

absl::Status register_user_function(std::string_view symbol, UserFunction function,
                                    const void* address) {
  if (const absl::Status status = check_symbol(symbol); !status.ok())
    return error("register_function {}", status.message());
  auto added = std::make_unique<Registered>(std::move(function), address);
  const auto* const earlier =
      static_cast<const Registered*>(register_symbol(prefixed(symbol), added.get()));
  if (!earlier) std::ignore = added.release();
  if (!earlier || (address && earlier->address == address)) return absl::OkStatus();
  return error(ErrorKind::custom_call,
               "another function is registered as {} already\nhelp: compiled code keeps calling "
               "the first, so register each once, or under a name of its own",
               symbol);
}

}  // namespace tangram::callees
