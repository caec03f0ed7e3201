#include "compiler/loop_ir/optimize/dataflow.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

namespace tangram::loop_ir {
namespace {

// With the extents of the loops that move it.
using Element = std::pair<Access, Ints>;

Element element_at(Access access, const Nest& nest) {
  const auto moves = [&](const Index& index) { return index.steps != Ints(nest.loops(), 0); };
  if (std::ranges::any_of(access.indices, moves)) return {std::move(access), nest.extents};
  for (Index& index : access.indices) index.steps.clear();
  return {std::move(access), Ints()};
}

const Nest* independent_nest(const Statement& statement) {
  const Nest* const nest = std::get_if<Nest>(&statement);
  return nest && std::holds_alternative<Independent>(nest->form) ? nest : nullptr;
}

// For each buffer, whether an element keeps the value that is first stored there.
std::vector<bool> written_once(const Block& block) {
  std::vector<bool> is_once(block.buffers.size(), true);
  for (const Statement& statement : block.statements) {
    const Nest* const nest = independent_nest(statement);
    if (nest && !nest->overwrites && std::ranges::all_of(nest->outputs, &Output::is_plain))
      continue;
    for (int64_t buffer : writes_of(statement)) is_once[buffer] = false;
  }
  return is_once;
}

}  // namespace

Dataflow::Dataflow(const Block& block) : of_nodes(block.statements.size()) {
  const std::vector<bool> is_once = written_once(block);
  std::vector<bool> escapes = ir::map(block.buffers, [](const Buffer& buffer) {
    return buffer.storage_class == StorageClass::kResult;
  });
  absl::flat_hash_map<Element, int64_t> elements;
  std::vector<std::pair<int64_t, int64_t>> stores;  // A buffer and a value.

  for (size_t i = 0; i < block.statements.size(); ++i) {
    const Nest* const nest = independent_nest(block.statements[i]);
    if (!nest) {
      for (int64_t buffer : reads_of(block.statements[i])) escapes[buffer] = true;
      continue;
    }
    Ints& own = of_nodes[i];
    for (const Node& node : nest->nodes) {
      const int64_t fresh = std::ssize(values);
      const bool is_load = node.kind == Node::Kind::kLoad;
      own.push_back(is_load && node.operands.empty() && is_once[node.access.buffer]
                        ? elements.try_emplace(element_at(node.access, *nest), fresh).first->second
                        : fresh);
      if (own.back() != fresh) continue;
      values.push_back({&node, ir::pick(own, node.operands)});
      if (is_load) escapes[node.access.buffer] = true;
    }
    for (Output output : nest->outputs) {
      if (!is_once[output.access.buffer]) {
        output.for_each_node([&](int64_t node) { values[own[node]].escapes = true; });
        continue;
      }
      elements[element_at(output.access, *nest)] = own[output.node];
      stores.emplace_back(output.access.buffer, own[output.node]);
    }
  }
  for (const auto& [buffer, value] : stores) values[value].escapes |= escapes[buffer];
}

}  // namespace tangram::loop_ir
