#include "compiler/ir/spreads.h"

#include <algorithm>

#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/control.h"
#include "compiler/ir/effects.h"

namespace tangram::ir {
namespace {

// That of a call's results, if it does not follow from its operands'.
std::optional<Spread> spread_made_by(Op op) {
  if (op.kind() != OpKind::CustomCall) return std::nullopt;
  if (calls(op, kOnRanks)) {
    const auto spread = static_cast<Spread>(op.get(attr::spread));
    return spread == Spread::kUndeclared ? std::nullopt : std::optional(spread);
  }
  if (calls(op, kAllSum) || calls(op, kAllMax) || calls(op, kBroadcast) || calls(op, kAllGather))
    return Spread::kReplicated;
  return is_collective(op) || calls(op, kRank) ? std::optional(Spread::kLocal) : std::nullopt;
}

std::string describe_source(Op op) {
  const std::string_view name = calls(op, kOnRanks) ? "local" : name_for_users(op);
  const auto [file, line, column] = op.location().place();
  return line == 0 ? std::string(name) : fmt::format("{} at {}:{}", name, file, line);
}

absl::Status check_op(Op op, const Spreads& spreads, Spread most) {
  if (declares(op, Spread::kReplicated) && spreads.of(op.input()) == Spread::kLocal) {
    return error(
        "a tensor that differs between the ranks is declared replicated{}\n"
        "help: all_reduce or broadcast it",
        spreads.why(op.input()));
  }
  const bool is_loop = op.kind() == OpKind::While;
  if ((!is_loop && op.kind() != OpKind::Switch) || !runs_collectives(op)) return absl::OkStatus();
  const Value choice = is_loop ? yielded(op, 1)[0] : op.roles().inputs[0];
  if (spreads.of(choice) <= most) return absl::OkStatus();
  return error(
      "this {} has a collective in it, and its condition may differ between the ranks, which would "
      "then wait for one another for ever{}\nhelp: {}",
      is_loop ? "loop" : "branch", spreads.why(choice),
      spreads.of(choice) == Spread::kLocal
          ? "all_reduce the condition, or move the collective out"
          : "inside a jit, pass the condition through replicated() if it is the same on all ranks, "
            "and otherwise "
            "through all_reduce()");
}

absl::Status check_ops(Function function, const Spreads& spreads, Spread most) {
  for (Op op : function.ops()) {
    TG_RETURN_IF_ERROR(at(op.location().place(), check_op(op, spreads, most)));
    for (Function region : running_regions(op))
      TG_RETURN_IF_ERROR(check_ops(region, spreads, most));
  }
  return absl::OkStatus();
}

}  // namespace

Spreads::Spreads(Function function)
    : function_(function), undeclared_sources_(values_of(function.arguments())) {
  add(function);
  local_ = flow_.downstream(local_sources_);
  undeclared_ = flow_.downstream(undeclared_sources_);
}

void Spreads::add(Function function) {
  const auto in_order = [&](const Values& from, const Values& to) {
    for (size_t i = 0; i < from.size(); ++i) flow_.link(from[i], to[i]);
  };
  for (Op op : function.ops()) {
    for (Function region : running_regions(op)) add(region);
    if (has_rule(op.kind())) {
      in_order(op.operands(), values_of(op.regions()[0].arguments()));
      in_order(yielded(op, 0), op.results());
    } else if (is_control(op.kind())) {
      for (const auto& [from, to] : links_of_regions(op)) flow_.link(from, to);
    } else if (const std::optional<Spread> spread = spread_made_by(op)) {
      if (spread == Spread::kLocal) local_sources_.push_back(op.result());
    } else {
      for (Value result : op.results()) {
        for (Value operand : op.operands()) flow_.link(operand, result);
        // A user's function may read anything.
        if (calls(op, kExtern)) undeclared_sources_.push_back(result);
      }
    }
  }
}

Spread Spreads::of(Value value) const {
  if (local_.contains(value)) return Spread::kLocal;
  return undeclared_.contains(value) ? Spread::kUndeclared : Spread::kReplicated;
}

std::string Spreads::why(Value value) const {
  const Values& sources = of(value) == Spread::kLocal ? local_sources_ : undeclared_sources_;
  const int64_t first = positions_among(sources, flow_.upstream({value}))[0];
  if (const Op producer = sources[first].producer())
    return fmt::format("\nnote: it depends on {}", describe_source(producer));
  const std::string name = function_.arguments()[first].name;
  return fmt::format("\nnote: it depends on {} {}, which is declared neither replicated nor local",
                     name.empty() ? "a captured" : name, sources[first].type());
}

absl::Status check_spreads(Function function, bool trusts_arguments) {
  if (!knows_ranks(function)) return absl::OkStatus();
  return check_ops(function, Spreads(function),
                   trusts_arguments ? Spread::kUndeclared : Spread::kReplicated);
}

}  // namespace tangram::ir
