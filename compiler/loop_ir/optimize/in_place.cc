#include "compiler/loop_ir/optimize/in_place.h"

#include <algorithm>
#include <ranges>

namespace tangram::loop_ir {
namespace {

bool is_row_major(const Buffer& buffer) { return std::ranges::is_sorted(buffer.order); }

// A read or a write of a buffer, in the order of the statements and their nests.
struct Touch {
  int64_t statement;
  bool is_write;
  // These are null for a step, which takes whole buffers.
  const Group* group = nullptr;
  const Nest* nest = nullptr;
  const Access* access = nullptr;
  const Output* output = nullptr;
};
using Touches = std::vector<Touch>;

// Of each storage.
std::vector<Touches> touches_in(const Block& block) {
  std::vector<Touches> touches(block.buffers.size());
  for (int64_t i = 0; i < std::ssize(block.statements); ++i) {
    const Group* const group = std::get_if<Group>(&block.statements[i]);
    if (!group) {
      for (int64_t id : reads_of(block.statements[i]))
        touches[block.storage_of(id)].push_back({i, false});
      for (int64_t id : writes_of(block.statements[i]))
        touches[block.storage_of(id)].push_back({i, true});
      continue;
    }
    for (const Nest& nest : group->nests) {
      for (const Node& node : nest.nodes) {
        if (node.kind == Node::Kind::kLoad)
          touches[block.storage_of(node.access.buffer)].push_back(
              {i, false, group, &nest, &node.access});
      }
      for (const Output& output : nest.outputs)
        touches[block.storage_of(output.access.buffer)].push_back(
            {i, true, group, &nest, &output.access, &output});
    }
  }
  return touches;
}

// Whether `old` is over, for the elements that `write` changes, by the time that it changes them.
bool comes_in_time(const std::vector<Buffer>& buffers, const Touch& old, const Touch& write) {
  if (old.statement != write.statement) return old.statement < write.statement;
  if (!write.nest) return false;
  const Nest& nest = *write.nest;
  const Buffer& before = buffers[old.access->buffer];
  const Buffer& after = buffers[write.access->buffer];
  const bool is_alike = before.shape == after.shape && before.order == after.order;
  if (old.nest != write.nest) {
    const auto keeps_to_row = [&](int64_t loop) {
      const int64_t axis = axis_of_loop(*write.access, loop);
      return is_alike && axis >= 0 && old.access->follows(axis, loop);
    };
    return old.nest < write.nest &&
           std::ranges::all_of(ir::all_axes(write.group->depth), keeps_to_row);
  }
  // An iteration makes all its loads before its first store.
  if (old.is_write || !write.output->is_plain() || !std::holds_alternative<Independent>(nest.form))
    return false;
  const auto is_same_element = [&](const Output& output) {
    return output.access ==
           Access{write.access->buffer, old.access->indices, old.access->indexed_from};
  };
  return nest.extents.empty() || (is_alike && std::ranges::any_of(nest.outputs, is_same_element));
}

Group copy_group(const std::vector<Buffer>& buffers, int64_t from, int64_t to) {
  const int64_t count = product(buffers[from].shape);
  Nest nest{.extents = count > 1 ? Ints{count} : Ints{}};
  const Index element = count > 1 ? Index::counter(0, 1) : Index::constant(0, 0);
  nest.nodes.push_back({.kind = Node::Kind::kLoad,
                        .dtype = buffers[from].dtype,
                        .access = flat_access(from, buffers[from], element)});
  nest.outputs.push_back({0, flat_access(to, buffers[to], element)});
  return {{nest}, nest.loops()};
}

}  // namespace

void hand_over_memory(Block& block, const std::vector<Handover>& copies) {
  std::vector<Buffer>& buffers = block.buffers;
  Ints last_reader(buffers.size(), -1);
  for (int64_t i = 0; i < std::ssize(block.statements); ++i) {
    for (int64_t id : reads_of(block.statements[i])) last_reader[id] = i;
  }
  std::vector<bool> is_replaced(buffers.size(), false);
  for (const Buffer& buffer : buffers) {
    if (buffer.replaces) is_replaced[*buffer.replaces] = true;
  }

  // A series of handovers lives in its first buffer if that is an argument, and else in its last.
  std::vector<Handover> in_last;
  for (const Handover& copy : copies) {
    const int64_t first = block.storage_of(copy.from);
    const bool is_spare =
        is_replaced[copy.from] || buffers[copy.from].storage_class == StorageClass::kWorkspace;
    if (!is_spare || last_reader[copy.from] != copy.statement || !is_row_major(buffers[copy.from]))
      continue;
    if (!is_replaced[first]) {
      in_last.push_back(copy);
    } else if (buffers[copy.to].storage_class == StorageClass::kWorkspace ||
               buffers[copy.to].replaces == first) {
      buffers[copy.to].storage = first;
    } else {
      continue;
    }
    block.statements[copy.statement] = Alias{copy.from, copy.to};
  }
  for (const Handover& copy : std::views::reverse(in_last))
    buffers[copy.from].storage = block.storage_of(copy.to);
}

void settle_carries(Block& block, int64_t most_alternating_bytes) {
  std::erase_if(block.statements, [](const Statement& statement) {
    return std::holds_alternative<Alias>(statement);
  });
  std::vector<Buffer>& buffers = block.buffers;
  const std::vector<Touches> touches = touches_in(block);
  Ints moved = ir::all_axes(std::ssize(buffers));
  std::vector<Group> copies;

  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    const std::optional<int64_t> argument = buffers[id].replaces;
    if (!argument || buffers[id].storage) continue;
    const auto is_safe = [&](const Touch& write) {
      return !write.is_write || std::ranges::all_of(touches[*argument], [&](const Touch& old) {
        return comes_in_time(buffers, old, write);
      });
    };
    if (std::ranges::all_of(touches[id], is_safe)) {
      moved[id] = *argument;
    } else if (buffers[id].byte_size() <= most_alternating_bytes) {
      block.alternating.push_back(id);
    } else {
      buffers[id].storage_class = StorageClass::kWorkspace;
      copies.push_back(copy_group(buffers, id, *argument));
    }
  }
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    if (const int64_t storage = moved[block.storage_of(id)]; storage != id)
      buffers[id].storage = storage;
  }
  block.statements.insert(block.statements.end(), copies.begin(), copies.end());
}

