#include "compiler/passes/recompute.h"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <iterator>

namespace tangram::passes {
namespace {

// A smaller buffer stays in the cache.
constexpr int64_t kLargeBytes = 2 << 20;
// A store reads its cache line first.
constexpr int64_t kLoadsInAStore = 2;

constexpr std::string_view kReason = "recomputed";

absl::btree_set<int64_t> inputs_of(const Nest& stage) {
  absl::btree_set<int64_t> inputs;
  for (const Node& node : stage.nodes) {
    if (node.kind == Node::Kind::kLoad) inputs.insert(node.access.buffer);
  }
  return inputs;
}

class Recomputer {
 public:
  Recomputer(Nests& program, const std::vector<Group>& groups, int64_t load_cost)
      : program_(program), load_cost_(load_cost), uses_(program.buffers.size()) {
    for (int64_t group = 0; group < std::ssize(groups); ++group) {
      for (int64_t stage : groups[group].stages) {
        for (int64_t input : inputs_of(program.nests[stage]))
          uses_[input].readers[group].push_back(stage);
        for (const Output& output : program.nests[stage].outputs)
          uses_[output.access.buffer].writers[stage] = group;
      }
    }
  }

  bool run() {
    std::vector<std::vector<Nest>> copies(program_.nests.size());
    // A copy reads what its stage does, so an input waits for the next round.
    absl::flat_hash_set<int64_t> newly_read;
    for (int64_t id = std::ssize(uses_) - 1; id >= 0; --id) {
      if (newly_read.contains(id) || !is_cheap(id)) continue;
      const auto [stage, own_group] = *uses_[id].writers.begin();
      for (int64_t input : inputs_of(program_.nests[stage])) newly_read.insert(input);
      for (const auto& [group, readers] : uses_[id].readers) {
        if (group != own_group) copies[stage].push_back(copy_for(readers, stage, id));
      }
    }
    if (std::ranges::all_of(copies, &std::vector<Nest>::empty)) return false;
    std::vector<Nest> all;
    for (size_t stage = 0; stage < copies.size(); ++stage) {
      all.push_back(std::move(program_.nests[stage]));
      std::ranges::move(copies[stage], std::back_inserter(all));
    }
    program_.nests = std::move(all);
    return true;
  }

 private:
  struct Uses {
    absl::btree_map<int64_t, Ints> readers;     // The stages in each group.
    absl::btree_map<int64_t, int64_t> writers;  // The group of each stage.

    bool is_in_memory() const {
      return writers.empty() ||
             (!readers.empty() && readers.rbegin()->first != writers.begin()->second);
    }
  };

  // Whether `reader` can take the values of `stage` from registers.
  static bool can_merge(const Nest& stage, const Nest& reader) {
    return !reader.is_call() && reader.extents == stage.extents &&
           std::ranges::all_of(reader.nodes, [&](const Node& node) {
             return node.access.buffer != stage.outputs[0].access.buffer ||
                    std::ranges::count(stage.outputs, node.access, &Output::access) > 0;
           });
  }

  bool is_cheap(int64_t id) const {
    const Buffer& buffer = program_.buffers[id];
    if (buffer.home != Home::kWorkspace || buffer.storage || buffer.byte_size() < kLargeBytes ||
        buffer.reason == kReason || uses_[id].writers.size() != 1 || !uses_[id].is_in_memory())
      return false;
    const auto [number, own_group] = *uses_[id].writers.begin();
    const Nest& stage = program_.nests[number];
    if (!stage.outputs[0].is_plain() || stage.dependence || stage.is_placeholder()) return false;
    // One that reads a copy from this round waits for the next.
    const absl::btree_set<int64_t> inputs = inputs_of(stage);
    if (inputs.lower_bound(std::ssize(uses_)) != inputs.end()) return false;

    // In bytes of traffic, or what takes as long. A sum over many groups may not fit in 64 bits.
    __int128 gain = __int128{kLoadsInAStore} * buffer.byte_size();
    for (const auto& [group, readers] : uses_[id].readers) {
      if (group == own_group) continue;
      if (!std::ranges::all_of(
              readers, [&](int64_t reader) { return can_merge(stage, program_.nests[reader]); }))
        return false;
      gain += buffer.byte_size() -
              buffer.byte_size() / std::ssize(stage.outputs) / load_cost_ * stage.cost();
      for (int64_t input : inputs) {
        if (!uses_[input].readers.contains(group))
          gain -= __int128{program_.buffers[input].byte_size()} *
                  (uses_[input].is_in_memory() ? 1 : 1 + kLoadsInAStore);
      }
    }
    return gain > 0;
  }

  Nest copy_for(const Ints& readers, int64_t stage, int64_t id) {
    const auto redirect = [&, own = std::ssize(program_.buffers)](Access& access, DType) {
      if (access.buffer == id) access.buffer = own;
    };
    program_.buffers.push_back(program_.buffers[id]);
    program_.buffers.back().reason = kReason;
    for (int64_t reader : readers) Nest::for_each_access(program_.nests[reader], redirect);
    Nest copy = program_.nests[stage];
    Nest::for_each_access(copy, redirect);
    return copy;
  }

  Nests& program_;
  int64_t load_cost_;
  std::vector<Uses> uses_;  // Of each buffer that there was at first.
};

}  // namespace

std::vector<Group> fuse_and_recompute(Nests& program, const FusionLimits& limits) {
  constexpr int kRounds = 3;  // Each reaches one stage further back.
  std::vector<Group> groups = fuse(program, limits);
  for (int round = 0; round < kRounds && Recomputer(program, groups, limits.load_cost).run();
       ++round)
    groups = fuse(program, limits);
  return groups;
}

}  // namespace tangram::passes
