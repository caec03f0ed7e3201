#include "compiler/loop_ir/optimize/fusion.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "compiler/loop_ir/optimize/frontier.h"
#include "compiler/loop_ir/optimize/long_code.h"

namespace tangram::loop_ir {
namespace {

// These bound the search, so that compile time stays linear.
constexpr size_t kMaxNestsInGroup = 64;
constexpr size_t kSiblingsTried = 32;

// Why a nest does not join a group. Empty if it does.
using Refusal = std::string_view;
constexpr Refusal kOverwritten = "its reader writes over it";
constexpr Refusal kOtherLoops = "its reader's outer loops have other extents";
constexpr Refusal kTiedLoops = "its outer loops, or its reader's, cannot be tiled";
constexpr Refusal kOtherOrder = "its reader needs elements from other rows";
constexpr Refusal kFewRows = "the loops that it shares with its reader are too short to tile";
constexpr Refusal kGroupFull = "its reader's kernel has too many nests";
constexpr Refusal kUnrelated = "it shares no data with the group";
constexpr Refusal kBetterElsewhere = "it saves more beside another reader of its input";

bool is_load(const Node& node) { return node.kind == Node::Kind::kLoad; }
int64_t buffer_written_by(const Nest& nest) { return nest.outputs[0].access.buffer; }
int64_t reductions_in(const Nest& nest) {
  return nest.outputs[0].reduction ? std::ssize(nest.outputs) : 0;
}
int64_t elements_of(const Block& block, int64_t buffer) {
  return product(block.buffers[buffer].shape);
}

// For how many outer loops `read` finds what `writer` wrote at the same counters.
int64_t aligned_depth(const Nest& writer, const Access& read, int64_t limit) {
  for (int64_t loop = 0; loop < limit; ++loop) {
    const int64_t axis = axis_of_loop(writer.outputs[0].access, loop);
    if (axis < 0 || !read.follows(axis, loop)) return loop;
  }
  return limit;
}

bool can_forward(const Nest& writer, const Access& read) {
  return std::ranges::any_of(writer.outputs, [&](const Output& output) {
    return output.is_plain() && output.access == read;
  });
}

bool has_transcendental(const Nest& nest) {
  return std::ranges::any_of(nest.nodes, &Node::is_transcendental);
}

// To places that data choose.
bool scatters(const Nest& nest) {
  return std::ranges::any_of(
      nest.outputs, [](const Output& output) { return output.update && output.update->offset; });
}

// Whether it takes the sine or the cosine of `angle`, a load. The other then costs next to nothing.
bool turns_by(const Nest& nest, const Node& angle) {
  return std::ranges::any_of(nest.nodes, [&](const Node& node) {
    return (node.op == ir::OpKind::Sin || node.op == ir::OpKind::Cos) &&
           nest.nodes[node.operands[0]] == angle;
  });
}

// By how much of them it reads.
Ints largest_inputs(const Block& block, const Nest& nest) {
  const auto size = [&](const Access& access) {
    const int64_t all = elements_of(block, access.buffer);
    return access.indexed_from ? std::min(all, nest.iterations()) : all;
  };
  int64_t most = 0;
  for (const Node& node : nest.nodes) {
    if (is_load(node)) most = std::max(most, size(node.access));
  }
  Ints inputs;
  for (const Node& node : nest.nodes) {
    if (is_load(node) && 2 * size(node.access) >= most) inputs.push_back(node.access.buffer);
  }
  return inputs;
}

// One nest of the parts' nodes, in which a load of an earlier part's output is that node.
Nest merge(const std::vector<const Nest*>& parts) {
  if (parts.size() == 1) return *parts[0];
  Nest merged{.extents = parts[0]->extents, .form = parts.back()->form};
  NodeTable table(merged);
  absl::flat_hash_map<Access, int64_t> written;
  for (const Nest* part : parts) {
    Ints mapped;
    for (Node node : part->nodes) {
      node.operands = ir::pick(mapped, node.operands);
      const auto found = is_load(node) ? written.find(node.access) : written.end();
      mapped.push_back(found != written.end() ? found->second : table.add(std::move(node)));
    }
    for (Output output : part->outputs) {
      output.for_each_node([&](int64_t& node) { node = mapped[node]; });
      if (output.is_plain()) written[output.access] = output.node;
      merged.outputs.push_back(std::move(output));
    }
  }
  return merged;
}

// A group that grows backwards, from consumers to their producers.
class OpenGroup {
 public:
  // The group's depth if a nest joined it.
  struct Fit {
    int64_t depth;
    Refusal refusal = {};
  };

