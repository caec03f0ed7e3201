#include "compiler/loop_ir/optimize/recompute.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "compiler/loop_ir/optimize/fusion.h"

namespace tangram::loop_ir {
namespace {

constexpr int kRounds = 3;  // Each reaches one nest further back.

bool is_candidate(const Buffer& buffer, const TargetInfo& target) {
  return buffer.storage_class == StorageClass::kWorkspace && !buffer.storage &&
         !buffer.is_recomputed && buffer.byte_size() >= target.caches.shared_bytes;
}

class Recomputer {
 public:
  Recomputer(Block& block, const TargetInfo& target)
      : block_(block), target_(target), uses_(block.buffers.size()) {
    const std::vector<Ints> groups = fusion_partition(block, target);
    for (int64_t group = 0; group < std::ssize(groups); ++group) {
      for (int64_t id : groups[group]) {
        for (int64_t input : reads_of(block.statements[id]))
          uses_[input].readers[group].push_back(id);
        for (int64_t output : writes_of(block.statements[id])) uses_[output].writers[id] = group;
      }
    }
  }

  // Returns whether it has copied any.
  bool run() {
    std::vector<std::vector<Nest>> copies(block_.statements.size());
    // A copy reads what its original does, so an input waits for the next round.
    absl::flat_hash_set<int64_t> newly_read;
    for (int64_t id = std::ssize(uses_) - 1; id >= 0; --id) {
      if (newly_read.contains(id) || !is_cheap(id)) continue;
      const auto [writer, own_group] = *uses_[id].writers.begin();
      for (int64_t input : reads_of(block_.statements[writer])) newly_read.insert(input);
      for (const auto& [group, readers] : uses_[id].readers) {
        if (group != own_group) copies[writer].push_back(copy_for(readers, writer, id));
      }
    }
    if (std::ranges::all_of(copies, &std::vector<Nest>::empty)) return false;
    std::vector<Statement> all;
    for (size_t i = 0; i < copies.size(); ++i) {
      all.push_back(std::move(block_.statements[i]));
      std::ranges::move(copies[i], std::back_inserter(all));
    }
    block_.statements = std::move(all);
    return true;
  }

 private:
  struct Uses {
    absl::btree_map<int64_t, Ints> readers;     // The statements in each group.
    absl::btree_map<int64_t, int64_t> writers;  // The group of each statement.

    bool is_in_memory() const {
      return writers.empty() ||
             (!readers.empty() && readers.rbegin()->first != writers.begin()->second);
    }
  };

  // Whether a statement can take the values of `writer` from registers.
  static bool can_merge(const Nest& writer, const Statement& statement) {
    const Nest* const reader = std::get_if<Nest>(&statement);
    return reader && !reader->is_matmul() && reader->extents == writer.extents &&
           std::ranges::all_of(reader->nodes, [&](const Node& node) {
             return node.access.buffer != writer.outputs[0].access.buffer ||
                    std::ranges::count(writer.outputs, node.access, &Output::access) > 0;
           });
  }

  bool is_cheap(int64_t id) const {
    const Buffer& buffer = block_.buffers[id];
    if (!is_candidate(buffer, target_) || uses_[id].writers.size() != 1 ||
        !uses_[id].is_in_memory())
      return false;
    const auto [number, own_group] = *uses_[id].writers.begin();
    const Nest* const writer = std::get_if<Nest>(&block_.statements[number]);
    if (!writer || !writer->outputs[0].is_plain() || writer->is_dependent()) return false;
    // One that reads a copy from this round waits for the next.
    const Ints inputs = reads_of(*writer);
    if (!inputs.empty() && inputs.back() >= std::ssize(uses_)) return false;

    // In bytes of traffic, or what takes as long. A sum over many groups may not fit in 64 bits.
    const FusionTuning& tuning = target_.fusion;
    __int128 gain = __int128{tuning.store_loads} * buffer.byte_size();
    for (const auto& [group, readers] : uses_[id].readers) {
      if (group == own_group) continue;
      if (!std::ranges::all_of(readers, [&](int64_t reader) {
            return can_merge(*writer, block_.statements[reader]);
          }))
        return false;
      gain += buffer.byte_size() -
              buffer.byte_size() / std::ssize(writer->outputs) / tuning.load_cost * writer->cost();
      for (int64_t input : inputs) {
        if (!uses_[input].readers.contains(group))
          gain -= __int128{block_.buffers[input].byte_size()} *
                  (uses_[input].is_in_memory() ? 1 : 1 + tuning.store_loads);
      }
    }
    return gain > 0;
  }

  Nest copy_for(const Ints& readers, int64_t writer, int64_t id) {
    const auto redirect = [&, own = std::ssize(block_.buffers)](Access& access, DType) {
      if (access.buffer == id) access.buffer = own;
    };
    block_.buffers.push_back(block_.buffers[id]);
    block_.buffers.back().is_recomputed = true;
    block_.buffers.back().reason = "recomputed";
    for (int64_t reader : readers)
      Nest::for_each_access(std::get<Nest>(block_.statements[reader]), redirect);
    Nest copy = std::get<Nest>(block_.statements[writer]);
    Nest::for_each_access(copy, redirect);
    return copy;
  }

  Block& block_;
  const TargetInfo& target_;
  std::vector<Uses> uses_;  // Of each buffer that there was at first.
};

}  // namespace

void recompute(Block& block, const TargetInfo& target) {
  if (std::ranges::none_of(block.buffers,
                           [&](const Buffer& buffer) { return is_candidate(buffer, target); }))
    return;
  for (int round = 0; round < kRounds && Recomputer(block, target).run(); ++round) {
  }
}

}  // namespace tangram::loop_ir
