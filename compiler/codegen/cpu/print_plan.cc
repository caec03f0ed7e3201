#include <absl/container/btree_set.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "compiler/codegen/cpu/plan.h"

namespace tangram::cpu {
namespace {

using passes::Home;

std::string name_of(const Body& body, const Pointer& pointer) {
  const passes::Buffer& buffer = body.buffers[pointer.buffer];
  switch (buffer.home) {
    case Home::kArgument: return fmt::format("argument{}", buffer.position);
    case Home::kResult: return fmt::format("result{}", buffer.position);
    case Home::kConstant: return fmt::format("constant{}", buffer.position);
    case Home::kWorkspace: break;
  }
  return fmt::format("{}{}", pointer.is_scratch ? "scratch" : "buffer", pointer.buffer);
}

std::string describe_product(const Blocking& blocking) {
  constexpr std::array kPanels = {"read in place", "packed", "transposed"};
  return fmt::format("product in blocks of {} by {}, from panels that are {}", blocking.block_rows,
                     blocking.panel_columns, kPanels[static_cast<size_t>(blocking.packing)]);
}

std::string describe(const Plan& plan, const Body& body, const Call& call) {
  const Routine& routine = plan.routines[call.routine];
  std::string text = fmt::format("  routine{} over {}, {}\n", call.routine, routine.nest.extents,
                                 describe_work(routine));
  absl::btree_set<int64_t> written;
  for (const passes::Output& output : routine.nest.outputs) written.insert(output.access.buffer);
  std::vector<std::string> read;
  for (int64_t slot = 0; slot < routine.pointers; ++slot) {
    if (!written.contains(slot)) read.push_back(name_of(body, call.pointers[slot]));
  }
  if (!read.empty()) text += fmt::format("    reads {}\n", fmt::join(read, ", "));
  for (int64_t slot : written) {
    const passes::Buffer& buffer = body.buffers[call.pointers[slot].buffer];
    std::vector<std::string> notes = {std::string(buffer.reason), buffer.location.label(),
                                      buffer.location.place()};
    std::erase(notes, "");
    text += fmt::format("    writes {}: {} ({})\n", name_of(body, call.pointers[slot]),
                        ir::Type{buffer.dtype, ir::shape_of(buffer.shape)}, fmt::join(notes, "; "));
  }
  return text;
}

std::string describe(const Plan& plan, const Body& body);

std::string describe(const Plan& plan, const Body& body, const Control& control) {
  const passes::Step& step = control.step;
  const auto names = [&](const std::vector<passes::Step::Slot>& slots) {
    return ir::each(slots, [&](const passes::Step::Slot& slot) {
      if (slot.buffer < 0) return std::string("nothing");
      return (slot.row_bytes > 0 ? "rows of " : "") + name_of(body, control.pointers[slot.buffer]);
    });
  };
  std::string text = codegen::describe_control(step.spec);
  text += fmt::format(" ({}) -> ({})\n", fmt::join(names(step.arguments), ", "),
                      fmt::join(names(step.results), ", "));
  for (size_t i = 0; i < control.regions.size(); ++i) {
    text +=
        fmt::format("  region{}, ", i) +
        absl::StrReplaceAll(describe(plan, plan.bodies[control.regions[i]]), {{"\n", "\n    "}});
    text.resize(text.size() - 4);
  }
  return text;
}

std::string describe(const Plan& plan, const Body& body) {
  std::string text = fmt::format("workspace: {} bytes\n", body.workspace_bytes);
  for (size_t k = 0; k < body.items.size(); ++k) {
    if (const auto* control = std::get_if<Control>(&body.items[k])) {
      text += fmt::format("step{}: {}", k, describe(plan, body, *control));
      continue;
    }
    const auto& [tiling, per_block, per_tile] = std::get<Kernel>(body.items[k]);
    text += fmt::format("kernel{}", k);
    if (tiling.depth() > 0) {
      text += fmt::format(" over {} in tiles of {}; blocks: {}, threads: {}", tiling.outer,
                          tiling.rows, tiling.blocks, tiling.threads);
    }
    text += '\n';
    for (const Call& call : ir::join(per_block, per_tile)) text += describe(plan, body, call);
  }
  return text;
}

}  // namespace

std::string describe_work(const Routine& routine) {
  const passes::Nest& nest = routine.nest;
  if (routine.blocking) return describe_product(*routine.blocking);
  if (nest.sort) return "argsort";
  const std::vector<std::string_view> ops = nest.op_names();
  if (routine.order.empty()) return fmt::format("{}", fmt::join(ops, " "));
  return fmt::format("{} lanes along loop {}: {}", routine.lanes, routine.along,
                     fmt::join(ops, " "));
}

std::string print_plan(const Plan& plan) { return describe(plan, plan.main()); }

}  // namespace tangram::cpu
