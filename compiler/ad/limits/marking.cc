#include "compiler/ad/limits/marking.h"

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/ad/across_ranks.h"
#include "compiler/ad/activity.h"
#include "compiler/ad/limits/rectifiers.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/control.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Role;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The middle of a corner's slopes is right for one derivative. It fails where two slopes multiply.
constexpr int64_t kSuspectOrder = 2;

int64_t order_of(Value x, Role role) { return has_role(x, role) ? note_of(x).order : 0; }

bool is_nonzero_constant(Value x) { return splat_of(x) && !is_splat(x, 0); }

bool is_spectral(Op op) { return calls(op, ir::kEigh) || calls(op, ir::kSvd); }

bool may_be_marked(Op op) {
  constexpr std::array kKinds = {Abs, Sign, Max, Min, ReduceMax, ReduceMin, Hypot, Mark};
  return std::ranges::count(kKinds, op.kind()) > 0 || is_spectral(op);
}

// For each element, the extremum of the others.
Value rivals(ir::OpKind kind, Value x, const Ints& axes) {
  const auto over = [&](ir::OpKind own, Value y) {
    return unreduce(reduce(own, y, axes), x.shape(), axes);
  };
  const Value best = over(kind, x);
  const Value attains = equal(x, best);
  const Value is_alone = attains & equal(over(ReduceSum, convert(attains, DType::i64)), 1);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value next = over(kind, select(attains, kind == ReduceMax ? -kInfinity : kInfinity, x));
  return select(is_alone, next, best);
}

class Marker {
 public:
  Marker(ir::Function function, const Ints& wrt, const Ints& of)
      : function_(function), wrt_(wrt), active_(active_values(function, wrt, of)) {
    std::vector<Op> ops = function.nested_ops();
    for (Op op : ops) {
      if (op.kind() == ReduceMax) maximized_.insert(op.input());
      if (op.kind() == ReduceMin) minimized_.insert(op.input());
    }
    std::erase_if(ops, [&](Op op) {
      return is_threshold(op) ? !active_.contains(op.result()) : !may_be_marked(op) || !changes(op);
    });
    edges_ = edges_among(ops);
  }

  bool changes(Op op) {
    if (ir::is_control(op.kind())) {
      return !ir::has_rule(op.kind()) &&
             std::ranges::any_of(op.regions(),
                                 [&](ir::Function region) { return changes(region); });
    }
    // A slope has no derivative of its own, but multiplies the next.
    if (is_kink(op.result())) return moves(op.result());
    if (is_threshold(op)) return edges_.contains(op.result());
    if (positions_among(op.results(), active_).empty()) return false;
    switch (op.kind()) {
      case Abs:
      case Max:
      case Min: return is_float(op.result().dtype()) && !is_kink(op.input());
      case ReduceMax:
      case ReduceMin:
        return is_float(op.result().dtype()) && !is_kink(op.input()) && tie_may_cancel(op);
      case Hypot:
        return !has_role(op.lhs(), Role::kCone) &&
               std::ranges::none_of(op.operands(), is_nonzero_constant);
      case Mul: return way_to_sign(op.lhs()) || way_to_sign(op.rhs());
      case Mark: return has_role(op.result(), Role::kCone) || has_role(op.result(), Role::kLimit);
      case CustomCall:
        if (!is_spectral(op) || op.get(ir::attr::eps) != 0) return false;
        return calls(op, ir::kEigh)
                   ? active_.contains(op.results()[1])
                   : active_.contains(op.results()[0]) || active_.contains(op.results()[2]);
      default: return false;
    }
  }

  bool changes(ir::Function function) {
    return std::ranges::any_of(function.ops(), [&](Op op) { return changes(op); });
  }