  OpenGroup(const Block& block, const FusionTuning& tuning, const Nest& last, int64_t long_code)
      : block_(block), tuning_(tuning), extents_(last.extents), depth_(last.free_loops()) {
    add(last, long_code, 0);
  }

  // Every consumer of `nest` is in this group or a later one.
  Fit fit_of(const Nest& nest) const {
    const int64_t buffer = buffer_written_by(nest);
    if (overwritten_.contains(buffer) && !tuning_.joins_overwritten) return {0, kOverwritten};
    Fit fit{depth_};
    const auto limit = [&](int64_t depth, Refusal why) {
      if (depth < fit.depth) fit = {depth, why};
    };
    limit(std::ranges::mismatch(extents_, nest.extents).in1 - extents_.begin(), kOtherLoops);
    limit(nest.free_loops(), kTiedLoops);
    for (const Merged& merged : nests_) {
      for (const Access* read : merged.reads_of(buffer))
        limit(aligned_depth(nest, *read, fit.depth), kOtherOrder);
    }
    return has_enough_rows(fit.depth) ? Fit{fit.depth} : fit;
  }

  bool reads(int64_t buffer) const {
    return std::ranges::any_of(nests_,
                               [&](const Merged& merged) { return merged.reads.contains(buffer); });
  }

  Refusal try_add(const Nest& nest, int64_t long_code) {
    const auto [depth, refusal] = fit_of(nest);
    if (!refusal.empty()) return refusal;
    // It has to run no later than the first of its readers.
    int64_t position = std::ssize(nests_) - 1;
    while (position > 0 && !nests_[position].reads.contains(buffer_written_by(nest))) --position;
    while (position < std::ssize(nests_) && !can_merge(nest, long_code, nests_[position]))
      ++position;
    if (position == std::ssize(nests_)) {
      if (std::ranges::none_of(nests_,
                               [&](const Merged& merged) { return shares_data(nest, merged); }) &&
          !holds_up_a_producer(nest))
        return kUnrelated;
      if (!has_enough_rows(depth)) return depth < std::ssize(extents_) ? kTiedLoops : kFewRows;
      if (nests_.size() == kMaxNestsInGroup) return kGroupFull;
    }
    depth_ = depth;
    add(nest, long_code, position);
    return {};
  }

  Group close() const {
    Group group{.depth = depth_};
    for (const Merged& merged : std::views::reverse(nests_)) {
      group.nests.push_back(merge({merged.parts.rbegin(), merged.parts.rend()}));
      group.nests.back().is_in_order =
          merged.long_code != kNoLongCode && merged.cost > tuning_.nest_cost;
    }
    return group;
  }

 private:
  // The nests that will be one.
  struct Merged {
    std::vector<const Nest*> parts;  // The last to run first.
    absl::flat_hash_map<int64_t, std::vector<const Access*>> reads;
    int64_t cost = 0;
    int64_t reductions = 0;
    bool has_transcendental = false;
    bool scatters = false;
    int64_t long_code = kNoLongCode;  // If all parts are of the same.

    std::span<const Access* const> reads_of(int64_t buffer) const {
      const auto found = reads.find(buffer);
      if (found == reads.end()) return {};
      return found->second;
    }
  };

  bool has_enough_rows(int64_t depth) const {
    return product(std::span(extents_).first(depth)) >= tuning_.min_rows;
  }

  // Fusing unrelated work saves no memory traffic, and parts it from its own producers.
  bool shares_data(const Nest& nest, const Merged& merged) const {
    const auto is_read = [&](int64_t buffer) { return merged.reads.contains(buffer); };
    return is_read(buffer_written_by(nest)) ||
           std::ranges::any_of(largest_inputs(block_, nest), is_read);
  }

  // Whether it reads a large, computed input of the group, whose writer can join only after it has.
  bool holds_up_a_producer(const Nest& nest) const {
    return std::ranges::any_of(reads_of(nest), [&](int64_t input) {
      return block_.buffers[input].storage_class == StorageClass::kWorkspace &&
             elements_of(block_, input) >= tuning_.long_loop && reads(input);
    });
  }

