#include "compiler/loop_ir/verifier.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tangram::loop_ir {
namespace {

absl::Status within(std::string_view part, size_t number, const absl::Status& status) {
  return status.ok() ? status
                     : reworded(status, fmt::format("{} {}: {}", part, number, status.message()));
}

// The least and the most.
std::pair<size_t, size_t> operand_counts(const Node& node) {
  const size_t offsets = node.access.indexed_from ? 1 : 0;
  switch (node.kind) {
    case Node::Kind::kLoad: return {offsets, offsets + 1};
    case Node::Kind::kMultiplyAdd: return {3, 3};
    case Node::Kind::kOp: return {1, 3};
    default: return {0, 0};
  }
}

absl::Status check_matmul(const Nest& nest) {
  const bool is_sum_of_products =
      nest.nodes.size() == 3 && nest.nodes[0].kind == Node::Kind::kLoad &&
      nest.nodes[1].kind == Node::Kind::kLoad && nest.nodes[2].op == ir::OpKind::Mul &&
      nest.outputs.size() == 1 && nest.outputs[0].node == 2 &&
      nest.outputs[0].reduction == ir::OpKind::ReduceSum;
  return is_sum_of_products ? absl::OkStatus()
                            : error("a matmul has to sum the product of two loads");
}

class Verifier {
 public:
  explicit Verifier(const Block& block)
      : block_(block), is_written_(block.buffers.size()), is_carry_(block.buffers.size()) {}

