#include "compiler/sparse/propagation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/ad/linearity.h"
#include "compiler/ir/control.h"
#include "compiler/ir/flow.h"
#include "compiler/sparse/moves.h"
#include "compiler/sparse/open_indices.h"
#include "compiler/sparse/pattern.h"
#include "compiler/sparse/sums.h"

namespace tangram::sparse {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// Such an axis is written out, as the coordinates of a point or the states of a stage are.
constexpr int64_t kShortAxis = 32;
// Of all ops together. They bound the size of the graph, and the memory for the positions.
constexpr int64_t kMostPieces = 200'000;
constexpr int64_t kMostMovedEntries = 2 * kMostElements;

// Nothing, where an op's own rule does not serve.
using Found = std::optional<Pieces>;

Pieces with_values(Pieces pieces, absl::FunctionRef<Value(const Piece&)> values) {
  for (Piece& piece : pieces) {
    piece.values = values(piece);
    if (piece.terms) piece.values = select(not_equal(piece.terms, 0), piece.values, 0);
  }
  return pieces;
}

bool has_open_rows(const Pieces& pieces) {
  return std::ranges::any_of(pieces,
                             [](const Piece& piece) { return static_cast<bool>(piece.rows.base); });
}

// Whether its rule only scales, adds or moves pieces, so that it does not mind what their columns
// are.
bool takes_named_sums(Op op) {
  switch (op.kind()) {
    case Add:
    case Sub:
    case Neg:
    case Mul:
    case Div:
    case ReduceSum:
    case DotGeneral:
    case Require:
    case CheckIndex: return true;
    case Gather: return op.operands().size() == 1;
    default: return only_moves(op.kind());
  }
}

// About how many elements one pass over the function takes.
double work_of(ir::Function function) {
  double work = 0;
  for (Op op : function.ops()) {
    for (Value x : op.results()) work += static_cast<double>(x.type().element_count());
    if (op.kind() == DotGeneral) {
      const int64_t terms = ExpandedDot(op.spec(), types_of(op.operands())).terms();
      work += static_cast<double>(op.result().type().element_count() * terms);
    }
    if (!ir::is_control(op.kind())) continue;
    const auto steps = static_cast<double>(op.kind() == Scan ? ir::Control(op).length().size() : 1);
    for (ir::Function region : op.regions()) work += steps * work_of(region);
  }
  return work;
}

// The other way to the results. A tensor on the way may be dense although they are not.
class WholeColouring {
 public:
  WholeColouring(ir::Function function, const Operands& arguments, Constants& constants)
      : function_(function),
        arguments_(arguments),
        constants_(constants),
        work_(std::max(work_of(function), 1.0)),
        next_try_(std::max(kFewPasses * work_, kFewEntries)) {}

  // Whether it takes less than half the work of so many entries. Finding its pattern is work too,
  // so it looks again only once they have grown severalfold.
  bool beats(int64_t count) {
    const auto entries = static_cast<double>(count);
    if (!found_ && entries > next_try_) {
      next_try_ = 4 * entries;
      if (auto own = within(entries / (2 * work_)); own.ok()) found_ = *std::move(own);
    }
    return found_.has_value();
  }

  absl::StatusOr<std::vector<Pieces>> results() {
    if (found_) return *found_;
    return within(std::numeric_limits<double>::infinity());
  }

 private:
  static constexpr double kFewPasses = 16;
  static constexpr double kFewEntries = 1 << 16;

  absl::StatusOr<std::vector<Pieces>> within(double most_passes) {
    return by_colouring(
        arguments_, types_of(values_of(function_.arguments())), constants_,
        [&](int64_t /*entries*/, int64_t passes) {
          return static_cast<double>(passes) <= most_passes;
        },
        [&](const Values& x) { return ir::Builder::current().inline_call(function_, x); });
  }

  ir::Function function_;
  const Operands& arguments_;
  Constants& constants_;
  double work_;
  double next_try_;
  std::optional<std::vector<Pieces>> found_;
};

class Propagator {
 public:
  Propagator(ir::Function function, ir::ValueSet linear, ir::ValueSet closed, Constants& constants,
             WholeColouring& whole)
      : function_(function),
        linear_(std::move(linear)),
        closed_(std::move(closed)),
        constants_(constants),
        whole_(whole) {
    for (Op op : function.ops()) {
      for (Value operand : op.operands()) last_uses_[operand] = ops_done_;
      ++ops_done_;
    }
    for (Value result : values_of(function.results())) last_uses_[result] = ops_done_;
    ops_done_ = 0;
  }

