#include "compiler/driver/prepared/function.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "compiler/driver/prepared/arithmetic.h"
#include "compiler/driver/prepared/moves.h"
#include "compiler/reference/evaluator.h"

namespace tangram::driver {
namespace {

using ir::concat;
using ir::OpSpec;
using ir::pick;
using ir::Types;
using enum ir::OpKind;

constexpr int64_t kMaxValueBytes = 1 << 20;
constexpr int64_t kScratchAlignment = alignof(std::max_align_t);

bool keeps_bits(ir::OpKind kind) {
  return kind == Reshape || kind == Bitcast || kind == StopGradient || kind == WithTangent ||
         kind == Mark || kind == CheckIndex;
}

bool can_prepare(ir::Op op) {
  const ir::OpKind kind = op.kind();
  if (ir::has_rule(kind)) return std::ranges::all_of(op.regions()[0].ops(), can_prepare);
  if (ir::is_control(kind) || kind == CustomCall) return false;
  if (kind == CheckIndex) return op.operand(2).rank() == 0;
  return ir::info(kind).effects == ir::Effects::Pure &&
         op.result().type().byte_size() <= kMaxValueBytes;
}

bool has_no_elements(const ir::Type& type) { return ir::is_empty(type.shape); }

// It serves any op and type, with empty operands too.
Kernel reference_kernel(const OpSpec& spec, const Types& types) {
  return [spec, types](const std::byte* const* operands, std::byte* result) {
    const Array computed = reference::evaluate(
        spec, map(types, [&](const ir::Type& type) {
          return Array(type.dtype, type.sizes(),
                       {std::shared_ptr<void>(), const_cast<std::byte*>(*operands++)});
        }));
    std::memcpy(result, computed.data(), computed.byte_size());
  };
}

}  // namespace

class PreparedFunction::Maker {
 public:
  PreparedFunction make(ir::Function function) && {
    Ints arguments;
    for (int64_t i = 0, count = std::ssize(function.arguments()); i < count; ++i)
      arguments.push_back(add_slot({Slot::kArgument, i}));
    const Ints results = add_function(function, arguments);
    const Types types = types_of(values_of(function.results()));
    for (size_t i = 0; i < results.size(); ++i) add_result(results[i], types[i]);
    for (const auto& [slot, bytes] : computed_) {
      if (made_.slots_[slot].home != Slot::kScratch) continue;
      made_.slots_[slot].position = made_.scratch_bytes_;
      made_.scratch_bytes_ += (bytes + kScratchAlignment - 1) & -kScratchAlignment;
    }
    return std::move(made_);
  }

 private:
  // These take and give slots.

  Ints add_function(ir::Function function, const Ints& arguments) {
    ir::ValueMap<int64_t> slots;
    const auto define = [&](const ir::Values& values, const Ints& own) {
      for (size_t i = 0; i < values.size(); ++i) slots[values[i]] = own[i];
    };
    const auto find = [&](const ir::Values& values) {
      return map(values, [&](ir::Value value) { return slots.at(value); });
    };
    define(values_of(function.arguments()), arguments);
    for (ir::Op op : function.ops()) {
      const Ints operands = find(op.operands());
      define(op.results(), ir::has_rule(op.kind()) ? add_function(op.regions()[0], operands)
                                                   : Ints{add_op(op, operands)});
    }
    return find(values_of(function.results()));
  }

  int64_t add_op(ir::Op op, const Ints& operands) {
    if (op.kind() == Constant) return add_constant(op.elements());
    const OpSpec spec = op.spec();
    if (operands.empty()) return add_constant(reference::evaluate(spec, {}));
    const Types types = types_of(op.operands());
    if (spec.kind == CheckIndex && !has_no_elements(types[1])) {
      add_step(checking_kernel(spec, types[1]), operands, {DType::boolean, {}});
      made_.steps_.back().is_check = true;
    }
    if (keeps_bits(spec.kind)) return operands[0];
    if (has_no_elements(spec.result)) return add_slot({Slot::kScratch, 0});
    if (std::ranges::none_of(types, has_no_elements)) {
      if (const std::optional<int64_t> slot = add_by_own_kernel(spec, types, operands))
        return *slot;
    }
    return add_step(reference_kernel(spec, types), operands, spec.result);
  }

  std::optional<int64_t> add_by_own_kernel(const OpSpec& spec, const Types& types,
                                           const Ints& operands) {
    if (ir::is_reduction(spec.kind)) return add_reduction(spec, types[0], operands[0]);
    if (spec.kind == DotGeneral) return add_product(spec, types, operands);
    Kernel kernel = moving_kernel(spec, types);
    if (!kernel && ir::is_elementwise(spec.kind)) kernel = elementwise_kernel(spec, types);
    if (!kernel) return std::nullopt;
    return add_step(std::move(kernel), operands, spec.result);
  }