  int64_t most_cost_beside(const Nest& nest, const Merged& merged) const {
    const bool has_chains = merged.has_transcendental || has_transcendental(nest);
    // Beside a scatter a chain has no other vector to overlap with, so cutting pays sooner.
    const bool waits = has_chains && (merged.scatters || scatters(nest));
    if (nest.iterations() < tuning_.long_loop / (waits ? 4 : 1)) return tuning_.nest_cost;
    return has_chains ? tuning_.long_transcendental_cost : tuning_.long_nest_cost;
  }

  static int64_t added_cost(const Nest& nest, const Merged& merged) {
    int64_t cost = nest.cost();
    for (const Node& node : nest.nodes) {
      if (node.op != ir::OpKind::Sin && node.op != ir::OpKind::Cos) continue;
      const Node& angle = nest.nodes[node.operands[0]];
      if (is_load(angle) && angle.operands.empty() &&
          std::ranges::any_of(merged.parts,
                              [&](const Nest* part) { return turns_by(*part, angle); }))
        cost -= ir::info(node.op).cost;
    }
    return cost;
  }

  bool can_merge(const Nest& nest, int64_t long_code, const Merged& merged) const {
    const Nest& other = *merged.parts[0];
    const auto pays = [&] {
      if (long_code != kNoLongCode) return long_code == merged.long_code;
      return merged.long_code == kNoLongCode &&
             merged.cost + added_cost(nest, merged) <= most_cost_beside(nest, merged) &&
             (nest.extents.empty() || shares_data(nest, merged));
    };
    return std::holds_alternative<Independent>(nest.form) && !other.is_matmul() &&
           other.order() != Dependent::Order::kOneByOne && nest.extents == other.extents &&
           !overwritten_.contains(buffer_written_by(nest)) &&
           merged.reductions + reductions_in(nest) <= tuning_.most_reductions && pays() &&
           std::ranges::all_of(merged.reads_of(buffer_written_by(nest)),
                               [&](const Access* read) { return can_forward(nest, *read); });
  }

  void add(const Nest& nest, int64_t long_code, int64_t position) {
    if (position == std::ssize(nests_)) nests_.emplace_back().long_code = long_code;
    Merged& merged = nests_[position];
    merged.cost += long_code == kNoLongCode ? added_cost(nest, merged) : nest.cost();
    merged.parts.push_back(&nest);
    merged.reductions += reductions_in(nest);
    merged.has_transcendental |= has_transcendental(nest);
    merged.scatters |= scatters(nest);
    for (const Node& node : nest.nodes) {
      if (is_load(node)) merged.reads[node.access.buffer].push_back(&node.access);
    }
    if (!nest.overwrites) return;
    overwritten_.insert(buffer_written_by(nest));
    for (const Output& output : nest.outputs)
      merged.reads[output.access.buffer].push_back(&output.access);
  }

  const Block& block_;
  const FusionTuning& tuning_;
  Ints extents_;
  int64_t depth_;
  std::vector<Merged> nests_;  // The last to run first.
  // Buffers whose earlier writers have to finish each tile first. Writing over one counts as
  // reading.
  absl::flat_hash_set<int64_t> overwritten_;
};

// One statement of the fused block: those that it comes from, and their group if they are nests.
struct Cluster {
  Ints statements;
  std::optional<OpenGroup> group = std::nullopt;
};

class Clustering {
 public:
  Clustering(const Block& block, const FusionTuning& tuning)
      : block_(block),
        tuning_(tuning),
        frontier_(block, tuning),
        long_code_(find_long_code(block, tuning)),
        refusals_(block.buffers.size()) {}

  // From the last to the first.
  std::vector<Cluster> run() {
    std::vector<Cluster> clusters;
    for (Ints last = frontier_.ready(1); !last.empty(); last = frontier_.ready(1)) {
      Cluster& cluster = clusters.emplace_back(last);
      const Ints producers = frontier_.place(last[0]);
      if (const Nest* nest = nest_at(last[0]))
        grow(cluster.group.emplace(block_, tuning_, *nest, long_code_[last[0]]), producers,
             cluster.statements);
    }
    return clusters;
  }

