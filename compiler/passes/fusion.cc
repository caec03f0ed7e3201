#include "compiler/passes/fusion.h"

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>
#include <tuple>

namespace tangram::passes {
namespace {

// These bound a routine's size, and the search, so that compile time stays linear.
constexpr int64_t kMaxReductions = 16;
constexpr size_t kMaxNestsInGroup = 64;
constexpr size_t kSiblingsTried = 32;
constexpr int64_t kLongLoop = 16 << 10;
// A stage is light if another has this many times its iterations.
constexpr int64_t kLightShare = 64;

bool is_load(const Node& node) { return node.kind == Node::Kind::kLoad; }
int64_t buffer_written_by(const Nest& stage) { return stage.outputs[0].access.buffer; }
int64_t fusable_depth(const Nest& nest) {
  if (nest.dependence) return nest.dependence->free_loops;
  return nest.product ? nest.product->free_loops : nest.loops();
}
int64_t reductions_in(const Nest& stage) {
  return stage.outputs[0].reduction ? std::ssize(stage.outputs) : 0;
}

// For how many outer loops `read` finds what `stage` wrote at the same counters.
int64_t aligned_depth(const Nest& stage, const Access& read, int64_t limit) {
  for (int64_t loop = 0; loop < limit; ++loop) {
    const int64_t axis = axis_of_loop(stage.outputs[0].access, loop);
    if (axis < 0 || !read.follows(axis, loop)) return loop;
  }
  return limit;
}

bool can_forward(const Nest& stage, const Access& read) {
  return std::ranges::any_of(stage.outputs, [&](const Output& output) {
    return output.is_plain() && output.access == read;
  });
}

int64_t elements_of(const Nests& program, int64_t buffer) {
  return product(program.buffers[buffer].shape);
}

// By how much of them it reads.
Ints largest_inputs(const Nests& program, const Nest& stage) {
  const auto size = [&](const Access& access) {
    const int64_t all = elements_of(program, access.buffer);
    return access.indexed_from ? std::min(all, stage.iterations()) : all;
  };
  int64_t most = 0;
  for (const Node& node : stage.nodes) {
    if (is_load(node)) most = std::max(most, size(node.access));
  }
  Ints inputs;
  for (const Node& node : stage.nodes) {
    if (is_load(node) && 2 * size(node.access) >= most) inputs.push_back(node.access.buffer);
  }
  return inputs;
}

// Whether a stage takes a little from each row of a computed tensor, as a loss on labels does.
bool picks_from_rows(const Nests& program, const Nest& stage) {
  return std::ranges::any_of(stage.nodes, [&](const Node& node) {
    return is_load(node) && node.access.indexed_from && stage.loops() > 0 &&
           node.access.follows(0, 0) &&
           program.buffers[node.access.buffer].home == Home::kWorkspace;
  });
}

// One nest of the stages' nodes, in which a load of an earlier stage's output is that node.
Nest merge(const std::vector<const Nest*>& stages) {
  if (stages.size() == 1) return *stages[0];
  Nest merged{.extents = stages[0]->extents, .dependence = stages.back()->dependence};
  NodeTable table(merged);
  absl::flat_hash_map<Access, int64_t> written;
  for (const Nest* stage : stages) {
    Ints images;
    for (Node node : stage->nodes) {
      node.operands = ir::pick(images, node.operands);
      const auto found = is_load(node) ? written.find(node.access) : written.end();
      images.push_back(found != written.end() ? found->second : table.add(std::move(node)));
    }
    for (Output output : stage->outputs) {
      output.for_each_node([&](int64_t& node) { node = images[node]; });
      if (output.is_plain()) written[output.access] = output.node;
      merged.outputs.push_back(std::move(output));
    }
  }
  return merged;
}

// A group that grows backwards, from consumers to their producers.
class OpenGroup {
 public:
  OpenGroup(const Nests& program, const FusionLimits& limits, const Nest& last)
      : program_(program), limits_(limits), extents_(last.extents), depth_(fusable_depth(last)) {
    add(last, 0);
  }

