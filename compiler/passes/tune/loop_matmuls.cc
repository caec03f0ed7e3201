#include "compiler/passes/tune/tune.h"

#include <algorithm>

#include "compiler/passes/rewrite.h"
#include "compiler/target/cost_model.h"

namespace tangram::passes {
namespace {

using ir::Control;
using ir::DotAxes;
using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The operands that are stacked may take this many times the memory of the scan's own scanned
// inputs and outputs.
constexpr int64_t kMostGrowth = 4;
constexpr int kMostTerms = 16;

// It saturates, with room to grow.
int64_t elements_in(const Values& values) {
  int64_t count = 0;
  for (Value value : values)
    count = std::min(count + value.type().element_count(), INT64_MAX / kMostGrowth);
  return count;
}

// What a step adds to a carry, or subtracts.
struct Term {
  Value value;
  bool is_subtracted;
  int64_t carry = 0;

  Op matmul() const { return (value.is(Transpose) ? value.producer().input() : value).producer(); }
};

void collect_terms(const Term& sum, int depth, std::vector<Term>& terms) {
  const Op op = sum.value.producer();
  if (!(sum.value.is(Add) || sum.value.is(Sub)) || !sum.value.has_one_use() || depth == kMostTerms)
    return terms.push_back(sum);
  collect_terms({op.lhs(), sum.is_subtracted, sum.carry}, depth + 1, terms);
  collect_terms({op.rhs(), sum.is_subtracted != (op.kind() == Sub), sum.carry}, depth + 1, terms);
}

// Those whose operands are smaller than they are.
std::vector<Term> deferrable_terms(const Control& scan) {
  const Values before = own_arguments(scan.op, 0);
  const Values after = yielded(scan.op, 0);
  int64_t room = kMostGrowth * elements_in(all_after(before, scan.carries.size()));
  std::vector<Term> chosen;
  for (int64_t i = 0; i < std::ssize(scan.carries); ++i) {
    std::vector<Term> terms;
    collect_terms({after[i], false, i}, 0, terms);
    const auto is_carry = [&](const Term& term) {
      return term.value == before[i] && !term.is_subtracted;
    };
    if (!before[i].has_one_use() || std::ranges::none_of(terms, is_carry)) continue;
    for (const Term& term : terms) {
      const Op dot = term.matmul();
      if (!dot || dot.kind() != DotGeneral || !term.value.has_one_use() ||
          !dot.result().has_one_use())
        continue;
      const int64_t stacked = elements_in(dot.operands());
      if (stacked > std::min(room, elements_in({term.value}))) continue;
      room -= stacked;
      chosen.push_back(term);
    }
  }
  return chosen;
}

Value over_all_steps(const Term& term, Value lhs, Value rhs) {
  DotAxes axes = DotAxes::of(term.matmul().spec());
  for (Ints* list :
       {&axes.lhs_batch, &axes.rhs_batch, &axes.lhs_contracting, &axes.rhs_contracting}) {
    for (int64_t& axis : *list) ++axis;
  }
  axes.lhs_contracting.push_back(0);
  axes.rhs_contracting.push_back(0);
  const Value total = dot_general(lhs, rhs, axes);
  return term.value.is(Transpose)
             ? transpose(total, term.value.producer().get(ir::attr::permutation))
             : total;
}

// With the matrix `rhs` as [panel, term, column].
Value with_panels(Op op, Value lhs, Value rhs, const TargetInfo& target) {
  DotAxes axes = DotAxes::of(op.spec());
  const auto [left, right] = matmul_operands(lhs, rhs, axes);
  if (rhs.rank() != 2 || !right.batch.empty() || !is_worth_blocking(left, right, target)) return {};
  const ir::Extent terms = rhs.shape()[right.contracting[0]];
  const int64_t columns = rhs.shape()[right.free[0]].size();
  const int64_t width = target.matmuls.compact_row_bytes / size_of(rhs.dtype());
  const int64_t panels = columns % width == 0 ? columns / width : 1;
  const Value cut = reshape(transpose(rhs, ir::concat(right.contracting, right.free)),
                            {terms, panels, columns / panels});
  axes.rhs_contracting = {1};
  return reshape(dot_general(lhs, transpose(cut, {1, 0, 2}), axes), op.result().shape());
}

class Arranger {
 public:
  explicit Arranger(const TargetInfo& target) : target_(target) {}

  Value replace(Op op, const Values& operands) {
    if (const auto found = operands_.find(op.result()); found != operands_.end()) {
      found->second = operands;
      return drop(op);
    }
    const auto is_dropped = [&](int64_t side) { return dropped_.contains(op.operand(side)); };
    if (op.kind() == Transpose && is_dropped(0)) return drop(op);
    if (op.kind() == Add || op.kind() == Sub) {
      if (is_dropped(1)) return is_dropped(0) ? drop(op) : operands[0];
      if (is_dropped(0)) return op.kind() == Add ? operands[1] : -operands[1];
    }
    return target_.matmuls.packs_panels && op.kind() == DotGeneral && invariants_.contains(op.rhs())
               ? with_panels(op, operands[0], operands[1], target_)
               : Value();
  }

  absl::StatusOr<Values> replace(const Control& op, CopyRegion copy) {
    if (op.spec.kind != Scan) return keep_control(op, copy);
    for (Value invariant : op.cut(values_of(op.regions[0].arguments())).invariants)
      invariants_.insert(invariant);
    const std::vector<Term> terms = deferrable_terms(op);
    for (const Term& term : terms) operands_[term.matmul().result()] = {};
    const auto step = [&](int64_t, const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(Values results, copy(op.regions[0], concat(op.invariants, own)));
      for (const Term& term : terms)
        results = concat(results, operands_.at(term.matmul().result()));
      return results;
    };
    TG_ASSIGN_OR_RETURN(Values results, op.with_regions(step));
    const size_t count = op.op.results().size();
    for (size_t i = 0; i < terms.size(); ++i) {
      const Value total =
          over_all_steps(terms[i], results[count + 2 * i], results[count + 2 * i + 1]);
      Value& carry = results[terms[i].carry];
      carry = terms[i].is_subtracted ? carry - total : carry + total;
    }
    return first_of(results, count);
  }

 private:
  // What it returns is a stand-in that nothing will use.
  Value drop(Op op) {
    dropped_.insert(op.result());
    return ir::full(op.result().type(), 0);
  }

  const TargetInfo& target_;
  ir::ValueSet invariants_;
  ir::ValueMap<Values> operands_;  // Of each deferred matmul, in the new step.
  ir::ValueSet dropped_;           // Those matmuls, and what is made of them alone.
};

}  // namespace

absl::StatusOr<ir::Graph> arrange_loop_matmuls(ir::Function function, const TargetInfo& target) {
  Arranger arranger(target);
  return rewrite(
      function, [&](Op op, const Values& operands) { return arranger.replace(op, operands); }, {},
      [&](const Control& op, CopyRegion copy) { return arranger.replace(op, copy); });
}

}  // namespace tangram::passes