  Refusal refusal_of(int64_t buffer) const { return refusals_[buffer]; }

 private:
  const Nest* nest_at(int64_t id) const { return std::get_if<Nest>(&block_.statements[id]); }

  // It takes its producers first, and then whatever else is ready, until nothing joins.
  void grow(OpenGroup& group, Ints candidates, Ints& joined) {
    for (bool grew = true; grew; candidates.clear()) {
      grew = !candidates.empty();
      if (candidates.empty()) candidates = frontier_.ready(kSiblingsTried);
      for (size_t i = 0; i < candidates.size(); ++i) {
        const Nest* const nest = nest_at(candidates[i]);
        if (!nest || !try_add(group, *nest, long_code_[candidates[i]])) continue;
        joined.push_back(candidates[i]);
        const Ints freed = frontier_.place(candidates[i]);
        candidates.insert(candidates.end(), freed.begin(), freed.end());
        grew = true;
      }
    }
  }

  bool try_add(OpenGroup& group, const Nest& nest, int64_t long_code) {
    const bool is_read = group.reads(buffer_written_by(nest));
    const Refusal refusal =
        is_better_left(nest, group) ? kBetterElsewhere : group.try_add(nest, long_code);
    if (is_read) refusals_[buffer_written_by(nest)] = refusal;
    return refusal.empty();
  }

  // A nest that reads more than it writes gains more from staying beside another reader of its
  // input, which cannot join the group, than from joining its own consumers.
  bool is_better_left(const Nest& nest, const OpenGroup& group) const {
    for (int64_t input : largest_inputs(block_, nest)) {
      if (group.reads(input) ||
          elements_of(block_, input) <= elements_of(block_, buffer_written_by(nest)))
        continue;
      for (int64_t id : frontier_.ready_readers(input) | std::views::take(kSiblingsTried)) {
        const Nest* const reader = nest_at(id);
        if (!reader || (reader != &nest && !group.fit_of(*reader).refusal.empty())) return true;
      }
    }
    return false;
  }

  const Block& block_;
  const FusionTuning& tuning_;
  Frontier frontier_;
  Ints long_code_;
  std::vector<Refusal> refusals_;  // For the writer of each buffer, by a group that reads it.
};

// Drops the stores that only fed loads within their own nest, and the nodes that nothing needs.
void drop_unread_outputs(Block& block) {
  std::vector<bool> is_read(block.buffers.size());
  const auto is_unread = [&](const Output& output) {
    return block.buffers[output.access.buffer].storage_class != StorageClass::kResult &&
           !is_read[output.access.buffer];
  };
  for (Statement& statement : std::views::reverse(block.statements)) {
    auto* const group = std::get_if<Group>(&statement);
    if (!group) {
      for (int64_t buffer : reads_of(statement)) is_read[buffer] = true;
      continue;
    }
    for (Nest& nest : std::views::reverse(group->nests)) {
      std::erase_if(nest.outputs, is_unread);
      nest.drop_unused_nodes();
      for (int64_t buffer : reads_of(nest)) is_read[buffer] = true;
    }
    std::erase_if(group->nests, [](const Nest& nest) { return nest.outputs.empty(); });
  }
  std::erase_if(block.statements, [](const Statement& statement) {
    return std::holds_alternative<Group>(statement) && std::get<Group>(statement).nests.empty();
  });
}

}  // namespace

void fuse(Block& block, const TargetInfo& target) {
  Clustering clustering(block, target.fusion);
  const std::vector<Cluster> clusters = clustering.run();
  std::vector<Statement> fused;
  for (const auto& [statements, group] : std::views::reverse(clusters))
    fused.push_back(group ? Statement(group->close()) : std::move(block.statements[statements[0]]));
  block.statements = std::move(fused);
  for (int64_t id = 0; id < std::ssize(block.buffers); ++id)
    block.buffers[id].why_not_fused = clustering.refusal_of(id);
  drop_unread_outputs(block);
  cut_long_code(block, target.fusion.long_code);
}

std::vector<Ints> fusion_partition(const Block& block, const TargetInfo& target) {
  std::vector<Ints> partition =
      ir::map(Clustering(block, target.fusion).run(), &Cluster::statements);
  std::ranges::reverse(partition);
  return partition;
}

}  // namespace tangram::loop_ir
