#include "compiler/codegen/cpu/packs.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <tuple>

namespace tangram::cpu {

std::vector<Ints> packs_of(const loop_ir::Nest& nest, int64_t vector_bytes) {
  // Nodes with equally many such functions on the way to them cannot need one another.
  Ints depths;
  absl::btree_map<std::tuple<int64_t, ir::OpKind, DType, uint64_t>, Ints> alike;
  for (const loop_ir::Node& node : nest.nodes) {
    int64_t depth = 0;
    for (int64_t operand : node.operands) depth = std::max(depth, depths[operand]);
    if (node.is_transcendental() && node.operands.size() == 1)
      alike[{++depth, node.op, node.dtype, node.bits}].push_back(std::ssize(depths));
    depths.push_back(depth);
  }

  std::vector<Ints> packs(nest.nodes.size());
  for (auto& [key, nodes] : alike) {
    // Sines and cosines then get the same vectors of angles, and share their work.
    std::ranges::sort(nodes, {}, [&](int64_t id) { return nest.nodes[id].operands[0]; });
    const int64_t lanes = vector_bytes / size_of(std::get<DType>(key));
    for (int64_t first = 0; first + 1 < std::ssize(nodes); first += lanes) {
      const Ints pack =
          ir::pick(nodes, ir::axes_between(first, std::min(first + lanes, std::ssize(nodes))));
      for (int64_t id : pack) packs[id] = pack;
    }
  }
  return packs;
}

}  // namespace tangram::cpu
