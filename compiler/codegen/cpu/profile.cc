#include "compiler/codegen/cpu/profile.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tangram::cpu {
namespace {

// Wide enough for a few ops' names.
constexpr size_t kWorkWidth = 72;

std::string shortened(const std::string& words) {
  return words.size() <= kWorkWidth ? words : words.substr(0, words.rfind(' ', kWorkWidth)) + " …";
}

// For one call of the function.
struct Row {
  double ticks = 0;
  double flops = 0;
  double bytes = 0;
  std::string text;
  std::vector<Row> parts = {};
};

// A transcendental function counts as one.
double flops_of(const Routine& routine) {
  const loop_ir::Nest& nest = routine.nest;
  int64_t each = 0;
  for (const loop_ir::Node& node : nest.nodes) {
    if (node.kind == loop_ir::Node::Kind::kMultiplyAdd) each += 2;
    each += node.kind == loop_ir::Node::Kind::kOp && is_float(node.dtype) &&
            node.op != ir::OpKind::Select;
  }
  for (const loop_ir::Output& output : nest.outputs) each += output.reduction || output.update;
  return static_cast<double>(each) * static_cast<double>(nest.iterations());
}

class Reader {
 public:
  Reader(const Plan& plan, std::span<const int64_t> counters, int64_t calls)
      : plan_(plan), timers_(plan), counters_(counters), calls_(static_cast<double>(calls)) {}

  double ticks(const void* part) const { return counters_[timers_.of(part)] / calls_; }
  double runs(const void* part) const { return counters_[timers_.of(part) + 1] / calls_; }

  Row row_of(const Body& body, const Kernel& kernel, const std::string& name) const {
    Row row{.ticks = ticks(&kernel)};
    absl::flat_hash_set<int64_t> touched;
    double sampled = 0;
    for (const RoutineCall& call : kernel.per_tile) {
      const Routine& routine = plan_.routines[call.routine];
      for (const Pointer& pointer : call.pointers) {
        if (!pointer.is_scratch && touched.insert(pointer.buffer).second)
          row.bytes += runs(&kernel) * body.buffers[pointer.buffer].byte_size();
      }
      const int64_t written = call.pointers[routine.nest.outputs.back().access.buffer].buffer;
      row.parts.push_back(
          {.ticks = ticks(&call),
           .flops = runs(&kernel) * flops_of(routine),
           .text =
               fmt::format("  {} routine{} over {}, {}", body.buffers[written].location.place(),
                           call.routine, routine.nest.extents, shortened(describe_work(routine)))});
      row.flops += row.parts.back().flops;
      sampled += ticks(&call);
    }
    for (Row& part : row.parts) part.ticks *= sampled > 0 ? row.ticks / sampled : 0;
    row.text =
        fmt::format("{}, threads: {}, runs: {:g}", name, kernel.tiling.threads, runs(&kernel));
    return row;
  }

  Row row_of(const Body& body, const LibraryCall& call) const {
    Row row{
        .ticks = ticks(&call),
        .text = fmt::format("{} {}, runs: {:g}", call.location.place(), call.label, runs(&call))};
    for (const Slot& slot : ir::concat(call.operands, call.results))
      row.bytes +=
          slot.pointer.buffer < 0 ? 0 : runs(&call) * body.buffers[slot.pointer.buffer].byte_size();
    return row;
  }

  void add_rows(const Body& body, const std::string& prefix, std::vector<Row>& rows) const {
    for (size_t k = 0; k < body.items.size(); ++k) {
      if (const auto* kernel = std::get_if<Kernel>(&body.items[k])) {
        rows.push_back(row_of(body, *kernel, fmt::format("{}kernel{}", prefix, k)));
      } else if (const auto* call = std::get_if<LibraryCall>(&body.items[k])) {
        rows.push_back(row_of(body, *call));
      } else if (const auto* control = std::get_if<Control>(&body.items[k])) {
        for (size_t i = 0; i < control->regions.size(); ++i)
          add_rows(plan_.bodies[control->regions[i].body],
                   fmt::format("{}step{}.region{}.", prefix, k, i), rows);
      }
    }
  }

 private:
  const Plan& plan_;
  Timers timers_;
  std::span<const int64_t> counters_;
  double calls_;
};

}  // namespace

Timers::Timers(const Plan& plan) {
  const auto add = [&](const void* part) { positions_.emplace(part, counters()); };
  for (const Body& body : plan.bodies) {
    for (const auto& item : body.items) {
      std::visit([&](const auto& own) { add(&own); }, item);
      if (const auto* kernel = std::get_if<Kernel>(&item))
        std::ranges::for_each(kernel->per_tile, [&](const RoutineCall& call) { add(&call); });
    }
  }
}

std::string print_profile(const Plan& plan, std::span<const int64_t> counters, int64_t calls,
                          double seconds) {
  std::vector<Row> rows;
  Reader(plan, counters, calls).add_rows(plan.main(), "", rows);
  std::ranges::stable_sort(rows, std::greater(), &Row::ticks);
  double total = 0;
  for (const Row& row : rows) total += row.ticks;

  std::string text = fmt::format("{:>10} {:>6} {:>8} {:>7}\n", "µs", "%", "GFLOP/s", "GB/s");
  const auto print = [&](const Row& row) {
    const double share = row.ticks > 0 ? row.ticks / total : 0;
    const auto rate = [&](double amount) {
      return amount > 0 && share > 0 ? fmt::format("{:.1f}", amount / (share * seconds) / 1e9) : "";
    };
    text += fmt::format("{:10.1f} {:6.1f} {:>8} {:>7}  {}\n", share * seconds * 1e6, 100 * share,
                        rate(row.flops), rate(row.bytes), row.text);
  };
  for (const Row& row : rows) {
    print(row);
    std::ranges::for_each(row.parts, print);
  }
  return text;
}

}  // namespace tangram::cpu