  // The group's depth if `stage` joined it, unless it cannot. Every consumer of `stage` is in this
  // group or a later one.
  std::optional<int64_t> depth_with(const Nest& stage) const {
    const int64_t buffer = buffer_written_by(stage);
    if (must_precede_.contains(buffer) || stage.is_placeholder()) return std::nullopt;
    int64_t depth = std::ranges::mismatch(extents_, stage.extents).in1 - extents_.begin();
    depth = std::min({depth, depth_, fusable_depth(stage)});
    for (const Member& member : members_) {
      for (const Access* read : member.reads_of(buffer)) depth = aligned_depth(stage, *read, depth);
    }
    if (depth < depth_ && !has_enough_rows(depth)) return std::nullopt;
    return depth;
  }

  bool reads(int64_t buffer) const {
    return std::ranges::any_of(members_,
                               [&](const Member& member) { return member.reads.contains(buffer); });
  }

  bool try_add(const Nest& stage) {
    const std::optional<int64_t> depth = depth_with(stage);
    if (!depth) return false;
    // It has to run no later than the first of its readers.
    int64_t position = std::ssize(members_) - 1;
    while (position > 0 && !members_[position].reads.contains(buffer_written_by(stage))) --position;
    while (position < std::ssize(members_) && !can_merge(stage, members_[position])) ++position;
    if (position == std::ssize(members_)) {
      const bool related = std::ranges::any_of(
          members_, [&](const Member& member) { return shares_data(stage, member); });
      if (!related || !has_enough_rows(*depth) || members_.size() == kMaxNestsInGroup) return false;
    }
    depth_ = *depth;
    add(stage, position);
    return true;
  }

  Group close() const {
    Group group{.depth = depth_};
    for (const Member& member : std::views::reverse(members_)) {
      group.nests.push_back(merge({member.stages.rbegin(), member.stages.rend()}));
      for (const Nest* stage : member.stages) group.stages.push_back(stage - program_.nests.data());
    }
    return group;
  }

 private:
  // The stages that will be one nest.
  struct Member {
    std::vector<const Nest*> stages;  // The last to run first.
    absl::flat_hash_map<int64_t, std::vector<const Access*>> reads;
    int64_t cost = 0;
    int64_t reductions = 0;

    std::span<const Access* const> reads_of(int64_t buffer) const {
      const auto found = reads.find(buffer);
      if (found == reads.end()) return {};
      return found->second;
    }
  };

  bool has_enough_rows(int64_t depth) const {
    return product(std::span(extents_).first(depth)) >= limits_.min_rows;
  }

  // Fusing unrelated work saves no memory traffic, and parts it from its own producers.
  bool shares_data(const Nest& stage, const Member& member) const {
    const auto is_read = [&](int64_t buffer) { return member.reads.contains(buffer); };
    return is_read(buffer_written_by(stage)) ||
           std::ranges::any_of(largest_inputs(program_, stage), is_read);
  }

  int64_t most_cost_beside(const Nest& stage) const {
    return stage.iterations() >= kLongLoop ? limits_.long_nest_cost : limits_.nest_cost;
  }

  bool can_merge(const Nest& stage, const Member& member) const {
    const Nest& other = *member.stages[0];
    return !stage.is_call() && !other.is_call() && !stage.dependence &&
           other.order() != Dependence::Order::kOneByOne && stage.extents == other.extents &&
           member.cost + stage.cost() <= most_cost_beside(stage) &&
           member.reductions + reductions_in(stage) <= kMaxReductions &&
           (stage.extents.empty() || shares_data(stage, member)) &&
           std::ranges::all_of(member.reads_of(buffer_written_by(stage)),
                               [&](const Access* read) { return can_forward(stage, *read); });
  }