  // Whether a corner will be suspect after this derivative.
  bool repeats_a_corner() {
    return !edges_.empty() || std::ranges::any_of(function_.nested_ops(), [&](Op op) {
      if (ir::is_control(op.kind()) || !changes(op)) return false;
      return op.kind() == Mul || order_of(op.result(), Role::kCone) > 0 ||
             order_of(op.result(), Role::kKink) > 0 || has_role(op.result(), Role::kEdge);
    });
  }

  absl::StatusOr<Values> copy(ir::Function function, const Values& arguments) {
    ir::Builder& builder = ir::Builder::current();
    return interpret(function, arguments, [&](Op op, const Values& x) -> absl::StatusOr<Values> {
      if (!changes(op)) return builder.clone(op, x);
      builder.set_location(op.location());
      if (op.kind() == Mark) {
        ir::Note note = note_of(op.result());
        ++note.order;
        if (is_kink(op.result())) note.role = role_of_kink(op);
        return Values{mark(x[0], x[1], note)};
      }
      if (!ir::is_control(op.kind())) return builder.clone(op, marked_operands(op, x));
      const ir::Control control(op, x);
      return control.with_regions([&](int64_t region, const Values& own) {
        return copy(control.regions[region], concat(control.invariants, own));
      });
    });
  }

 private:
  // A tie of two is the kink of `maximum`. Among more, only the opposite extremum can cancel it.
  bool tie_may_cancel(Op op) const {
    const Ints axes = op.get(ir::attr::axes);
    return (axes.size() == 1 && op.input().shape()[axes[0]] == 2) ||
           (maximized_.contains(op.input()) && minimized_.contains(op.input()));
  }

  Role role_of_kink(Op op) const {
    return edges_.contains(op.result()) ? Role::kEdge : Role::kKink;
  }

  bool moves(Value x) {
    if (!moving_)
      moving_ = ir::Flow(function_.ops()).downstream(pick(values_of(function_.arguments()), wrt_));
    return moving_->contains(x);
  }

  // If `factor` is a multiple of the sign of a value that moves, the operands that lead to the
  // sign. The slope of an abs does not count.
  std::optional<Ints> way_to_sign(Value factor, int depth = 0) {
    constexpr int kMostFactors = 3;
    if (factor.is(Sign) && is_float(factor.dtype()) && !factor.producer().input().is(Mark))
      return moves(factor) ? std::optional(Ints()) : std::nullopt;
    const bool scales = factor.is(Mul) || factor.is(Div) || factor.is(Neg) || factor.is(Convert);
    if (!scales || active_.contains(factor) || depth == kMostFactors) return std::nullopt;
    for (int64_t i = 0; i < (factor.is(Mul) ? 2 : 1); ++i) {
      if (const std::optional<Ints> rest = way_to_sign(factor.producer().operand(i), depth + 1))
        return ir::concat(Ints{i}, *rest);
    }
    return std::nullopt;
  }

  // A sign is a slope already. Its jump is hidden only where the `other` factor is zero.
  static Value with_marked_sign(Value factor, const Ints& way, Value other) {
    const Op op = factor.producer();
    Values x = op.operands();
    if (way.empty()) {
      const Value corner = convert(zero_where_zero(abs(other)), x[0].dtype());
      x[0] = mark(x[0], corner, {Role::kKink, kSuspectOrder});
    } else {
      x[way[0]] = with_marked_sign(x[way[0]], ir::all_after(way, 1), other);
    }
    return ir::Builder::current().clone(op, x)[0];
  }

  // Only a tie is left to the mark, and only one at which the select does not jump is a corner.
  static Value marked_condition(Value plain, Value is_continuous) {
    const Op test = plain.producer();
    const Value is_tie = equal(test.lhs(), test.rhs());
    const Value lead = select(is_tie, 0, test.lhs() - test.rhs());
    const Value corner = zero_where_zero(convert(logical_not(is_continuous), lead.dtype()));
    const Value marked = mark(lead, corner, {Role::kEdge, 1});
    return select(is_tie, ir::apply(test.kind(), {marked, zeros_like(lead)}), plain);
  }

