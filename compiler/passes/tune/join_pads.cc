#include <absl/container/btree_map.h>

#include <algorithm>
#include <ranges>

#include "compiler/ir/op_builders.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// Two cost no more than the selects of a concatenation.
constexpr int64_t kFewestPads = 3;

// The cotangents add up by the first, and their masks by the second.
bool is_sum(Op op) {
  return op.kind() == Add || (op.kind() == Or && op.result().dtype() == DType::boolean);
}

bool is_in_zeros(Value x) {
  if (!x.is(Pad) || !is_splat(x.producer().operand(1), 0) || is_empty(x.producer().input().shape()))
    return false;
  const ir::OpSpec spec = x.producer().spec();
  return spec.get(ir::attr::interior) == Ints(x.rank(), 0) &&
         std::ranges::min(ir::concat(spec.get(ir::attr::low), spec.get(ir::attr::high), Ints{0})) ==
             0;
}

// For the op that ends each tree of sums with enough pads among its terms, how it is put together.
class Sums {
 public:
  explicit Sums(ir::Function function) {
    ir::ValueMap<int64_t> pads;
    for (Op op : function.nested_ops()) {
      if (!is_sum(op)) continue;
      int64_t count = 0;
      for (Value term : op.operands()) {
        const bool is_inner = term.is(op.kind()) && term.has_one_use();
        count += is_inner ? pads[term] : is_in_zeros(term);
        if (is_inner) ends_.erase(term);
      }
      pads[op.result()] = count;
      if (count >= kFewestPads) ends_.insert(op.result());
    }
  }

  bool empty() const { return ends_.empty(); }
  bool ends_at(Op op) const { return ends_.contains(op.result()); }

  // The terms among the new operands of `op`. The old ones tell which have other uses.
  static Values terms_of(Op op, const Values& operands) {
    Values terms;
    std::vector<std::pair<Value, Value>> open = {{op.rhs(), operands[1]}, {op.lhs(), operands[0]}};
    while (!open.empty()) {
      const auto [old, term] = open.back();
      open.pop_back();
      if (!old.is(op.kind()) || !old.has_one_use() || !term.is(op.kind())) {
        terms.push_back(term);
        continue;
      }
      for (int64_t side : {1, 0})
        open.emplace_back(old.producer().operand(side), term.producer().operand(side));
    }
    return terms;
  }

 private:
  ir::ValueSet ends_;
};

struct Piece {
  Value value;
  Ints start;
};

Value total_of(ir::OpKind sum, const Values& terms) {
  Value total = terms[0];
  for (Value term : terms | std::views::drop(1)) total = ir::apply(sum, {total, term});
  return total;
}

// The pieces in zeros of `shape`. They all have its extents on the axes before `axis`.
Value assembled(ir::OpKind sum, const std::vector<Piece>& pieces, Ints shape, int64_t axis) {
  if (axis == std::ssize(shape)) return total_of(sum, ir::map(pieces, &Piece::value));
  absl::btree_map<std::pair<int64_t, int64_t>, std::vector<Piece>> by_range;
  for (const Piece& piece : pieces)
    by_range[{piece.start[axis], piece.value.shape()[axis].size()}].push_back(piece);

  // A part that overlaps the one before it starts another concatenation.
  const int64_t extent = shape[axis];
  const DType dtype = pieces[0].value.dtype();
  Values layers;
  Values parts;
  int64_t reached = 0;
  const auto fill_to = [&](int64_t place) {
    shape[axis] = place - reached;
    if (place > reached) parts.push_back(ir::full({dtype, ir::shape_of(shape)}, 0));
  };
  const auto end_layer = [&] {
    fill_to(extent);
    layers.push_back(concatenate(std::exchange(parts, {}), axis));
    reached = 0;
  };
  for (const auto& [range, own] : by_range) {
    const auto [start, size] = range;
    if (start < reached) end_layer();
    fill_to(start);
    shape[axis] = size;
    parts.push_back(assembled(sum, own, shape, axis + 1));
    reached = start + size;
  }
  end_layer();
  return total_of(sum, layers);
}

// Whether at least half of the pieces start where the one before has ended, on some axis. Those
// of a stencil do not, and would each need a concatenation of their own.
bool lie_apart(std::vector<Piece> pieces) {
  std::ranges::sort(pieces, {}, &Piece::start);
  int64_t apart = 1;
  for (size_t i = 1; i < pieces.size(); ++i) {
    const auto& [value, start] = pieces[i - 1];
    const Ints sizes = value.type().sizes();
    apart += std::ranges::any_of(ir::all_axes(value.rank()), [&](int64_t axis) {
      return pieces[i].start[axis] >= start[axis] + sizes[axis];
    });
  }
  return apart >= kFewestPads && 2 * apart >= std::ssize(pieces);
}

Value joined(Op op, const Values& operands) {
  std::vector<Piece> pieces;
  Values others;
  for (Value term : Sums::terms_of(op, operands)) {
    if (is_in_zeros(term)) {
      pieces.push_back({term.producer().input(), term.producer().get(ir::attr::low)});
    } else {
      others.push_back(term);
    }
  }
  if (!lie_apart(pieces)) return {};
  // Each element had the +0 of another piece added, which leaves no −0.
  for (Piece& piece : pieces)
    piece.value = ir::apply(op.kind(), {piece.value, zeros_like(piece.value)});
  others.push_back(assembled(op.kind(), pieces, op.result().type().sizes(), 0));
  return total_of(op.kind(), others);
}

}  // namespace

absl::StatusOr<ir::Graph> join_pads(ir::Function function) {
  const Sums sums(function);
  return rewrite(function, [&](Op op, const Values& operands) {
    return sums.ends_at(op) ? joined(op, operands) : Value();
  });
}

bool has_sums_of_pads(ir::Function function) { return !Sums(function).empty(); }

}  // namespace tangram::passes