  // Nothing, if the pieces outgrow their limits or colouring the whole is less work.
  absl::StatusOr<std::optional<std::vector<Pieces>>> run(const Operands& arguments) {
    absl::StatusOr<Operands> results =
        interpret(function_, arguments, [&](Op op, const Operands& x) {
          absl::StatusOr<Operands> own = step(op, x);
          ++ops_done_;
          return own;
        });
    if (results.ok()) results = without_names(*std::move(results));
    if (results.ok()) return map(*results, &Operand::pieces);
    if (is_too_dense(results.status())) return std::nullopt;
    return results.status();
  }

 private:
  absl::StatusOr<Operands> step(Op op, const Operands& x) {
    ir::Builder& builder = ir::Builder::current();
    builder.set_location(op.location());
    const Values results = op.results();
    const Ints linear = positions_among(results, linear_);
    Operands all(results.size());
    // A loop may compute coefficients beside its tangents.
    if (linear.size() < results.size()) {
      Values operands = op.operands();
      for (size_t i = 0; i < x.size(); ++i)
        operands[i] = x[i].coefficient ? x[i].coefficient : ir::full(operands[i].type(), 0);
      const Values plain = builder.clone(op, operands);
      for (int64_t i : ir::other_axes(std::ssize(results), linear)) all[i].coefficient = plain[i];
    }
    if (std::ranges::all_of(x, [](const Operand& own) { return own.pieces.empty(); })) return all;

    TG_ASSIGN_OR_RETURN(const std::vector<Pieces> found, pieces_of(op, x, linear));
    for (size_t i = 0; i < linear.size(); ++i) {
      const Pieces& own = all[linear[i]].pieces = sums_.abbreviated(found[i]);
      if (sums_.names_any(own)) unsettled_.emplace_back(last_uses_[results[linear[i]]], own);
      pieces_made_ += std::ssize(found[i]);
    }
    if (pieces_made_ > kMostPieces) return too_dense();
    return all;
  }

  // It settles all sums that are still needed, since they have many products in common.
  absl::StatusOr<Operands> without_names(Operands x) {
    if (std::ranges::none_of(x, [&](const Operand& own) { return sums_.names_any(own.pieces); }))
      return x;
    Pieces wanted;
    for (const auto& [last_use, pieces] : std::exchange(unsettled_, {})) {
      if (last_use >= ops_done_) wanted = concat(std::move(wanted), pieces);
    }
    const std::optional<int64_t> products = sums_.settle(wanted, kMostPieces - pieces_made_);
    if (!products) return too_dense();
    pieces_made_ += *products;
    for (Operand& own : x) own.pieces = sums_.expanded(own.pieces);
    return x;
  }

  absl::StatusOr<std::vector<Pieces>> pieces_of(Op op, const Operands& named, const Ints& linear) {
    if (takes_named_sums(op) && std::ranges::any_of(named, [&](const Operand& own) {
          return sums_.names_any(own.pieces);
        })) {
      const int64_t moved_before = entries_moved_;
      if (const Found own = by_rule(op, named); own && sums_.are_whole(*own))
        return std::vector<Pieces>{*own};
      entries_moved_ = moved_before;
    }
    TG_ASSIGN_OR_RETURN(const Operands x, without_names(named));
    if (const Found own = by_rule(op, x)) return std::vector<Pieces>{*own};
    if (is_outgrown() || std::ranges::any_of(x, has_open_rows, &Operand::pieces))
      return too_dense();
    const auto affords = [&](int64_t entries, int64_t /*passes*/) {
      return !whole_.beats(entries_moved_ + entries);
    };
    return by_colouring(x, types_of(op.operands()), constants_, affords,
                        [&](const Values& operands) {
                          return pick(ir::Builder::current().clone(op, operands), linear);
                        });
  }

  bool is_outgrown() { return entries_moved_ > kMostMovedEntries || whole_.beats(entries_moved_); }

  Found by_rule(Op op, const Operands& x) {
    const ir::OpKind kind = op.kind();
    if (ir::is_elementwise(kind)) return elementwise(op, x);
    if (only_moves(kind)) return moved(op, x);
    switch (kind) {
      case ReduceSum: return summed(x[0].pieces, op.input().type().sizes(), op.get(ir::attr::axes));
      case DotGeneral: return contracted(op, x);
      case Gather:
      case ScatterAdd:
      case ScatterSet: return indexed(op, x);
      case Require:
      case CheckIndex: {
        // It fails if the call needs these ones, as it would for the tangent's elements.
        Values operands = map(x, &Operand::coefficient);
        operands[0] = ir::full(op.result().type(), 1);
        return scaled(x[0].pieces, ir::Builder::current().clone(op, operands)[0]);
      }
      default: return std::nullopt;
    }
  }

  // ---- Ops that leave each entry in its row

