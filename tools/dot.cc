#include "tools/dot.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <array>

#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "frontends/files/array_text.h"

namespace tangram::tools {
namespace {

struct Family {
  std::string_view name;  // The AD passes start an op's label with it.
  std::string_view colour;
};
constexpr std::array<Family, 3> kFamilies = {
    {{"primal", "#cfe3f7"}, {"tangent", "#cdeccb"}, {"cotangent", "#fdd9b5"}}};

std::string_view colour_of(ir::Op op) {
  const std::string label = op.location().label();
  const auto* const family =
      std::ranges::find_if(kFamilies, [&](const Family& f) { return label.starts_with(f.name); });
  return (family == kFamilies.end() ? kFamilies[0] : *family).colour;
}

// A user's text, for between quotes. Graphviz gives backslashes and entities a meaning, and refuses
// a long string.
std::string escaped(std::string text) {
  constexpr size_t kLongest = 200;
  if (text.size() > kLongest) text = text.substr(0, kLongest) + "...";
  if (!llvm::json::isUTF8(text)) text = llvm::json::fixUTF8(text);
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

std::string title_of(ir::Op op) {
  if (op.kind() != ir::OpKind::CustomCall) return std::string(ir::info(op.kind()).name);
  return op.get(calls(op, ir::kExtern) ? ir::attr::symbol : ir::attr::callee);
}

class Drawing {
 public:
  std::string draw(ir::Function function) {
    for (const ir::Parameter& parameter : function.arguments())
      nodes_[parameter.value] = add_parameter(parameter, "argument");
    add_ops(function);
    for (const ir::Parameter& parameter : function.results())
      add_edge(parameter.value, add_parameter(parameter, "result"));
    std::string legend;
    for (const auto& [name, colour] : kFamilies)
      legend += fmt::format(R"(<td bgcolor="{}">{}</td>)", colour, name);
    return fmt::format(R"(digraph {{
graph [fontname=Helvetica, fontsize=11, ranksep=0.25, label=<<table border="0" cellpadding="4"><tr>{}</tr></table>>];
node [fontname=Helvetica, fontsize=11, shape=box, style="filled,rounded", color=gray50, fillcolor=white, height=0.3];
edge [color=gray40, arrowsize=0.6];
{}{}}}
)",
                       legend, text_, edges_);
  }

 private:
  int64_t add_node(std::string_view title, const ir::Type& type, std::string_view attributes) {
    text_ += fmt::format("n{} [label=\"{}\\n{}\", {}];\n", ++count_, escaped(std::string(title)),
                         escaped(format_as(type)), attributes);
    return count_;
  }

  int64_t add_parameter(const ir::Parameter& parameter, std::string_view role) {
    return add_node(parameter.name.empty() ? role : parameter.name, parameter.value.type(),
                    "style=bold");
  }

  // Edges come last, since one inside a cluster would draw both its ends in.
  void add_edge(ir::Value from, int64_t to, std::string_view style = "solid") {
    edges_ += fmt::format("n{} -> n{} [style={}];\n", nodes_.at(from), to, style);
  }

  void add_ops(ir::Function function) {
    for (ir::Op op : function.ops()) {
      const std::optional<Array> splat =
          op.kind() == ir::OpKind::Constant ? splat_of(op.result()) : std::nullopt;
      const ir::Location location = op.location();
      const int64_t node =
          add_node(splat ? files::format_element(*splat, 0) : title_of(op), op.result().type(),
                   fmt::format(R"(fillcolor="{}", tooltip="{} {}")", colour_of(op),
                               escaped(location.label()), escaped(format_as(location.place()))));
      for (ir::Value operand : op.operands()) add_edge(operand, node);
      for (ir::Value result : op.results()) nodes_[result] = node;
      for (size_t i = 0; i < op.regions().size(); ++i) add_region(op, i, node);
    }
  }

  void add_region(ir::Op op, size_t number, int64_t owner) {
    const ir::Function region = op.regions()[number];
    text_ += fmt::format("subgraph cluster_{}_{} {{\nlabel=\"region {} of {}\"; style=dashed;\n",
                         owner, number, number, ir::info(op.kind()).name);
    int64_t position = 0;
    for (const ir::Parameter& parameter : region.arguments())
      nodes_[parameter.value] = add_parameter(parameter, fmt::format("argument {}", position++));
    add_ops(region);
    text_ += "}\n";
    for (const ir::Parameter& parameter : region.results())
      add_edge(parameter.value, owner, "dashed");
  }

  ir::ValueMap<int64_t> nodes_;
  int64_t count_ = 0;
  std::string text_;
  std::string edges_;
};

}  // namespace

std::string print_dot(ir::Function function) { return Drawing().draw(function); }

}  // namespace tangram::tools
