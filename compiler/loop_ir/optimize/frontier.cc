#include "compiler/loop_ir/optimize/frontier.h"

#include <algorithm>

namespace tangram::loop_ir {
namespace {

bool overwrites(const Statement& statement) {
  const Nest* const nest = std::get_if<Nest>(&statement);
  return nest && nest->overwrites;
}

// Whether a nest takes a little from each row of a computed tensor, as a loss on labels does.
bool picks_from_rows(const Block& block, const Nest& nest) {
  return std::ranges::any_of(nest.nodes, [&](const Node& node) {
    return node.kind == Node::Kind::kLoad && node.access.indexed_from && nest.loops() > 0 &&
           node.access.follows(0, 0) &&
           block.buffers[node.access.buffer].storage_class == StorageClass::kWorkspace;
  });
}

}  // namespace

Frontier::Frontier(const Block& block, const FusionTuning& tuning)
    : entries_(block.statements.size()), ready_readers_(block.buffers.size()) {
  link(block);
  weigh(block, tuning);
  for (int64_t id = 0; id < std::ssize(entries_); ++id) {
    const Statement& statement = block.statements[id];
    if (!std::holds_alternative<Nest>(statement) && !std::holds_alternative<Alias>(statement))
      delay_starts(entries_[id]);
  }
  for (int64_t id = 0; id < std::ssize(entries_); ++id) {
    if (entries_[id].consumers_left == 0) make_ready(id);
  }
}

Ints Frontier::ready(size_t most) const {
  Ints ids;
  for (auto it = ready_.rbegin(); it != ready_.rend() && ids.size() < most; ++it)
    ids.push_back(std::get<3>(*it));
  return ids;
}

Ints Frontier::place(int64_t id) {
  ready_.erase(priority(id));
  for (int64_t buffer : entries_[id].inputs) ready_readers_[buffer].erase(id);
  Ints freed;
  for (int64_t producer : entries_[id].producers) {
    if (--entries_[producer].consumers_left > 0) continue;
    make_ready(producer);
    freed.push_back(producer);
  }
  return freed;
}

void Frontier::link(const Block& block) {
  std::vector<Ints> writers(block.buffers.size());
  std::vector<Ints> readers(block.buffers.size());
  for (int64_t id = 0; id < std::ssize(entries_); ++id) {
    const Statement& statement = block.statements[id];
    const Ints outputs = writes_of(statement);
    Entry& entry = entries_[id];
    entry.inputs = reads_of(statement);
    if (overwrites(statement) && !ir::contains(entry.inputs, outputs[0]))
      entry.inputs.insert(std::ranges::lower_bound(entry.inputs, outputs[0]), outputs[0]);
    for (int64_t buffer : entry.inputs) {
      // A nest that overwrites comes after the buffer's other writers, and stands for them.
      const Ints& earlier = writers[buffer];
      const bool is_ordered = !earlier.empty() && overwrites(block.statements[earlier.back()]);
      entry.producers =
          ir::concat(std::move(entry.producers), is_ordered ? Ints{earlier.back()} : earlier);
      // Memory is handed on once all else has read it.
      if (std::holds_alternative<Alias>(statement))
        entry.producers = ir::concat(std::move(entry.producers), readers[buffer]);
      readers[buffer].push_back(id);
    }
    for (int64_t producer : entry.producers) {
      ++entries_[producer].consumers_left;
      entry.level = std::max(entry.level, entries_[producer].level + 1);
    }
    for (int64_t buffer : outputs) writers[buffer].push_back(id);
  }
}

void Frontier::weigh(const Block& block, const FusionTuning& tuning) {
  int64_t heaviest = 0;
  for (const Statement& statement : block.statements) {
    // A matmul's iterations say nothing of the memory that it touches.
    if (const Nest* nest = std::get_if<Nest>(&statement); nest && !nest->is_matmul())
      heaviest = std::max(heaviest, nest->iterations());
  }
  for (size_t id = 0; id < entries_.size(); ++id) {
    const Nest* const nest = std::get_if<Nest>(&block.statements[id]);
    entries_[id].is_matmul = nest && nest->is_matmul();
    entries_[id].is_light = nest && nest->iterations() < heaviest / tuning.light_share &&
                            !picks_from_rows(block, *nest);
  }
}

// The start of a loop's carry takes no memory until the loop is about to run.
void Frontier::delay_starts(const Entry& step) {
  for (int64_t producer : step.producers) {
    Entry& start = entries_[producer];
    if (start.producers.empty()) start.level = std::max(start.level, step.level - 1);
  }
}

// Light nests are placed first, so that none keeps a heavy one out of a group. The others go by
// level, and matmuls last: a nest then runs right after its producers, which can join it.
Frontier::Priority Frontier::priority(int64_t id) const {
  return {entries_[id].is_light, entries_[id].level, entries_[id].is_matmul, id};
}

void Frontier::make_ready(int64_t id) {
  ready_.insert(priority(id));
  for (int64_t buffer : entries_[id].inputs) ready_readers_[buffer].insert(id);
}

}  // namespace tangram::loop_ir
