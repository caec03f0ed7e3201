#include "compiler/ad/idle_shifts.h"

#include <absl/container/btree_set.h>

#include <algorithm>

#include "compiler/composites/origins.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// Keeps the search linear in the graph.
constexpr size_t kMostOps = 64;

// How a value depends on the shift s: as `rest + count · s`, or as `rest · exp(count · s)`.
struct Dependence {
  bool is_factor = false;
  int64_t count = 0;
  Ints axes = {};  // The value's, along which those of s that are longer than 1 lie.
};

// Of a sum or a product, in which `b` counts `sign` times.
std::optional<Dependence> combined(const Dependence& a, Dependence b, int64_t sign,
                                   bool is_factor) {
  if (b.count == 0) b = {is_factor, 0, a.axes};
  if (b.is_factor != is_factor || (a.count != 0 && (a.is_factor != is_factor || a.axes != b.axes)))
    return std::nullopt;
  return Dependence{is_factor, a.count + sign * b.count, b.axes};
}

// From those of its first and last operands. Nothing, if it has neither form.
std::optional<Dependence> dependence_of(Op op, Dependence a, const Dependence& b) {
  const auto only_if = [&](bool holds) { return holds ? std::optional(a) : std::nullopt; };
  switch (op.kind()) {
    case Add: return combined(a, b, 1, false);
    case Sub: return combined(a, b, -1, false);
    case Mul: return combined(a, b, 1, true);
    case Div: return combined(a, b, -1, true);
    case Exp:
    case Log: a.is_factor = !a.is_factor; return only_if(a.is_factor == (op.kind() == Exp));
    case Mark: return a;
    case Abs: return only_if(a.is_factor);
    case Sign: a.count = 0; return only_if(a.is_factor);
    case Convert: return only_if(is_float(op.result().dtype()));
    case BroadcastInDim: a.axes = ir::pick(op.get(ir::attr::axes), a.axes); return a;
    case Reshape: {
      const Ints before = long_axes(op.input());
      const Ints after = long_axes(op.result());
      if (pick(op.input().shape(), before) != pick(op.result().shape(), after)) return std::nullopt;
      a.axes = ir::pick(after, ir::positions_in(before, a.axes));
      return a;
    }
    case ReduceSum: {
      const Ints kept = ir::other_axes(op.input().rank(), op.get(ir::attr::axes));
      if (!std::ranges::all_of(a.axes, [&](int64_t axis) { return ir::contains(kept, axis); }))
        return std::nullopt;
      a.axes = ir::positions_in(kept, a.axes);
      return only_if(a.is_factor);
    }
    default: return std::nullopt;
  }
}

class Search {
 public:
  explicit Search(ir::Function function) : ops_(function.ops()) {
    for (int64_t i = 0; i < std::ssize(ops_); ++i) {
      for (Value operand : ops_[i].operands()) users_[operand].push_back(i);
    }
    for (const ir::Parameter& result : function.results()) results_.insert(result.value);
  }

  bool cancels(Value shift) {
    ir::ValueMap<Dependence> known;
    absl::btree_set<int64_t> waiting;
    const auto note = [&](Value value, const Dependence& dependence) {
      known[value] = dependence;
      if (dependence.count == 0) return true;
      const Ints& users = users_[value];
      if (results_.contains(value) || known.size() + users.size() > kMostOps) return false;
      waiting.insert(users.begin(), users.end());
      return true;
    };
    const auto find = [&](Value x) { return known.contains(x) ? known.at(x) : Dependence(); };
    if (!note(shift, {false, 1, long_axes(shift)})) return false;
    while (!waiting.empty()) {
      const Op op = ops_[waiting.extract(waiting.begin()).value()];
      const auto dependence = dependence_of(op, find(op.input()), find(op.operands().back()));
      if (!dependence || !note(op.result(), *dependence)) return false;
    }
    return true;
  }

 private:
  std::vector<Op> ops_;
  ir::ValueMap<Ints> users_;
  ir::ValueSet results_;
};

}  // namespace

ir::ValueSet idle_shifts(ir::Function function) {
  ir::ValueSet shifts;
  for (Op op : function.ops()) {
    if (op.kind() != Exp || !op.input().is(Sub) || !is_float(op.input().dtype())) continue;
    Value shift = op.input().producer().rhs();
    while (shift.is(BroadcastInDim) || shift.is(Reshape)) shift = shift.producer().input();
    // An argument, or one of several results, has its tangent whether that is needed or not.
    if (shift.producer() && shift.producer().results().size() == 1) shifts.insert(shift);
  }
  if (shifts.empty()) return shifts;
  Search search(function);
  absl::erase_if(shifts, [&](Value shift) { return !search.cancels(shift); });
  return shifts;
}

}  // namespace tangram::ad
