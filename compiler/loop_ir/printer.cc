#include "compiler/loop_ir/printer.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <array>

#include "compiler/support/overloaded.h"

namespace tangram::loop_ir {
namespace {

// "2*i0 + i1 - 1".
std::string spell(const Index& index) {
  std::string text;
  const auto add = [&](int64_t factor, const std::string& counter) {
    if (factor == 0) return;
    const char* const plus = text.empty() ? "" : " + ";
    const char* const minus = text.empty() ? "-" : " - ";
    text += factor < 0 ? minus : plus;
    if (counter.empty() || std::abs(factor) != 1)
      text += fmt::format("{}{}", std::abs(factor), counter.empty() ? "" : "*");
    text += counter;
  };
  for (size_t loop = 0; loop < index.steps.size(); ++loop)
    add(index.steps[loop], fmt::format("i{}", loop));
  add(index.offset, "");
  return text.empty() ? "0" : text;
}

std::string name_of_node(int64_t node) { return fmt::format("v{}", node); }

std::string spell(const Access& access, std::optional<int64_t> offset) {
  const std::vector<std::string> indices =
      ir::map(access.indices, [](const Index& index) { return spell(index); });
  return fmt::format("%{}[{}]{}", access.buffer, fmt::join(indices, ", "),
                     offset ? " offset by " + name_of_node(*offset) : "");
}

std::string spell_condition(std::optional<int64_t> node) {
  return node ? " if " + name_of_node(*node) : "";
}

std::string spell(const Node& node) {
  const std::vector<std::string> operands = ir::map(node.operands, name_of_node);
  switch (node.kind) {
    case Node::Kind::kConstant:
      return is_inexact(node.dtype) ? fmt::to_string(node.scalar().real(0))
                                    : fmt::to_string(node.scalar().integer(0));
    case Node::Kind::kIndex: return spell(node.index());
    case Node::Kind::kNonNegative: return spell(node.index()) + " >= 0";
    case Node::Kind::kLoad:
      return spell(node.access,
                   node.access.indexed_from ? std::optional(node.operands[0]) : std::nullopt) +
             spell_condition(node.guard());
    case Node::Kind::kMultiplyAdd: return fmt::format("fma {}", fmt::join(operands, ", "));
    case Node::Kind::kOp: break;
  }
  return fmt::format("{} {}", ir::info(node.op).name, fmt::join(operands, ", "));
}

std::string spell(const Output& output) {
  const Update update = output.update.value_or(Update{});
  const std::optional<ir::OpKind> combiner = output.update ? update.scatter : output.reduction;
  return fmt::format("{} = {}{}{}", spell(output.access, update.offset),
                     combiner ? fmt::format("{} ", ir::info(*combiner).name) : "",
                     name_of_node(output.node), spell_condition(update.condition));
}

std::string spell(const Slots& slots) {
  const auto name = [](const Slot& slot) {
    return slot.buffer < 0
               ? std::string("nothing")
               : fmt::format("{}%{}", slot.row_bytes > 0 ? "rows of " : "", slot.buffer);
  };
  return fmt::format("({})", fmt::join(ir::map(slots, name), ", "));
}

std::string spell(const Step& step) { return spell(step.arguments) + " -> " + spell(step.results); }

std::string braced(std::string_view head, std::string_view body) {
  return fmt::format("{} {{\n{}}}\n", head, indented(body));
}

struct StatementPrinter {
  std::string operator()(const Nest& nest) const {
    constexpr std::array kOrders = {"in any order", "in row-major order", "one by one"};
    const std::string form = std::visit(
        Overloaded{
            [](Independent) { return std::string(); },
            [](Matmul matmul) { return fmt::format(", a matmul with {} free", matmul.free_loops); },
            [&](Dependent own) {
              return fmt::format(", {} after {} free", kOrders[static_cast<size_t>(own.order)],
                                 own.free_loops);
            }},
        nest.form);
    std::string body;
    for (int64_t i = 0; i < std::ssize(nest.nodes); ++i)
      body += fmt::format("{}: {} = {}\n", name_of_node(i), name_of(nest.nodes[i].dtype),
                          spell(nest.nodes[i]));
    for (const Output& output : nest.outputs) body += spell(output) + "\n";
    return braced(fmt::format("nest over {}{}", nest.extents, form), body);
  }

  std::string operator()(const Group& group) const {
    return braced(fmt::format("group over {}", ir::first_of(group.nests[0].extents, group.depth)),
                  fmt::to_string(fmt::join(ir::map(group.nests, *this), "")));
  }

  std::string operator()(const Alias& alias) const {
    return fmt::format("alias %{} -> %{}\n", alias.from, alias.to);
  }
  std::string operator()(const Call& call) const {
    return fmt::format("call {} {}\n", call.spec.get(ir::attr::callee), spell(call));
  }
  std::string operator()(const Print& own) const {
    return fmt::format("print {:?} {}\n", own.message, spell(own));
  }
  std::string operator()(const Require& own) const {
    return fmt::format("require {:?} {}\n", own.message, spell(own));
  }

  std::string operator()(const Control& control) const {
    const int64_t condition = control.condition.buffer;
    return braced(
        fmt::format("{}{} {}", describe(control.flow),
                    condition < 0 ? "" : fmt::format(" on %{}", condition), spell(control)),
        fmt::to_string(fmt::join(ir::map(control.regions, print), "")));
  }
};

std::string declare(const Block& block, int64_t id) {
  constexpr std::array kClasses = {"argument", "result", "constant", "workspace"};
  const Buffer& buffer = block.buffers[id];
  std::string text =
      fmt::format("%{}: {} {}", id, ir::Type{buffer.dtype, ir::shape_of(buffer.shape)},
                  kClasses[static_cast<size_t>(buffer.storage_class)]);
  if (buffer.storage_class != StorageClass::kWorkspace) text += fmt::format(" {}", buffer.position);
  if (!std::ranges::is_sorted(buffer.order)) text += fmt::format(", in the order {}", buffer.order);
  if (buffer.replaces) text += fmt::format(", replaces %{}", *buffer.replaces);
  if (buffer.storage) text += fmt::format(", in the memory of %{}", *buffer.storage);
  if (ir::contains(block.alternating, id)) text += ", alternating";
  return text + (buffer.storage_class == StorageClass::kArgument
                     ? "\n"
                     : fmt::format("  // {}\n", describe_origin(buffer)));
}

}  // namespace

std::string print(const Block& block) {
  std::string body;
  for (int64_t id = 0; id < std::ssize(block.buffers); ++id) body += declare(block, id);
  for (const Statement& statement : block.statements)
    body += std::visit(StatementPrinter(), statement);
  return braced("block", body);
}

std::string describe(const ControlFlow& flow) {
  return std::visit(Overloaded{[](For loop) {
                                 return fmt::format("scan of {} steps{}", loop.length,
                                                    loop.is_reversed ? ", backwards" : "");
                               },
                               [](While) { return std::string("while"); },
                               [](Switch) { return std::string("switch"); },
                               [](Once) { return std::string("checkpoint"); }},
                    flow);
}

std::string describe_origin(const Buffer& buffer) {
  std::vector<std::string> notes = {std::string(buffer.reason), buffer.location.label(),
                                    format_as(buffer.location.place())};
  if (!buffer.why_not_fused.empty())
    notes.push_back(fmt::format("not fused: {}", buffer.why_not_fused));
  std::erase(notes, "");
  return fmt::to_string(fmt::join(notes, "; "));
}

std::string indented(std::string_view lines) {
  std::string text;
  for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
    text += fmt::format("  {}\n", line);
  return text;
}

}  // namespace tangram::loop_ir