  void add(const Nest& stage, int64_t position) {
    if (position == std::ssize(members_)) members_.emplace_back();
    Member& member = members_[position];
    member.stages.push_back(&stage);
    member.cost += stage.cost();
    member.reductions += reductions_in(stage);
    for (const Node& node : stage.nodes) {
      if (is_load(node)) member.reads[node.access.buffer].push_back(&node.access);
    }
    if (stage.overwrites) must_precede_.insert(buffer_written_by(stage));
  }

  const Nests& program_;
  FusionLimits limits_;
  Ints extents_;
  int64_t depth_;
  std::vector<Member> members_;  // The last to run first.
  absl::flat_hash_set<int64_t>
      must_precede_;  // Buffers whose earlier writers have to finish first.
};

// Hands out the stages from last to first, each once all its consumers are placed.
class Frontier {
 public:
  explicit Frontier(const Nests& program)
      : stages_(program.nests.size()), ready_readers_(program.buffers.size()) {
    std::vector<Ints> writers(program.buffers.size());
    std::vector<Ints> readers(program.buffers.size());
    int64_t heaviest = 0;
    for (const Nest& nest : program.nests) heaviest = std::max(heaviest, nest.iterations());
    for (int64_t id = 0; id < std::ssize(stages_); ++id) {
      const Nest& nest = program.nests[id];
      absl::btree_set<int64_t> inputs;
      for (const Node& node : nest.nodes) {
        if (is_load(node)) inputs.insert(node.access.buffer);
      }
      if (nest.overwrites) inputs.insert(buffer_written_by(nest));
      Entry& entry = stages_[id];
      entry.is_product = nest.product.has_value();
      entry.is_light = !nest.is_placeholder() && nest.iterations() < heaviest / kLightShare &&
                       !picks_from_rows(program, nest);
      entry.inputs.assign(inputs.begin(), inputs.end());
      // A nest that overwrites comes after the buffer's other writers, and stands for them.
      for (int64_t buffer : inputs) {
        const Ints& earlier = writers[buffer];
        const bool is_ordered = !earlier.empty() && program.nests[earlier.back()].overwrites;
        entry.producers =
            ir::join(std::move(entry.producers), is_ordered ? Ints{earlier.back()} : earlier);
        // Memory is handed over once all else has read it.
        if (nest.hands_over)
          entry.producers = ir::join(std::move(entry.producers), readers[buffer]);
        readers[buffer].push_back(id);
      }
      for (int64_t producer : entry.producers) {
        ++stages_[producer].consumers_left;
        entry.level = std::max(entry.level, stages_[producer].level + 1);
      }
      for (const Output& output : nest.outputs) {
        Ints& all = writers[output.access.buffer];
        if (all.empty() || all.back() != id) all.push_back(id);
      }
    }
    for (int64_t id = 0; id < std::ssize(stages_); ++id) {
      if (program.nests[id].step) delay_starts(stages_[id]);
    }
    for (int64_t id = 0; id < std::ssize(stages_); ++id) {
      if (stages_[id].consumers_left == 0) make_ready(id);
    }
  }

  Ints ready(size_t most) const {
    Ints ids;
    for (auto it = ready_.rbegin(); it != ready_.rend() && ids.size() < most; ++it) {
      ids.push_back(std::get<3>(*it));
    }
    return ids;
  }

  const absl::btree_set<int64_t>& ready_readers(int64_t buffer) const {
    return ready_readers_[buffer];
  }

  // Returns the producers that this makes ready.
  Ints place(int64_t id) {
    ready_.erase(priority(id));
    for (int64_t buffer : stages_[id].inputs) ready_readers_[buffer].erase(id);
    Ints freed;
    for (int64_t producer : stages_[id].producers) {
      if (--stages_[producer].consumers_left > 0) continue;
      make_ready(producer);
      freed.push_back(producer);
    }
    return freed;
  }

 private:
  struct Entry {
    Ints inputs;
    Ints producers;
    int64_t consumers_left = 0;
    int64_t level = 0;  // The longest chain of producers.
    bool is_product = false;
    bool is_light = false;
  };
  using Priority = std::tuple<bool, int64_t, bool, int64_t>;

