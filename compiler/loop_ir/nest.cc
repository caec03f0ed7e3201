#include "compiler/loop_ir/nest.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "compiler/support/overloaded.h"

namespace tangram::loop_ir {

Node Node::constant(const Array& scalar) {
  Node node{Kind::kConstant, scalar.dtype()};
  std::memcpy(&node.bits, scalar.data(), size_of(scalar.dtype()));
  return node;
}

bool Node::is_transcendental() const {
  return kind == Kind::kOp && ir::info(op).cost >= ir::info(ir::OpKind::Exp).cost;
}

std::optional<int64_t> Node::guard() const {
  const size_t offsets = access.indexed_from ? 1 : 0;
  return kind == Kind::kLoad && operands.size() > offsets ? std::optional(operands.back())
                                                          : std::nullopt;
}

Nest Nest::fill(int64_t count, const Array& scalar) {
  return {.extents = {count},
          .nodes = {Node::constant(scalar)},
          .outputs = {{0, {0, {Index::counter(0, 1)}}}}};
}

int64_t Nest::iterations(int64_t first) const {
  int64_t count = 1;
  for (int64_t extent : std::span(extents).subspan(first)) {
    if (__builtin_mul_overflow(count, extent, &count)) return INT64_MAX;
  }
  return count;
}

int64_t Nest::free_loops() const {
  return std::visit(Overloaded{[&](Independent) { return loops(); },
                               [](const auto& own) { return own.free_loops; }},
                    form);
}

bool Nest::varies(int64_t node, int64_t loop) const {
  std::vector<bool> varying;
  for (const Node& each : std::span(nodes).first(node + 1)) {
    varying.push_back(std::ranges::any_of(each.operands, [&](int64_t i) { return varying[i]; }) ||
                      std::ranges::any_of(each.access.indices, [&](const Index& index) {
                        return index.steps[loop] != 0;
                      }));
  }
  return varying.back();
}

int64_t Nest::cost() const {
  int64_t total = std::ssize(outputs);
  for (const Node& node : nodes)
    total += node.kind == Node::Kind::kConstant ? 0 : ir::info(node.op).cost;
  return total;
}

void Nest::drop_unused_nodes() {
  std::vector<bool> used(nodes.size(), false);
  for (Output& output : outputs) output.for_each_node([&](int64_t node) { used[node] = true; });
  for (int64_t i = std::ssize(nodes) - 1; i >= 0; --i) {
    if (!used[i]) continue;
    for (int64_t operand : nodes[i].operands) used[operand] = true;
  }
  std::vector<Node> kept;
  Ints positions(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!used[i]) continue;
    positions[i] = std::ssize(kept);
    kept.push_back(std::move(nodes[i]));
    kept.back().operands = ir::pick(positions, kept.back().operands);
  }
  nodes = std::move(kept);
  for (Output& output : outputs)
    output.for_each_node([&](int64_t& node) { node = positions[node]; });
}

void Nest::erase_loop(int64_t loop) {
  extents.erase(extents.begin() + loop);
  for_each_index(*this, [&](Index& index) { index.steps.erase(index.steps.begin() + loop); });
}

bool Nest::can_merge_loops(int64_t outer) const {
  bool can = true;
  for_each_index(*this, [&](const Index& index) {
    can = can && index.steps[outer] == index.steps[outer + 1] * extents[outer + 1];
  });
  return can;
}

void Nest::merge_loops(int64_t outer) {
  extents[outer + 1] *= extents[outer];
  erase_loop(outer);
}

std::vector<std::string_view> Nest::op_names() const {
  std::vector<std::string_view> ops;
  for (const Node& node : nodes) {
    if (node.kind == Node::Kind::kOp) ops.push_back(ir::info(node.op).name);
    if (node.access.indexed_from) ops.emplace_back("gather");
    if (node.kind == Node::Kind::kMultiplyAdd) ops.emplace_back("fma");
  }
  for (const Output& output : outputs) {
    if (output.reduction) ops.push_back(ir::info(*output.reduction).name);
    if (output.update) ops.push_back(ir::info(output.update->scatter).name);
  }
  if (ops.empty()) ops.emplace_back(nodes[0].kind == Node::Kind::kLoad ? "copy" : "fill");
  return ops;
}

int64_t axis_of_loop(const Access& access, int64_t loop) {
  for (int64_t axis = 0; axis < std::ssize(access.indices); ++axis) {
    if (access.follows(axis, loop)) return axis;
  }
  return -1;
}

int64_t NodeTable::add(Node node) {
  const auto [entry, is_new] = positions_.try_emplace(node, std::ssize(nest_.nodes));
  if (is_new) nest_.nodes.push_back(std::move(node));
  return entry->second;
}

}  // namespace tangram::loop_ir
