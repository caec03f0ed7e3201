#include "compiler/passes/in_place.h"

#include <algorithm>
#include <ranges>

namespace tangram::passes {
namespace {

bool is_row_major(const Buffer& buffer) { return std::ranges::is_sorted(buffer.order); }

// A load or a store, in the order of the groups and their nests.
struct Touch {
  int64_t group;
  const Nest* nest;
  const Access* access;
  const Output* output = nullptr;
};
using Touches = std::vector<Touch>;

// Of each storage.
std::vector<Touches> touches_in(const std::vector<Buffer>& buffers,
                                const std::vector<Group>& groups) {
  std::vector<Touches> touches(buffers.size());
  for (int64_t g = 0; g < std::ssize(groups); ++g) {
    for (const Nest& nest : groups[g].nests) {
      for (const Node& node : nest.nodes) {
        if (node.kind == Node::Kind::kLoad)
          touches[storage_of(buffers, node.access.buffer)].push_back({g, &nest, &node.access});
      }
      for (const Output& output : nest.outputs)
        touches[storage_of(buffers, output.access.buffer)].push_back(
            {g, &nest, &output.access, &output});
    }
  }
  return touches;
}

// Whether `old` is over, for the elements that `write` changes, by the time that it changes them.
bool comes_in_time(const std::vector<Buffer>& buffers, const Group& group, const Touch& old,
                   const Touch& write) {
  if (old.group != write.group) return old.group < write.group;
  const Nest& nest = *write.nest;
  const Buffer& before = buffers[old.access->buffer];
  const Buffer& after = buffers[write.access->buffer];
  const bool is_alike = before.shape == after.shape && before.order == after.order;
  if (old.nest != write.nest) {
    return old.nest < write.nest && std::ranges::all_of(
                                        ir::all_axes(group.depth),
                                        [&](int64_t loop) {
                                          const int64_t axis = axis_of_loop(*write.access, loop);
                                          return is_alike && axis >= 0 &&
                                                 old.access->follows(axis, loop);
                                        });
  }
  // An iteration makes all its loads before its first store.
  if (old.output || !write.output->is_plain() || nest.dependence || nest.is_call() ||
      nest.is_placeholder())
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

void hand_over_memory(Nests& program, const std::vector<Handover>& copies) {
  std::vector<Buffer>& buffers = program.buffers;
  Ints last_reader(buffers.size(), -1);
  for (int64_t i = 0; i < std::ssize(program.nests); ++i) {
    for (const Node& node : program.nests[i].nodes) {
      if (node.kind == Node::Kind::kLoad) last_reader[node.access.buffer] = i;
    }
  }
  std::vector<bool> is_replaced(buffers.size(), false);
  for (const Buffer& buffer : buffers) {
    if (buffer.replaces) is_replaced[*buffer.replaces] = true;
  }

  // A series of handovers lives in its first buffer if that is an argument, and else in its last.
  std::vector<Handover> in_last;
  for (const Handover& copy : copies) {
    const int64_t first = storage_of(buffers, copy.from);
    const bool is_spare = is_replaced[copy.from] || buffers[copy.from].home == Home::kWorkspace;
    if (!is_spare || last_reader[copy.from] != copy.nest || !is_row_major(buffers[copy.from]))
      continue;
    if (!is_replaced[first]) {
      in_last.push_back(copy);
    } else if (buffers[copy.to].home == Home::kWorkspace || buffers[copy.to].replaces == first) {
      buffers[copy.to].storage = first;
    } else {
      continue;
    }
    program.nests[copy.nest] = Nest::placeholder({copy.from}, {copy.to});
    program.nests[copy.nest].hands_over = true;
  }
  for (const Handover& copy : std::views::reverse(in_last))
    buffers[copy.from].storage = storage_of(buffers, copy.to);
}

Ints settle_carries(Nests& program, std::vector<Group>& groups, bool may_alternate) {
  std::erase_if(groups, [](const Group& group) { return group.nests[0].hands_over; });
  std::vector<Buffer>& buffers = program.buffers;
  const std::vector<Touches> touches = touches_in(buffers, groups);
  Ints moved = ir::all_axes(std::ssize(buffers));
  std::vector<Group> copies;
  Ints alternating;
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    const std::optional<int64_t> argument = buffers[id].replaces;
    if (!argument || buffers[id].storage) continue;
    const auto is_safe = [&](const Touch& write) {
      return !write.output || std::ranges::all_of(touches[*argument], [&](const Touch& old) {
        return comes_in_time(buffers, groups[write.group], old, write);
      });
    };
    if (std::ranges::all_of(touches[id], is_safe)) {
      moved[id] = *argument;
    } else if (may_alternate) {
      alternating.push_back(id);
    } else {
      buffers[id].home = Home::kWorkspace;
      copies.push_back(copy_group(buffers, id, *argument));
    }
  }
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    if (const int64_t storage = moved[storage_of(buffers, id)]; storage != id)
      buffers[id].storage = storage;
  }
  groups.insert(groups.end(), copies.begin(), copies.end());
  return alternating;
}

void reuse_dead_inputs(std::vector<Buffer>& buffers, const std::vector<Group>& groups) {
  constexpr int64_t kLargeBytes = 256 << 10;
  const std::vector<Touches> touches = touches_in(buffers, groups);
  Ints heirs = ir::all_axes(std::ssize(buffers));
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    const Buffer& buffer = buffers[id];
    if (buffer.byte_size() < kLargeBytes || buffer.replaces || touches[id].empty()) continue;
    const Touch& first = touches[id].front();
    // One that stays within its group is only a tile.
    if (!first.output ||
        (buffer.home == Home::kWorkspace && touches[id].back().group == first.group))
      continue;
    for (const Node& node : first.nest->nodes) {
      if (node.kind != Node::Kind::kLoad) continue;
      const int64_t old = storage_of(buffers, node.access.buffer);
      const auto is_over = [&](const Touch& touch) {
        return comes_in_time(buffers, groups[first.group], touch, first);
      };
      const auto is_first_write = [&](const Touch& touch) {
        return touch.group != first.group || !touch.output || touch.nest == first.nest;
      };
      if (buffers[old].home != Home::kWorkspace || heirs[old] != old ||
          buffers[old].dtype != buffer.dtype || buffers[old].byte_size() != buffer.byte_size() ||
          touches[old].front().group == first.group || touches[old].back().group > first.group ||
          !std::ranges::all_of(touches[old], is_over) ||
          !std::ranges::all_of(touches[id], is_first_write))
        continue;
      heirs[old] = id;
      break;
    }
  }
  for (int64_t id = 0; id < std::ssize(buffers); ++id) {
    int64_t last = storage_of(buffers, id);
    // Halving the path keeps a long series linear.
    while (heirs[last] != last) last = heirs[last] = heirs[heirs[last]];
    if (last != id) buffers[id].storage = last;
  }
}

}  // namespace tangram::passes