  // Light stages are placed first, so that none keeps a heavy one out of a group. The others go by
  // level, and products last: a stage then runs right after its producers, which can join it.
  Priority priority(int64_t id) const {
    return {stages_[id].is_light, stages_[id].level, stages_[id].is_product, id};
  }

  // The start of a loop's carry takes no memory until the loop is about to run.
  void delay_starts(const Entry& step) {
    for (int64_t producer : step.producers) {
      Entry& start = stages_[producer];
      if (start.producers.empty()) start.level = std::max(start.level, step.level - 1);
    }
  }

  void make_ready(int64_t id) {
    ready_.insert(priority(id));
    for (int64_t buffer : stages_[id].inputs) ready_readers_[buffer].insert(id);
  }

  std::vector<Entry> stages_;
  absl::btree_set<Priority> ready_;
  std::vector<absl::btree_set<int64_t>> ready_readers_;
};

// A stage that reads more than it writes gains more from staying beside another reader of its
// input, which cannot join the group, than from joining its own consumers.
bool is_better_left(const Nests& program, const Nest& stage, const OpenGroup& group,
                    const Frontier& frontier) {
  for (int64_t input : largest_inputs(program, stage)) {
    if (group.reads(input) ||
        elements_of(program, input) <= elements_of(program, buffer_written_by(stage))) {
      continue;
    }
    for (int64_t reader : frontier.ready_readers(input) | std::views::take(kSiblingsTried)) {
      if (!group.depth_with(program.nests[reader])) return true;
    }
  }
  return false;
}

// Drops the stores that only fed loads within their own nest, and the nodes that nothing needs.
void drop_unread_outputs(const Nests& program, std::vector<Group>& groups) {
  absl::flat_hash_set<int64_t> read;
  for (Group& group : std::views::reverse(groups)) {
    for (Nest& nest : std::views::reverse(group.nests)) {
      std::erase_if(nest.outputs, [&](const Output& output) {
        return !nest.is_placeholder() &&
               program.buffers[output.access.buffer].home != Home::kResult &&
               !read.contains(output.access.buffer);
      });
      if (!nest.product && !nest.is_placeholder()) nest.drop_unused_nodes();
      for (const Node& node : nest.nodes) {
        if (is_load(node)) read.insert(node.access.buffer);
      }
    }
    std::erase_if(group.nests, [](const Nest& nest) { return nest.outputs.empty(); });
  }
  std::erase_if(groups, [](const Group& group) { return group.nests.empty(); });
}

}  // namespace

int64_t axis_of_loop(const Access& access, int64_t loop) {
  for (int64_t axis = 0; axis < std::ssize(access.indices); ++axis) {
    if (access.follows(axis, loop)) return axis;
  }
  return -1;
}

std::vector<Group> fuse(const Nests& program, const FusionLimits& limits) {
  Frontier frontier(program);
  std::vector<Group> groups;
  for (Ints first = frontier.ready(1); !first.empty(); first = frontier.ready(1)) {
    OpenGroup group(program, limits, program.nests[first[0]]);
    Ints candidates = frontier.place(first[0]);
    for (bool grew = !program.nests[first[0]].is_placeholder(); grew;) {
      grew = !candidates.empty();
      if (candidates.empty()) candidates = frontier.ready(kSiblingsTried);
      for (size_t i = 0; i < candidates.size(); ++i) {
        const Nest& stage = program.nests[candidates[i]];
        if (is_better_left(program, stage, group, frontier) || !group.try_add(stage)) continue;
        const Ints freed = frontier.place(candidates[i]);
        candidates.insert(candidates.end(), freed.begin(), freed.end());
        grew = true;
      }
      candidates.clear();
    }
    groups.push_back(group.close());
  }
  std::ranges::reverse(groups);
  drop_unread_outputs(program, groups);
  return groups;
}

}  // namespace tangram::passes