  // Without the entries in whose rows `x` is known to be zero, or else known not to be.
  Pieces without_known(const Pieces& pieces, Value x, bool zero) {
    if (splat_of(x)) return is_splat(x, 0) == zero ? Pieces() : pieces;
    const std::optional<Array> known = constants_.of(x);
    if (!known) return pieces;
    Pieces kept;
    for (const Piece& piece : pieces) {
      kept =
          concat(std::move(kept), entries_where(piece, [&](int64_t entry) {
                   return piece.rows.base || (known->complex(piece.rows.at[entry]) == 0.0) != zero;
                 }));
    }
    return kept;
  }

  Pieces scaled(const Pieces& pieces, Value factor) {
    return with_values(without_known(pieces, factor, /*zero=*/true), [&](const Piece& piece) {
      const Value own = at_rows(factor, piece);
      return is_splat(piece.values, 1) ? own : own * piece.values;
    });
  }

  // The reciprocal of a constant of moderate size saves a division for each piece.
  Pieces divided(const Pieces& pieces, Value divisor) {
    const std::optional<Array> splat = is_float(divisor.dtype()) ? splat_of(divisor) : std::nullopt;
    if (splat && !is_half(divisor.dtype()) &&
        std::isnormal(static_cast<float>(std::pow(splat->real(0), 2))))
      return scaled(pieces, full_like(divisor, 1 / splat->real(0)));
    return with_values(pieces,
                       [&](const Piece& piece) { return piece.values / at_rows(divisor, piece); });
  }

  Pieces chosen(const Pieces& pieces, Value condition, bool side) {
    const bool is_known = splat_of(condition) || constants_.of(condition);
    return with_values(without_known(pieces, condition, /*zero=*/side), [&](const Piece& piece) {
      if (is_known && !piece.rows.base) return piece.values;
      const Value own = at_rows(condition, piece);
      return side ? select(own, piece.values, 0) : select(own, 0, piece.values);
    });
  }

  Found elementwise(Op op, const Operands& x) {
    const auto each = [&](size_t i, absl::FunctionRef<Value(Value)> f) {
      return with_values(x[i].pieces, [&](const Piece& piece) { return f(piece.values); });
    };
    switch (op.kind()) {
      case Add: return collected(concat(x[0].pieces, x[1].pieces));
      case Sub: return collected(concat(x[0].pieces, each(1, [](Value v) { return -v; })));
      case Mul:
        return x[0].coefficient ? scaled(x[1].pieces, x[0].coefficient)
                                : scaled(x[0].pieces, x[1].coefficient);
      case Div: return divided(x[0].pieces, x[1].coefficient);
      case Select:
        return collected(concat(chosen(x[1].pieces, x[0].coefficient, true),
                                chosen(x[2].pieces, x[0].coefficient, false)));
      case Complex:
        return collected(concat(each(0, [](Value v) { return complex(v, zeros_like(v)); }),
                                each(1, [](Value v) { return complex(zeros_like(v), v); })));
      default:
        if (x.size() > 1) return std::nullopt;
        return each(0, [&](Value v) { return ir::Builder::current().create(op.spec(), {{v}}); });
    }
  }

  // ---- Ops that move entries

  Found through(const Relation& relation, const Pieces& pieces, int64_t first, int64_t count) {
    if (has_open_rows(pieces) && relation.fan_out() > kShortAxis) return std::nullopt;
    entries_moved_ += relation.entries_after(pieces, first);
    if (is_outgrown()) return std::nullopt;
    return relation.moved(pieces, first, count);
  }

  // `sources` has positions among the elements of the first operands, which have the `types`.
  Found from_sources(const Ints& sources, const Operands& x, const ir::Types& types) {
    const Ints counts = map(types, &ir::Type::element_count);
    const auto relation =
        Relation::from_sources(sources, std::reduce(counts.begin(), counts.end()));
    Pieces all;
    for (int64_t i = 0, first = 0; i < std::ssize(counts); first += counts[i++]) {
      const Found own = through(relation, x[i].pieces, first, counts[i]);
      if (!own) return std::nullopt;
      all = concat(std::move(all), *own);
    }
    return all;
  }

  Found to_targets(const Ints& targets, const Pieces& pieces) {
    return through(Relation::from_targets(targets), pieces, 0, std::ssize(targets));
  }

  Found moved(Op op, const Operands& x) {
    if (op.kind() == Reshape) return x[0].pieces;
    const ir::Types types = types_of(op.operands());
    return from_sources(sources_of(op.spec(), types), x, types);
  }

