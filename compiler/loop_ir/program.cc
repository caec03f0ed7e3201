#include "compiler/loop_ir/program.h"

#include <algorithm>

#include "compiler/support/overloaded.h"

namespace tangram::loop_ir {
namespace {

Ints distinct(Ints buffers) {
  std::erase(buffers, -1);
  std::ranges::sort(buffers);
  buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
  return buffers;
}

Ints buffers_in(const Slots& slots) { return ir::map(slots, &Slot::buffer); }

Ints outputs_of(const Nest& nest) {
  return ir::map(nest.outputs, [](const Output& output) { return output.access.buffer; });
}

Ints over_nests(const Group& group, Ints (*buffers_of)(const Nest&)) {
  Ints all;
  for (const Nest& nest : group.nests) all = ir::concat(std::move(all), buffers_of(nest));
  return all;
}

// The condition of a Switch is read, and that of a While is written.
template <typename Flow>
Ints with_condition(const Slots& slots, const Control& control) {
  return ir::concat(
      buffers_in(slots),
      Ints{std::holds_alternative<Flow>(control.flow) ? control.condition.buffer : -1});
}

}  // namespace

Ints Buffer::strides() const {
  return ir::pick(row_major_strides(ir::pick(shape, order)), ir::inverse_permutation(order));
}

Access flat_access(int64_t id, const Buffer& buffer, const Index& index) {
  Access access{id, Indices(buffer.shape.size(), index.scaled(0))};
  if (!buffer.order.empty()) access.indices[buffer.order.back()] = index;
  return access;
}

Ints reads_of(const Nest& nest) {
  Ints buffers;
  for (const Node& node : nest.nodes) {
    if (node.kind == Node::Kind::kLoad) buffers.push_back(node.access.buffer);
  }
  return distinct(std::move(buffers));
}

Ints reads_of(const Statement& statement) {
  return distinct(std::visit(
      Overloaded{
          [](const Nest& nest) { return reads_of(nest); },
          [](const Group& group) { return over_nests(group, reads_of); },
          [](const Alias& alias) { return Ints{alias.from}; },
          [](const Control& control) { return with_condition<Switch>(control.arguments, control); },
          [](const Step& step) { return buffers_in(step.arguments); }},
      statement));
}

Ints writes_of(const Statement& statement) {
  return distinct(std::visit(
      Overloaded{
          [](const Nest& nest) { return outputs_of(nest); },
          [](const Group& group) { return over_nests(group, outputs_of); },
          [](const Alias& alias) { return Ints{alias.to}; },
          [](const Control& control) { return with_condition<While>(control.results, control); },
          [](const Step& step) { return buffers_in(step.results); }},
      statement));
}

void for_each_block(Block& block, absl::FunctionRef<void(Block&, const Control*)> visit,
                    const Control* owner) {
  visit(block, owner);
  for (Statement& statement : block.statements) {
    auto* const control = std::get_if<Control>(&statement);
    for (size_t i = 0; control && i < control->regions.size(); ++i)
      for_each_block(control->regions[i], visit, control);
  }
}

}  // namespace tangram::loop_ir
