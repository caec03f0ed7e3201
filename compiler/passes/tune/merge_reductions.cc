#include <algorithm>
#include <map>

#include "compiler/ir/callee.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/ranks.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// Copying this much takes about as long as a network's latency. It is the same for every target,
// since ranks on different processors have to send the same messages.
constexpr int64_t kMostMergedBytes = 64 << 10;

bool is_small_reduction(Op op) {
  return (calls(op, ir::kAllSum) || calls(op, ir::kAllMax)) && op.operands().size() == 1 &&
         op.result().type().byte_size() <= kMostMergedBytes;
}

// Small reductions wait, with all that needs them, until a collective needs one of those.
class Merger {
 public:
  absl::StatusOr<Values> copy(ir::Function function, const Values& arguments) {
    assign(mapped_, values_of(function.arguments()), arguments);
    for (Op op : function.ops()) {
      const bool is_opaque = ir::is_control(op.kind()) && runs_collectives(op);
      if (is_opaque || (is_collective(op) && waits(op))) TG_RETURN_IF_ERROR(flush());
      if (is_small_reduction(op)) {
        reductions_.push_back(op);
      } else if (waits(op) || (has_effects(op) && !is_collective(op) && holds_an_effect_)) {
        holds_an_effect_ |= has_effects(op);
        followers_.push_back(op);
      } else {
        TG_RETURN_IF_ERROR(emit(op));
      }
    }
    TG_RETURN_IF_ERROR(flush());
    return lookup(mapped_, values_of(function.results()));
  }

 private:
  bool waits(Op op) const {
    return !std::ranges::all_of(op.operands(), [&](Value x) { return mapped_.contains(x); });
  }

  absl::Status emit(Op op) {
    ir::Builder& builder = ir::Builder::current();
    builder.set_location(op.location());
    Values results = lookup(mapped_, op.operands());
    if (ir::is_control(op.kind()) && runs_collectives(op)) {
      const auto copy_region = [](ir::Function region, const Values& given) {
        return Merger().copy(region, given);
      };
      TG_ASSIGN_OR_RETURN(results, keep_control(ir::Control(op, results), copy_region));
    } else {
      results = builder.clone(op, results);
    }
    assign(mapped_, op.results(), results);
    return absl::OkStatus();
  }

  void emit_together(const std::vector<Op>& ops) {
    ir::Builder::current().set_location(ops[0].location());
    const Values parts = map(ops, [&](Op op) {
      return reshape(mapped_.at(op.input()), {op.result().type().element_count()});
    });
    const Value all = across_ranks(ops[0].spec(), concatenate(parts, 0));
    int64_t start = 0;
    for (Op op : ops) {
      const int64_t count = op.result().type().element_count();
      mapped_[op.result()] = reshape(slice_axis(all, 0, start, start + count), op.result().shape());
      start += count;
    }
  }

  absl::Status flush() {
    std::map<std::pair<std::string, DType>, std::vector<Op>> alike;
    for (Op op : std::exchange(reductions_, {}))
      alike[{op.get(ir::attr::callee), op.result().dtype()}].push_back(op);
    for (const auto& [kind, ops] : alike) emit_together(ops);
    for (Op op : std::exchange(followers_, {})) TG_RETURN_IF_ERROR(emit(op));
    holds_an_effect_ = false;
    return absl::OkStatus();
  }

  ir::ValueMap<Value> mapped_;
  std::vector<Op> reductions_;
  std::vector<Op> followers_;
  bool holds_an_effect_ = false;  // Later ones then have to follow it.
};

}  // namespace

bool has_reductions_to_merge(ir::Function function) {
  return std::ranges::count_if(function.nested_ops(), [](Op op) {
           return calls(op, ir::kAllSum) || calls(op, ir::kAllMax);
         }) > 1;
}

absl::StatusOr<ir::Graph> merge_reductions(ir::Function function) {
  return rebuild(function,
                 [&](const Values& arguments) { return Merger().copy(function, arguments); });
}

}  // namespace tangram::passes