  absl::Status run() {
    for (size_t id = 0; id < block_.buffers.size(); ++id)
      TG_RETURN_IF_ERROR(within("buffer", id, check_buffer(id)));
    for (size_t i = 0; i < block_.statements.size(); ++i)
      TG_RETURN_IF_ERROR(within("statement", i, std::visit(*this, block_.statements[i])));
    for (size_t id = 0; id < block_.buffers.size(); ++id) {
      if (block_.buffers[id].storage_class == StorageClass::kResult && !is_written_[id])
        return error("nothing writes the result %{}", id);
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const Nest& nest) {
    if (std::ranges::any_of(nest.extents, [](int64_t extent) { return extent < 1; }))
      return error("a nest has an empty loop, among {}", nest.extents);
    if (nest.outputs.empty()) return error("a nest has no output");
    if (nest.is_matmul()) TG_RETURN_IF_ERROR(check_matmul(nest));
    // A prefix scan reads what it has written itself.
    for (const Output& output : nest.is_dependent() ? nest.outputs : std::vector<Output>())
      TG_RETURN_IF_ERROR(write(output.access.buffer));
    for (int64_t i = 0; i < std::ssize(nest.nodes); ++i)
      TG_RETURN_IF_ERROR(within("node", i, check_node(nest, i)));
    for (size_t i = 0; i < nest.outputs.size(); ++i)
      TG_RETURN_IF_ERROR(within("output", i, check_output(nest, nest.outputs[i])));
    return absl::OkStatus();
  }

  absl::Status operator()(const Group& group) {
    if (group.nests.empty()) return error("a group has no nest");
    for (size_t i = 0; i < group.nests.size(); ++i) {
      const Nest& nest = group.nests[i];
      if (nest.free_loops() < group.depth || nest.loops() < group.depth ||
          ir::first_of(nest.extents, group.depth) !=
              ir::first_of(group.nests[0].extents, group.depth))
        return error("nest {} does not share the group's {} outer loops", i, group.depth);
      TG_RETURN_IF_ERROR(within("nest", i, (*this)(nest)));
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const Alias& alias) {
    TG_RETURN_IF_ERROR(read(alias.from));
    TG_RETURN_IF_ERROR(write(alias.to));
    if (block_.storage_of(alias.from) == block_.storage_of(alias.to)) return absl::OkStatus();
    return error("%{} and %{} do not share their memory", alias.from, alias.to);
  }

  absl::Status operator()(const Step& step) {
    for (const Slot& slot : step.arguments) TG_RETURN_IF_ERROR(check_slot(slot, &Verifier::read));
    for (const Slot& slot : step.results) TG_RETURN_IF_ERROR(check_slot(slot, &Verifier::write));
    return absl::OkStatus();
  }

  absl::Status operator()(const Control& control) {
    const bool is_while = std::holds_alternative<While>(control.flow);
    const bool is_switch = std::holds_alternative<Switch>(control.flow);
    const size_t wanted = is_while ? 2 : 1;
    if (is_switch ? control.regions.empty() : control.regions.size() != wanted)
      return error("its flow does not take {} regions", control.regions.size());
    if ((is_while || is_switch) != (control.condition.buffer >= 0))
      return error("a while or a switch needs a condition, and no other takes one");
    TG_RETURN_IF_ERROR(
        check_slot(control.condition, is_while ? &Verifier::write : &Verifier::read));
    TG_RETURN_IF_ERROR((*this)(static_cast<const Step&>(control)));
    for (size_t i = 0; i < control.regions.size(); ++i) {
      TG_RETURN_IF_ERROR(
          within("region", i,
                 check_parameters(control.regions[i], control.arguments, control.results_of(i))));
      TG_RETURN_IF_ERROR(within("region", i, Verifier(control.regions[i]).run()));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status check_exists(int64_t id) const {
    return id >= 0 && id < std::ssize(block_.buffers) ? absl::OkStatus()
                                                      : error("there is no buffer %{}", id);
  }

  absl::Status check_buffer(size_t id) {
    const Buffer& buffer = block_.buffers[id];
    if (!std::ranges::is_permutation(buffer.order, ir::all_axes(std::ssize(buffer.shape))))
      return error("{} is no order of the axes of {}", buffer.order, buffer.shape);
    for (const std::optional<int64_t> other : {buffer.storage, buffer.replaces}) {
      if (!other) continue;
      TG_RETURN_IF_ERROR(check_exists(*other));
      if (block_.buffers[*other].byte_size() != buffer.byte_size())
        return error("it differs in size from %{}, whose memory it takes", *other);
    }
    if (buffer.replaces) is_carry_[*buffer.replaces] = true;
    is_written_[id] = buffer.storage_class == StorageClass::kArgument ||
                      buffer.storage_class == StorageClass::kConstant;
    return absl::OkStatus();
  }

  absl::Status read(
      int64_t id) {  // NOLINT(readability-make-member-function-const): it has to be like write().
    TG_RETURN_IF_ERROR(check_exists(id));
    return is_written_[id] || has_written_memory(id)
               ? absl::OkStatus()
               : error("%{} is read before it is written", id);
  }

  absl::Status write(int64_t id) {
    TG_RETURN_IF_ERROR(check_exists(id));
    const int64_t storage = block_.storage_of(id);
    const StorageClass kept = block_.buffers[storage].storage_class;
    if (kept == StorageClass::kConstant || (kept == StorageClass::kArgument && !is_carry_[storage]))
      return error("%{} is written, but its memory is read-only", id);
    is_written_[id] = is_written_[storage] = true;
    return absl::OkStatus();
  }

  // Once the aliases are dropped, a buffer may start with what another has left in its memory.
  bool has_written_memory(int64_t id) const { return is_written_[block_.storage_of(id)]; }

  absl::Status check_slot(const Slot& slot, absl::Status (Verifier::*use)(int64_t)) {
    if (slot.buffer < 0) return absl::OkStatus();
    TG_RETURN_IF_ERROR((this->*use)(slot.buffer));
    if (std::ranges::is_sorted(block_.buffers[slot.buffer].order)) return absl::OkStatus();
    return error("%{} is passed whole, but is not row-major", slot.buffer);
  }

  absl::Status check_parameters(const Block& region, const Slots& arguments,
                                const Slots& results) const {
    for (const Buffer& buffer : region.buffers) {
      const bool is_argument = buffer.storage_class == StorageClass::kArgument;
      if (!is_argument && buffer.storage_class != StorageClass::kResult) continue;
      const Slots& slots = is_argument ? arguments : results;
      const Slot slot = buffer.position < std::ssize(slots) ? slots[buffer.position] : Slot();
      const int64_t whole = slot.buffer < 0 ? 0 : block_.buffers[slot.buffer].byte_size();
      if (const int64_t bytes = slot.row_bytes > 0 ? slot.row_bytes : whole;
          bytes != buffer.byte_size())
        return error("{} {} has {} bytes, but its slot has {}", is_argument ? "argument" : "result",
                     buffer.position, buffer.byte_size(), bytes);
    }
    return absl::OkStatus();
  }

  // An access that data moves, or that a guard covers, has no bounds that are known here.
  absl::Status check_access(const Nest& nest, const Access& access, DType dtype,
                            bool is_guarded) const {
    const Buffer& buffer = block_.buffers[access.buffer];
    if (dtype != buffer.dtype)
      return error("%{} has {}, not {}", access.buffer, name_of(buffer.dtype), name_of(dtype));
    if (access.indices.size() != buffer.shape.size())
      return error("%{} has {} axes, not {}", access.buffer, buffer.shape.size(),
                   access.indices.size());
    TG_RETURN_IF_ERROR(check_steps(nest, access));
    if (is_guarded || access.indexed_from) return absl::OkStatus();
    const auto [least, greatest] = flatten(access.indices, buffer.strides(), nest.loops())
                                       .range(Ints(nest.loops(), 0), nest.extents);
    if (least >= 0 && greatest < product(buffer.shape)) return absl::OkStatus();
    return error("elements {} to {} of %{} are touched, which has {}", least, greatest,
                 access.buffer, product(buffer.shape));
  }

  static absl::Status check_steps(const Nest& nest, const Access& access) {
    for (const Index& index : access.indices) {
      if (std::ssize(index.steps) != nest.loops())
        return error("an index has {} steps for {} loops", index.steps.size(), nest.loops());
    }
    return absl::OkStatus();
  }

  absl::Status check_node(const Nest& nest, int64_t number) {
    const Node& node = nest.nodes[number];
    if (const auto [least, most] = operand_counts(node);
        node.operands.size() < least || node.operands.size() > most)
      return error("it cannot take {} operands", node.operands.size());
    for (int64_t operand : node.operands) {
      if (operand < 0 || operand >= number)
        return error("it uses v{}, which does not come before it", operand);
    }
    if (node.kind == Node::Kind::kOp && !ir::is_elementwise(node.op))
      return error("tg.{} is not elementwise", ir::info(node.op).name);
    if (node.kind != Node::Kind::kLoad) return check_steps(nest, node.access);
    TG_RETURN_IF_ERROR(read(node.access.buffer));
    return check_access(nest, node.access, node.dtype, node.guard().has_value());
  }

  absl::Status check_output(const Nest& nest, Output output) {
    absl::Status status;
    output.for_each_node([&](int64_t node) {
      if (node < 0 || node >= std::ssize(nest.nodes))
        status.Update(error("there is no node v{}", node));
    });
    TG_RETURN_IF_ERROR(status);
    TG_RETURN_IF_ERROR(write(output.access.buffer));
    return check_access(nest, output.access, nest.nodes[output.node].dtype, /*is_guarded=*/false);
  }

  const Block& block_;
  std::vector<bool> is_written_;  // So far.
  std::vector<bool> is_carry_;    // The arguments that a result replaces.
};

}  // namespace

absl::Status verify(const Block& block) {
  return as_kind(ErrorKind::internal, Verifier(block).run());
}

}  // namespace tangram::loop_ir
