// Each derivative rule names its own coefficients, so a scan keeps e, 1 + e and 1 / (1 + e) for a
// single sigmoid. The scan that reads them can make the last two from the first.

#include <algorithm>
#include <optional>

#include "compiler/passes/control/loops.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {
namespace {

using ir::Control;
using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

bool only_moves_elements(ir::OpKind kind) {
  return kind == Constant || kind == BroadcastInDim || kind == Reshape || kind == Slice ||
         kind == Transpose || kind == Reverse;
}

// How a value of the writer's step follows from what the reader has.
struct Recipe {
  double cost = 0;  // For all its elements.
  // It may fuse with an add, so its bits depend on its users.
  bool is_product = false;
};

// The scan that stacks some of another's inputs.
class Writer {
 public:
  // `is_spare` tells of each of the reader's inputs whether nothing else needs it.
  Writer(Op scan, const Values& inputs, const std::vector<bool>& is_spare, const TargetInfo& target)
      : step_(scan.regions()[0]) {
    const ir::Roles<Value> outer = scan.roles();
    const ir::Roles<Value> inner = outer.cut(values_of(step_.arguments()));
    assign(invariants_, inner.invariants, outer.invariants);
    ir::ValueMap<Value> rows;
    assign(rows, outer.inputs, inner.inputs);
    assign(rows, all_after(scan.results(), outer.carries.size()),
           all_after(yielded(scan, 0), outer.carries.size()));
    int64_t bytes = 0;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      const auto row = rows.find(inputs[i]);
      if (row == rows.end()) continue;
      read_[row->second] = i;
      bytes = std::min(bytes + inputs[i].type().element_count() * size_of(inputs[i].dtype()),
                       target.caches.private_bytes);
    }
    // Rows that stay in the cache cost too little.
    if (bytes == target.caches.private_bytes)
      choose(is_spare, static_cast<double>(target.fusion.store_loads * target.fusion.load_cost));
  }

  // Replaces those of the reader's `rows` that are better made again.
  void remake(Values& rows) const {
    if (remade_.empty()) return;
    ir::ValueMap<Value> made = invariants_;
    for (const auto& [value, position] : read_) made[value] = rows[position];
    for (Op op : ops_) {
      const Value x = ir::Builder::current().clone(op, lookup(made, op.operands()))[0];
      made[op.result()] = x;
      if (remade_.contains(op.result())) rows[read_.at(op.result())] = x;
    }
  }

 private:
  void choose(const std::vector<bool>& is_spare, double most_cost) {
    ir::ValueMap<Recipe> recipes;
    for (Value argument : values_of(step_.arguments())) {
      if (invariants_.contains(argument) || read_.contains(argument)) recipes[argument] = {};
    }
    for (Op op : step_.ops()) {
      const std::optional<Recipe> recipe = recipe_of(op, recipes);
      for (Value x : op.results()) {
        const auto read = read_.find(x);
        if (read != read_.end()) {
          recipes[x] = {};
          if (!recipe || recipe->is_product || !is_spare[read->second] ||
              recipe->cost > most_cost * static_cast<double>(x.type().element_count()))
            continue;
          remade_.insert(x);
          ops_.push_back(op);
        } else if (recipe && (!recipe->is_product || x.has_one_use())) {
          recipes[x] = *recipe;
          ops_.push_back(op);
        }
      }
    }
  }

  static std::optional<Recipe> recipe_of(Op op, const ir::ValueMap<Recipe>& recipes) {
    const bool computes = ir::is_elementwise(op.kind());
    if (!computes && !only_moves_elements(op.kind())) return std::nullopt;
    const auto elements = static_cast<double>(op.result().type().element_count());
    Recipe recipe{computes ? elements * ir::info(op.kind()).cost : 0, op.kind() == Mul};
    for (Value operand : op.operands()) {
      const auto found = recipes.find(operand);
      if (found == recipes.end()) return std::nullopt;
      recipe.cost += found->second.cost;
      recipe.is_product |= found->second.is_product && (!computes || op.kind() == Neg);
    }
    return recipe;
  }

  ir::Function step_;
  ir::ValueMap<Value> invariants_;  // From the step's arguments to the values outside.
  ir::ValueMap<int64_t> read_;      // From the step's values to the reader's inputs.
  ir::ValueSet remade_;             // Some of those.
  std::vector<Op> ops_;             // All that the reader could repeat, in order.
};

absl::StatusOr<Values> with_rows_remade(const Control& reader, CopyRegion copy,
                                        const TargetInfo& target) {
  if (reader.spec.kind != Scan) return keep_control(reader, copy);
  const std::vector<bool> is_spare = map(reader.op.roles().inputs, &Value::has_one_use);
  ir::ValueSet seen;
  std::vector<Writer> writers;
  for (Value input : reader.inputs) {
    if (input.is(Scan) && seen.insert(input.producer().result()).second)
      writers.emplace_back(input.producer(), reader.inputs, is_spare, target);
  }
  return reader.with_regions([&](int64_t, const Values& own) {
    Values rows = all_after(own, reader.carries.size());
    for (const Writer& writer : writers) writer.remake(rows);
    return copy(reader.regions[0],
                concat(reader.invariants, first_of(own, reader.carries.size()), rows));
  });
}

}  // namespace

absl::StatusOr<ir::Graph> remake_residuals(ir::Function function, const TargetInfo& target) {
  return rewrite(function, keep_op, {}, [&](const Control& op, CopyRegion copy) {
    return with_rows_remade(op, copy, target);
  });
}

bool has_scan_of_scan(ir::Function function) {
  return std::ranges::any_of(function.nested_ops(), [](Op op) {
    return op.kind() == Scan &&
           std::ranges::any_of(op.roles().inputs, [](Value input) { return input.is(Scan); });
  });
}

}  // namespace tangram::passes
