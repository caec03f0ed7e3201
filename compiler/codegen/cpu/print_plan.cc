#include <absl/container/btree_set.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "compiler/codegen/cpu/plan.h"
#include "compiler/loop_ir/printer.h"

namespace tangram::cpu {
namespace {

using loop_ir::StorageClass;

std::string name_of(const Body& body, const Pointer& pointer) {
  const loop_ir::Buffer& buffer = body.buffers[pointer.buffer];
  switch (buffer.storage_class) {
    case StorageClass::kArgument: return fmt::format("argument{}", buffer.position);
    case StorageClass::kResult: return fmt::format("result{}", buffer.position);
    case StorageClass::kConstant: return fmt::format("constant{}", buffer.position);
    case StorageClass::kWorkspace: break;
  }
  return fmt::format("{}{}", pointer.is_scratch ? "scratch" : "buffer", pointer.buffer);
}

std::string describe_matmul(const Blocking& blocking) {
  constexpr std::array kPanels = {"read in place", "packed", "transposed"};
  return fmt::format("matmul in blocks of {} by {}, from panels that are {}", blocking.block_rows,
                     blocking.panel_columns, kPanels[static_cast<size_t>(blocking.packing)]);
}

std::string describe(const Plan& plan, const Body& body, const RoutineCall& call) {
  const Routine& routine = plan.routines[call.routine];
  std::string text = fmt::format("  routine{} over {}, {}\n", call.routine, routine.nest.extents,
                                 describe_work(routine));
  absl::btree_set<int64_t> written;
  for (const loop_ir::Output& output : routine.nest.outputs) written.insert(output.access.buffer);
  std::vector<std::string> read;
  for (int64_t slot = 0; slot < routine.pointers; ++slot) {
    if (!written.contains(slot)) read.push_back(name_of(body, call.pointers[slot]));
  }
  if (!read.empty()) text += fmt::format("    reads {}\n", fmt::join(read, ", "));
  for (int64_t slot : written) {
    const loop_ir::Buffer& buffer = body.buffers[call.pointers[slot].buffer];

    text +=
        fmt::format("    writes {}: {} ({})\n", name_of(body, call.pointers[slot]),
                    ir::Type{buffer.dtype, ir::shape_of(buffer.shape)}, describe_origin(buffer));
  }
  return text;
}

std::string describe(const Plan& plan, const Body& body);

struct ItemPrinter {
  std::string operator()(const Kernel& kernel) const {
    const auto& [tiling, per_block, per_tile] = kernel;
    std::string text = fmt::format("kernel{}", number);
    if (tiling.depth() > 0)
      text += fmt::format(" over {} in tiles of {}; blocks: {}, threads: {}", tiling.outer,
                          tiling.rows, tiling.blocks, tiling.threads);
    text += '\n';
    for (const RoutineCall& call : ir::concat(per_block, per_tile))
      text += describe(plan, body, call);
    return text;
  }

  std::string operator()(const LibraryCall& call) const {
    return step(call.label, call.operands, call.results);
  }
  std::string operator()(const Require& require) const {
    return step("require", require.arguments, {require.arguments[0]});
  }

  std::string operator()(const Control& control) const {
    std::string label = loop_ir::describe(control.flow);
    if (control.time_tiling)
      label += fmt::format(", tiled through time by {} steps", control.time_tiling->steps);
    std::string text = step(label, control.arguments, control.regions[0].results);
    for (size_t i = 0; i < control.regions.size(); ++i)
      text +=
          fmt::format("  region{}, ", i) +
          loop_ir::indented(loop_ir::indented(describe(plan, plan.bodies[control.regions[i].body])))
              .substr(4);
    return text;
  }

  std::string step(std::string_view label, const Slots& arguments, const Slots& results) const {
    const auto name = [&](const Slot& slot) {
      return slot.pointer.buffer < 0
                 ? "nothing"
                 : (slot.row_bytes > 0 ? "rows of " : "") + name_of(body, slot.pointer);
    };
    return fmt::format("step{}: {} ({}) -> ({})\n", number, label,
                       fmt::join(ir::map(arguments, name), ", "),
                       fmt::join(ir::map(results, name), ", "));
  }

  const Plan& plan;
  const Body& body;
  size_t number;
};

std::string describe(const Plan& plan, const Body& body) {
  std::string text = fmt::format("workspace: {} bytes\n", body.workspace_bytes);
  for (size_t k = 0; k < body.items.size(); ++k)
    text += std::visit(ItemPrinter{plan, body, k}, body.items[k]);
  return text;
}

}  // namespace

std::string describe_work(const Routine& routine) {
  const loop_ir::Nest& nest = routine.nest;
  if (routine.blocking) return describe_matmul(*routine.blocking);

  const std::vector<std::string_view> ops = nest.op_names();
  if (routine.order.empty()) return fmt::format("{}", fmt::join(ops, " "));
  return fmt::format("{} lanes along loop {}: {}", routine.lanes, routine.along,
                     fmt::join(ops, " "));
}

std::string print_plan(const Plan& plan) { return describe(plan, plan.main()); }

}  // namespace tangram::cpu