void reuse_dead_inputs(Block& block, const TargetInfo& target) {
  std::vector<Buffer>& buffers = block.buffers;
  const std::vector<Touches> touches = touches_in(block);
  Ints heirs = ir::all_axes(std::ssize(buffers));
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    const Buffer& buffer = buffers[id];
    if (buffer.byte_size() < target.caches.private_bytes || buffer.replaces || touches[id].empty())
      continue;
    const Touch& first = touches[id].front();
    // One that stays within its group is only a tile.
    if (!first.output || (buffer.storage_class == StorageClass::kWorkspace &&
                          touches[id].back().statement == first.statement))
      continue;
    for (const Node& node : first.nest->nodes) {
      if (node.kind != Node::Kind::kLoad) continue;
      const int64_t old = block.storage_of(node.access.buffer);
      const auto is_over = [&](const Touch& touch) { return comes_in_time(buffers, touch, first); };
      const auto is_first_write = [&](const Touch& touch) {
        return touch.statement != first.statement || !touch.is_write || touch.nest == first.nest;
      };
      if (buffers[old].storage_class != StorageClass::kWorkspace || heirs[old] != old ||
          buffers[old].dtype != buffer.dtype || buffers[old].byte_size() != buffer.byte_size() ||
          touches[old].front().statement == first.statement ||
          touches[old].back().statement > first.statement ||
          !std::ranges::all_of(touches[old], is_over) ||
          !std::ranges::all_of(touches[id], is_first_write))
        continue;
      heirs[old] = id;
      break;
    }
  }
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    int64_t last = block.storage_of(id);
    // Halving the path keeps a long series linear.
    while (heirs[last] != last) last = heirs[last] = heirs[heirs[last]];
    if (last != id) buffers[id].storage = last;
  }
}

}  // namespace tangram::loop_ir