  // A short sum is taken term by term, so that its pieces meet others of their kind.
  Found summed(const Pieces& pieces, const Ints& sizes, const Ints& axes) {
    const int64_t count = product(ir::pick(sizes, axes));
    const Ints terms = count <= kShortAxis ? broadcast_sources(sizes, axes) : Ints();
    Pieces parts;
    for (const Piece& piece : pieces) {
      if (terms.empty() || piece.rows.base) {
        parts.push_back(piece);
        continue;
      }
      for (int64_t term = 0; term < count; ++term) {
        parts = concat(std::move(parts), entries_where(piece, [&](int64_t entry) {
                         return terms[piece.rows.at[entry]] == term;
                       }));
      }
    }
    const Found all =
        to_targets(broadcast_sources(sizes, ir::other_axes(std::ssize(sizes), axes)), parts);
    return all ? Found(collected(*all)) : std::nullopt;
  }

  Found contracted(Op op, const Operands& x) {
    const ir::Types types = types_of(op.operands());
    const ExpandedDot dot(op.spec(), types);
    const size_t own = x[0].coefficient ? 1 : 0;
    const int64_t products = op.result().type().element_count() * dot.terms();
    if (products > std::min(kMostElements, kShortAxis * types[own].element_count()))
      return std::nullopt;
    const Found repeated =
        from_sources(broadcast_sources(dot.sizes, dot.axes[own]), {x[own]}, {types[own]});
    if (!repeated) return std::nullopt;
    const Value factor =
        broadcast_in_dim(x[1 - own].coefficient, ir::shape_of(dot.sizes), dot.axes[1 - own]);
    return summed(scaled(*repeated, factor), dot.sizes, dot.summed);
  }

  Found indexed(Op op, const Operands& x) {
    const bool is_gather = op.kind() == Gather;
    const ir::Type whole = op.input().type();
    const ir::Type part = (is_gather ? op.result() : op.rhs()).type();
    const auto indexing = ir::Indexing::of(op.spec());
    const size_t first_index = is_gather ? 1 : 2;
    const Values indices = map(ir::all_after(x, first_index), &Operand::coefficient);
    const Pairing pairing(indexing, whole.sizes(), part.sizes(),
                          map(indices, [&](Value index) { return constants_.of(index); }));
    if (pairing.open_axes.empty()) return at_known_places(op, x, pairing.places);

    // Among a few places, all get an entry, as in a small matrix's pivoting.
    const bool is_short = product(ir::pick(whole.sizes(), pairing.open_axes)) <= kShortAxis / 2 &&
                          std::ranges::none_of(x, has_open_rows, &Operand::pieces);
    if (is_short || !positions_among(all_after(op.operands(), first_index), closed_).empty())
      return std::nullopt;
    const OpenIndices open(indexing, indices, whole, part);
    if (is_gather) return open.gathered(x[0].pieces, pairing);
    return collected(op.kind() == ScatterSet ? open.overwritten(x[0].pieces, x[1].pieces)
                                             : concat(x[0].pieces, open.added(x[1].pieces)));
  }

  Found at_known_places(Op op, const Operands& x, const Ints& places) {
    const ir::Types types = types_of(op.operands());
    if (op.kind() == Gather) return from_sources(places, x, {types[0]});
    if (op.kind() == ScatterAdd) {
      const Found updates = to_targets(places, x[1].pieces);
      return updates ? Found(collected(concat(x[0].pieces, *updates))) : std::nullopt;
    }
    const int64_t count = types[0].element_count();
    Ints sources = ir::all_axes(count);
    for (int64_t i = 0; i < std::ssize(places); ++i) {
      if (places[i] != kNowhere) sources[places[i]] = count + i;
    }
    return from_sources(sources, x, first_of(types, 2));
  }

  ir::Function function_;
  ir::ValueSet linear_;
  ir::ValueSet closed_;
  Constants& constants_;
  WholeColouring& whole_;
  NamedSums sums_;
  ir::ValueMap<int64_t> last_uses_;  // The number of ops before each value's last user.
  std::vector<std::pair<int64_t, Pieces>> unsettled_;  // Tangents with names, and their last uses.
  int64_t ops_done_ = 0;
  int64_t pieces_made_ = 0;
  int64_t entries_moved_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Pieces>> propagate(ir::Function linear, const Operands& arguments,
                                              const Values& closed_indices) {
  for (Value x : linear.values()) {
    const ir::Type type = x.type();
    if (type.element_count() <= kMostElements || !x.has_uses()) continue;
    return error(ErrorKind::unsupported,
                 "a sparse derivative takes tensors of up to {} elements, not {}", kMostElements,
                 type);
  }
  Constants constants;
  WholeColouring whole(linear, arguments, constants);
  // A pullback of the user's need not be linear op by op.
  if (absl::StatusOr<ir::ValueSet> tangents = ad::verify_linear(linear); tangents.ok()) {
    Propagator propagator(linear, *std::move(tangents),
                          ir::Flow(linear.ops()).downstream(closed_indices), constants, whole);
    TG_ASSIGN_OR_RETURN(const auto results, propagator.run(arguments));
    if (results) return *results;
  }
  return whole.results();
}

}  // namespace tangram::sparse