  std::optional<int64_t> add_reduction(const OpSpec& spec, const ir::Type& type, int64_t input) {
    const Ints& axes = spec.get(ir::attr::axes);
    Kernel kernel = reducing_kernel(spec.kind, type.dtype, spec.result.element_count(),
                                    product(pick(type.sizes(), axes)));
    if (!kernel) return std::nullopt;
    const Ints order = concat(ir::other_axes(type.rank(), axes), axes);
    return add_step(std::move(kernel), {add_transpose(input, type, order)}, spec.result);
  }

  std::optional<int64_t> add_product(const OpSpec& spec, const Types& types, const Ints& operands) {
    const auto axes = ir::DotAxes::of(spec);
    const Ints rows = axes.lhs_free(types[0].rank());
    const Ints columns = axes.rhs_free(types[1].rank());
    const auto count = [&](int side, const Ints& own) {
      return product(pick(types[side].sizes(), own));
    };
    Kernel kernel =
        product_kernel(spec.result.dtype, {count(0, axes.lhs_batch), count(0, rows),
                                           count(0, axes.lhs_contracting), count(1, columns)});
    if (!kernel) return std::nullopt;
    return add_step(
        std::move(kernel),
        {add_transpose(operands[0], types[0], concat(axes.lhs_batch, rows, axes.lhs_contracting)),
         add_transpose(operands[1], types[1],
                       concat(axes.rhs_batch, axes.rhs_contracting, columns))},
        spec.result);
  }

  int64_t add_transpose(int64_t input, const ir::Type& type, const Ints& order) {
    if (std::ranges::is_sorted(order)) return input;
    const OpSpec spec{
        Transpose, {{ir::attr::permutation, order}}, {type.dtype, pick(type.shape, order)}};
    return add_step(moving_kernel(spec, {type}), {input}, spec.result);
  }

  // A step writes straight into a result, unless it does into another already.
  void add_result(int64_t slot, const ir::Type& type) {
    const int64_t position = std::ssize(made_.results_);
    made_.results_.push_back({type.dtype, type.sizes()});
    if (has_no_elements(type)) return;
    if (made_.slots_[slot].home != Slot::kScratch)
      slot = add_step(copying_kernel(type.byte_size()), {slot}, type);
    made_.slots_[slot] = {Slot::kResult, position};
  }

  int64_t add_step(Kernel kernel, Ints operands, const ir::Type& result) {
    const int64_t slot = add_slot({Slot::kScratch, 0});
    computed_.emplace_back(slot, result.byte_size());
    made_.steps_.push_back({std::move(kernel), std::move(operands), slot});
    return slot;
  }

  int64_t add_constant(Array elements) {
    made_.constants_.push_back(std::move(elements));
    return add_slot({Slot::kConstant, std::ssize(made_.constants_) - 1});
  }

  int64_t add_slot(Slot slot) {
    made_.slots_.push_back(slot);
    return std::ssize(made_.slots_) - 1;
  }

  PreparedFunction made_;
  std::vector<std::pair<int64_t, int64_t>> computed_;  // The slots of steps, with their bytes.
};

std::optional<PreparedFunction> PreparedFunction::of(ir::Function function) {
  if (!std::ranges::all_of(function.ops(), can_prepare)) return std::nullopt;
  return Maker().make(function);
}

std::optional<std::vector<Array>> PreparedFunction::run(
    std::span<const std::byte* const> arguments) const {
  std::vector<Array> results = ir::map(results_, [](const Result& result) {
    return Array::uninitialized(result.dtype, result.shape);
  });
  alignas(kScratchAlignment) std::array<std::byte, 4096> on_stack;
  const std::shared_ptr<std::byte> on_heap =
      scratch_bytes_ > std::ssize(on_stack) ? allocate_bytes(scratch_bytes_) : nullptr;
  std::byte* const scratch = on_heap ? on_heap.get() : on_stack.data();

  const auto computed_at = [&](Slot slot) {
    return slot.home == Slot::kResult ? results[slot.position].data() : scratch + slot.position;
  };
  const auto address_of = [&](Slot slot) -> const std::byte* {
    if (slot.home == Slot::kArgument) return arguments[slot.position];
    return slot.home == Slot::kConstant ? constants_[slot.position].data() : computed_at(slot);
  };
  for (const Step& step : steps_) {
    absl::InlinedVector<const std::byte*, 8> operands;
    for (int64_t slot : step.operands) operands.push_back(address_of(slots_[slot]));
    std::byte* const result = computed_at(slots_[step.result]);
    step.kernel(operands.data(), result);
    if (step.is_check && *result == std::byte{0}) return std::nullopt;
  }
  return results;
}

int64_t PreparedFunction::byte_size() const {
  // With a kernel's shapes and strides, which std::function hides.
  constexpr int64_t kBytesOfAValue = 256;
  int64_t values = std::ssize(slots_) + std::ssize(results_);
  for (const Step& step : steps_) values += std::ssize(step.operands) / 2;
  int64_t bytes = values * kBytesOfAValue;
  for (const Array& constant : constants_) bytes += constant.byte_size();
  return bytes;
}

}  // namespace tangram::driver
