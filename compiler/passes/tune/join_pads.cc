#include <absl/container/btree_map.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>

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
constexpr int64_t kFewestPieces = 3;

// A term that is zero but for `value`.
struct Piece {
  Value value;
  Ints start;
};

bool is_positive_zero(Value x) {
  const std::optional<Array> splat = splat_of(x);
  return splat && std::ranges::all_of(std::span(splat->data(), splat->byte_size()),
                                      [](std::byte byte) { return byte == std::byte{0}; });
}

std::optional<Piece> padded_piece(Value x) {
  if (!x.is(Pad)) return std::nullopt;
  const Op pad = x.producer();
  const ir::OpSpec spec = pad.spec();
  const Ints& low = spec.get(ir::attr::low);
  if (!is_positive_zero(pad.operand(1)) || is_empty(pad.input().shape()) ||
      spec.get(ir::attr::interior) != Ints(x.rank(), 0) ||
      std::ranges::min(ir::concat(low, spec.get(ir::attr::high), Ints{0})) < 0)
    return std::nullopt;
  return Piece{pad.input(), low};
}

// The cotangent of a thin slice is added in place.
std::optional<Piece> scattered_piece(const ir::OpSpec& spec, const Values& operands) {
  const auto indexing = ir::Indexing::of(spec);
  const Ints whole = operands[0].type().sizes();
  const Ints part = operands[1].type().sizes();
  const int64_t rank = std::ssize(whole);
  if (std::ssize(part) != rank || product(part) == 0 || indexing.indexed != ir::all_axes(rank) ||
      ir::map(indexing.walks, &ir::Indexing::Walk::axis) != indexing.indexed ||
      std::ranges::any_of(indexing.walks, [](const ir::Indexing::Walk& walk) {
        return walk.follows != walk.axis || walk.step != 1;
      }))
    return std::nullopt;
  Piece piece{operands[1], {}};
  for (int64_t axis = 0; axis < rank; ++axis) {
    const std::optional<Array> start = splat_of(operands[2 + axis]);
    if (!start || start->integer(0) < 0 || start->integer(0) > whole[axis] - part[axis])
      return std::nullopt;
    piece.start.push_back(start->integer(0));
  }
  return piece;
}

// Cotangents add up, and their masks unite.
ir::OpKind sum_for(DType dtype) { return dtype == DType::boolean ? Or : Add; }

Value total_of(const Values& terms) {
  Value total = terms[0];
  for (Value term : terms | std::views::drop(1))
    total = ir::apply(sum_for(total.dtype()), {total, term});
  return total;
}

// The trees of sums that have padded terms, and no other use for their partial sums.
class Sums {
 public:
  explicit Sums(ir::Function function) {
    for (Op op : function.nested_ops()) {
      const bool scatters = op.kind() == ScatterAdd && is_partial(op.input()) &&
                            scattered_piece(op.spec(), op.operands());
      if (!scatters &&
          ((op.kind() != Add && op.kind() != Or) || op.kind() != sum_for(op.result().dtype())))
        continue;
      int64_t pieces = scatters;
      for (Value term : first_of(op.operands(), scatters ? 1 : 2)) {
        pieces += is_partial(term) ? pieces_.at(term) : padded_piece(term).has_value();
        if (is_partial(term)) ends_.erase(term);
      }
      if (pieces > 0) pieces_[op.result()] = pieces;
      if (pieces >= kFewestPieces) ends_.insert(op.result());
    }
  }

  bool empty() const { return ends_.empty(); }
  bool ends_at(Op op) const { return ends_.contains(op.result()); }

  // `copy` is the rewritten form of the tree that `end` ends.
  void find_terms(Value end, Value copy, std::vector<Piece>& pieces, Values& others) const {
    for (std::vector open = {std::pair(end, copy)}; !open.empty();) {
      const auto [old, term] = open.back();
      open.pop_back();
      if (const std::optional<Piece> piece = padded_piece(term)) {
        pieces.push_back(*piece);
      } else if ((old != end && !is_partial(old)) || !term.is(old.producer().kind())) {
        others.push_back(term);
      } else {
        const Op op = term.producer();
        if (op.kind() == ScatterAdd) {
          pieces.push_back(scattered_piece(op.spec(), op.operands()).value());
        } else {
          open.emplace_back(old.producer().rhs(), op.rhs());
        }
        open.emplace_back(old.producer().lhs(), op.lhs());
      }
    }
  }

 private:
  bool is_partial(Value x) const { return pieces_.contains(x) && x.has_one_use(); }

  ir::ValueMap<int64_t> pieces_;
  ir::ValueSet ends_;
};

// The pieces in zeros of `shape`. They all have its extents on the axes before `axis`.
Value assembled(const std::vector<Piece>& pieces, Ints shape, int64_t axis) {
  if (axis == std::ssize(shape)) return total_of(ir::map(pieces, &Piece::value));
  absl::btree_map<std::pair<int64_t, int64_t>, std::vector<Piece>> by_range;
  for (const Piece& piece : pieces)
    by_range[{piece.start[axis], piece.value.shape()[axis].size()}].push_back(piece);

  const int64_t extent = shape[axis];
  const auto fill = [&](Values& parts, int64_t size) {
    shape[axis] = size;
    if (size > 0) parts.push_back(ir::full({pieces[0].value.dtype(), ir::shape_of(shape)}, 0));
  };
  // Parts that overlap go into different concatenations, which are listed by where they end.
  absl::btree_multimap<int64_t, Values> layers;
  for (const auto& [range, own] : by_range) {
    const auto [start, size] = range;
    Values parts;
    int64_t reached = 0;
    if (auto nearest = layers.upper_bound(start); nearest != layers.begin()) {
      std::tie(reached, parts) = std::move(*--nearest);
      layers.erase(nearest);
    }
    fill(parts, start - reached);
    shape[axis] = size;
    parts.push_back(assembled(own, shape, axis + 1));
    layers.emplace(start + size, std::move(parts));
  }
  Values terms;
  for (auto& [reached, parts] : layers) {
    fill(parts, extent - reached);
    terms.push_back(concatenate(parts, axis));
  }
  return total_of(terms);
}

Value joined(std::vector<Piece> pieces, Values others, const Ints& shape) {
  // Those of a stencil cover nearly all, and would each need a concatenation of their own.
  double covered = 0;
  for (const Piece& piece : pieces)
    covered += static_cast<double>(piece.value.type().element_count()) / product(shape);
  if (2 * covered > static_cast<double>(pieces.size()) + 0.5) return {};

  // The zeros that are left out would have made a −0 positive.
  const auto add_zero = [](Value& x) { x = total_of({x, zeros_like(x)}); };
  if (others.empty()) {
    std::ranges::for_each(pieces, add_zero, &Piece::value);
  } else {
    add_zero(others[0]);
  }
  others.push_back(assembled(pieces, shape, 0));
  return total_of(others);
}

}  // namespace

absl::StatusOr<ir::Graph> join_pads(ir::Function function) {
  const Sums sums(function);
  return rewrite(function, [&](Op op, const Values& operands) {
    if (!sums.ends_at(op)) return Value();
    std::vector<Piece> pieces;
    Values others;
    sums.find_terms(op.result(), ir::Builder::current().clone(op, operands)[0], pieces, others);
    return joined(pieces, others, op.result().type().sizes());
  });
}

bool has_sums_of_pads(ir::Function function) { return !Sums(function).empty(); }

}  // namespace tangram::passes