  Values marked_operands(Op op, Values x) {
    switch (op.kind()) {
      case Abs: return {mark(x[0], zeros_like(x[0]), {role_of_kink(op), 1})};
      case Select: return {marked_condition(x[0], equal(x[1], x[2])), x[1], x[2]};
      case Max:
      case Min: return {mark(x[0], x[1], {role_of_kink(op), 1}), x[1]};
      case ReduceMax:
      case ReduceMin:
        return {mark(x[0], rivals(op.kind(), x[0], op.get(ir::attr::axes)), {Role::kKink, 1})};
      case Hypot: {
        const auto cone = [](Value own, Value other) {
          return mark(own, zero_where_zero(other), {Role::kCone, 1});
        };
        return {cone(x[0], x[1]), cone(x[1], x[0])};
      }
      case Mul:
        for (const int64_t i : {0, 1}) {
          if (const std::optional<Ints> way = way_to_sign(op.operand(i)))
            x[i] = with_marked_sign(x[i], *way, x[1 - i]);
        }
        return x;
      default: {
        // Copies of one factorization, which a checkpoint makes, have to keep one seed.
        const bool is_marked = has_role(op.input(), Role::kSpectrum);
        const int64_t seed = is_marked ? note_of(op.input()).seed : spectra_++;
        x[0] = mark(x[0], {Role::kSpectrum, order_of(op.input(), Role::kSpectrum) + 1, seed});
        return x;
      }
    }
  }

  static Value zero_where_zero(Value x) {
    return select(equal(x, 0), 0, full_like(x, std::numeric_limits<double>::quiet_NaN()));
  }

  ir::Function function_;
  Ints wrt_;
  ir::ValueSet active_;
  ir::ValueSet edges_;
  ir::ValueSet maximized_;
  ir::ValueSet minimized_;
  std::optional<ir::ValueSet> moving_;
  int64_t spectra_ = 0;
};

}  // namespace

absl::StatusOr<Marked> Marked::create(ir::Function function, const Ints& wrt, const Ints& of) {
  Marked marked(function);
  TG_ASSIGN_OR_RETURN(marked.copy_, with_result_spreads(function, wrt, of));
  function = marked.function();
  if (std::ranges::none_of(function.nested_ops(), may_be_marked)) return marked;
  Marker marker(function, wrt, of);
  if (!marker.changes(function)) return marked;

  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function(function.name(), function.location()));
  const ir::Builder::Scope scope(builder);
  Values arguments = builder.add_arguments(function.arguments());
  for (int64_t i : marker.repeats_a_corner() ? wrt : Ints())
    arguments[i] = mark(arguments[i], {.role = Role::kSource, .seed = i});
  TG_ASSIGN_OR_RETURN(const Values results, marker.copy(function, arguments));
  TG_RETURN_IF_ERROR(builder.finish(with_values(function.results(), results)));
  marked.copy_ = std::move(graph);
  return marked;
}

bool is_suspect(Op op) {
  if (is_spectral(op)) return order_of(op.input(), Role::kSpectrum) > 0;
  if (op.kind() != Mark) return false;
  const Value x = op.result();
  return has_role(x, Role::kEdge) ||
         std::max(order_of(x, Role::kKink), order_of(x, Role::kCone)) >= kSuspectOrder;
}

bool suspects_edges_alone(ir::Function function) {
  return std::ranges::all_of(function.nested_ops(), [](Op op) {
    return !is_suspect(op) || has_role(op.result(), Role::kEdge);
  });
}

bool is_kink(Value x) { return has_role(x, Role::kKink) || has_role(x, Role::kEdge); }

bool has_suspects(ir::Function function) {
  return std::ranges::any_of(function.nested_ops(), is_suspect);
}

bool is_limit(Op op) { return op.kind() == WithTangent && has_role(op.rhs(), Role::kLimit); }

}  // namespace tangram::ad
