#include "compiler/sparse/facts.h"

#include <algorithm>
#include <limits>

#include "compiler/ir/callee.h"
#include "compiler/reference/evaluator.h"
#include "compiler/sparse/moves.h"
#include "compiler/sparse/positions.h"

namespace tangram::sparse {
namespace {

using enum ir::OpKind;

// The evaluator is slow, so a value that takes more operations counts as unknown.
constexpr double kMostEvaluated = 1 << 24;

bool is_tangent(const Fact& fact) { return fact.sets != nullptr; }

bool is_zero_at(const Fact& fact, int64_t position) {
  return fact.elements && fact.elements->complex(position) == 0.0;
}

// `sets[i]` joins `totals[targets[i]]`.
void unite_into(Sets& totals, const Sets& sets, const Ints& targets, IndexSets& pool) {
  for (size_t i = 0; i < sets.size(); ++i) {
    if (targets[i] != kNowhere) totals[targets[i]] = pool.united(totals[targets[i]], sets[i]);
  }
}

Sets picked(const Sets& sets, const Ints& sources) {
  return ir::map(sources, [&](int64_t source) {
    return source == kNowhere ? IndexSets::kEmpty : sets[source];
  });
}

// For each of `count` places, all the sets that open indices may bring there. Many unions will have
// each, so its members are found once, now.
Sets any_of(const Sets& sets, const Ints& targets, int64_t count, IndexSets& pool) {
  Sets any(count, IndexSets::kEmpty);
  unite_into(any, sets, targets, pool);
  for (IndexSets::Set set : any) pool.members(set);
  return any;
}

// The union over all but the axes `kept`, which come in that order.
Sets reduced(const Sets& sets, const Ints& sizes, const Ints& kept, IndexSets& pool) {
  Sets totals(product(ir::pick(sizes, kept)), IndexSets::kEmpty);
  unite_into(totals, sets, broadcast_sources(sizes, kept), pool);
  return totals;
}

std::vector<std::optional<Array>> indices_among(const Facts& operands, size_t first) {
  return ir::map(ir::all_after(operands, first), &Fact::elements);
}

}  // namespace

Fact fact_of(Sets sets) { return {.sets = std::make_shared<Sets>(std::move(sets))}; }

bool passes_on(ir::OpKind kind) {
  return kind == Mark || kind == StopGradient || kind == WithTangent || kind == Require ||
         kind == CheckIndex || kind == Check || kind == Print;
}

PlainRule::PlainRule(ir::Op op)
    : op_(op),
      spec_(op.spec()),
      operands_(types_of(op.operands())),
      results_(types_of(op.results())),
      count_(results_.empty() ? 0 : results_[0].element_count()) {}

Facts PlainRule::apply(Facts operands, IndexSets& pool) {
  work_ = 1;
  if (spec_.kind == Constant) return {{op_.elements()}};
  if (passes_on(spec_.kind)) return {std::move(operands[0])};
  if (std::ranges::none_of(operands, is_tangent)) {
    const auto is_known = [](const Fact& fact) { return fact.elements.has_value(); };
    if (!std::ranges::all_of(operands, is_known) || cost_to_evaluate() > kMostEvaluated)
      return Facts(results_.size());
    work_ += static_cast<int64_t>(cost_to_evaluate());
    return {{reference::evaluate(
        spec_, ir::map(operands, [](const Fact& fact) { return fact.elements.value(); }))}};
  }
  if (!ir::is_scatter(spec_.kind)) work_ += count_;
  if (spec_.kind == CustomCall) return mixed(operands, callee_of(spec_).batch_axes(op_), pool);
  // Only a linear_map tests its tangents, and its result is trusted not to depend on that.
  if (!is_inexact(results_[0].dtype)) return {Fact()};
  return {of_tangents(operands, pool)};
}

double PlainRule::cost_to_evaluate() const {
  auto cost = static_cast<double>(count_);
  if (spec_.kind == CustomCall) return std::numeric_limits<double>::infinity();
  if (spec_.kind == DotGeneral) cost *= static_cast<double>(ExpandedDot(spec_, operands_).terms());
  for (const ir::Type& type : spec_.kind == Einsum ? operands_ : ir::Types())
    cost *= static_cast<double>(type.element_count());
  return cost;
}

Fact PlainRule::of_tangents(Facts& operands, IndexSets& pool) {
  const ir::OpKind kind = spec_.kind;
  if (kind == Reshape) return std::move(operands[0]);
  if (ir::is_elementwise(kind)) return elementwise(operands, pool);
  if (only_moves(kind)) return fact_of(moved(operands));
  if (kind == Gather) return fact_of(gathered(operands, pool));
  if (ir::is_scatter(kind)) return scattered(operands, pool);
  if (ir::is_cumulative(kind)) return fact_of(accumulated(*operands[0].sets, pool));
  if (kind == DotGeneral) return fact_of(contracted(operands, pool));
  if (!ir::is_reduction(kind)) return mixed(operands, {}, pool)[0];
  work_ += operands_[0].element_count();
  return fact_of(reduced(*operands[0].sets, operands_[0].sizes(),
                         ir::other_axes(operands_[0].rank(), spec_.get(ir::attr::axes)), pool));
}

Fact PlainRule::elementwise(const Facts& operands, IndexSets& pool) const {
  const auto is_left_out = [&](size_t operand, int64_t position) {
    if (spec_.kind == Mul) return is_zero_at(operands[1 - operand], position);
    return spec_.kind == Select && operands[0].elements &&
           is_zero_at(operands[0], position) == (operand == 1);
  };
  Sets sets(count_, IndexSets::kEmpty);
  for (size_t i = 0; i < operands.size(); ++i) {
    for (int64_t e = 0; e < count_ && is_tangent(operands[i]); ++e) {
      if (!is_left_out(i, e)) sets[e] = pool.united(sets[e], (*operands[i].sets)[e]);
    }
  }
  return fact_of(std::move(sets));
}

Sets PlainRule::moved(const Facts& operands) {
  if (!sources_) sources_ = sources_of(spec_, operands_);
  if (operands.size() == 1) return picked(*operands[0].sets, *sources_);
  Sets all;
  for (size_t i = 0; i < operands.size(); ++i) {
    const size_t count = all.size() + operands_[i].element_count();
    if (is_tangent(operands[i])) all = ir::concat(std::move(all), *operands[i].sets);
    all.resize(count, IndexSets::kEmpty);
  }
  return picked(all, *sources_);
}

Sets PlainRule::gathered(const Facts& operands, IndexSets& pool) {
  const Pairing pairing(ir::Indexing::of(spec_), operands_[0].sizes(), results_[0].sizes(),
                        indices_among(operands, 1));
  const Sets& whole = *operands[0].sets;
  if (pairing.open_axes.empty()) return picked(whole, pairing.places);
  work_ += std::ssize(whole);
  return picked(any_of(whole, pairing.folded(), std::ssize(whole), pool), pairing.places);
}

Fact PlainRule::scattered(Facts& operands, IndexSets& pool) {
  const Pairing pairing(ir::Indexing::of(spec_), operands_[0].sizes(), operands_[1].sizes(),
                        indices_among(operands, 2));
  const Sets updates =
      is_tangent(operands[1]) ? *operands[1].sets : Sets(pairing.places.size(), IndexSets::kEmpty);
  Fact result{.sets = std::move(operands[0].sets)};
  work_ += std::ssize(updates);
  if (result.sets.use_count() != 1) {
    result = fact_of(result.sets ? *result.sets : Sets(count_, IndexSets::kEmpty));
    work_ += count_;
  }
  Sets& whole = *result.sets;
  if (!pairing.open_axes.empty()) {
    work_ += count_;
    const Sets any = any_of(updates, pairing.places, count_, pool);
    unite_into(whole, picked(any, pairing.folded()), ir::all_axes(count_), pool);
  } else if (spec_.kind == ScatterSet) {
    for (size_t i = 0; i < updates.size(); ++i) {
      if (pairing.places[i] != kNowhere) whole[pairing.places[i]] = updates[i];
    }
  } else {
    unite_into(whole, updates, pairing.places, pool);
  }
  return result;
}

Sets PlainRule::accumulated(Sets sets, IndexSets& pool) const {
  const Ints sizes = results_[0].sizes();
  const int64_t axis = spec_.get(ir::attr::axis);
  const int64_t stride = row_major_strides(sizes)[axis];
  for (int64_t e = 0; e < count_; ++e) {
    if (e / stride % sizes[axis] > 0) sets[e] = pool.united(sets[e - stride], sets[e]);
  }
  return sets;
}

Sets PlainRule::contracted(const Facts& operands, IndexSets& pool) {
  const ExpandedDot dot(spec_, operands_);
  Sets totals(count_, IndexSets::kEmpty);
  for (const int i : {0, 1}) {
    if (!is_tangent(operands[i])) continue;
    const Sets& own = *operands[i].sets;
    const Fact& other = operands[1 - i];
    // A constant matrix may be sparse.
    if (other.elements && count_ * dot.terms() <= kMostElements) {
      const Ints sources = broadcast_sources(dot.sizes, dot.axes[i]);
      const Ints coefficients = broadcast_sources(dot.sizes, dot.axes[1 - i]);
      work_ += std::ssize(sources);
      for (int64_t e = 0, terms = dot.terms(); e < std::ssize(sources); ++e) {
        if (!is_zero_at(other, coefficients[e]))
          totals[e / terms] = pool.united(totals[e / terms], own[sources[e]]);
      }
      continue;
    }
    work_ += std::ssize(own);
    const Ints kept = ir::positions_where(
        dot.axes[i], [&](int64_t axis) { return !ir::contains(dot.summed, axis); });
    const Sets sums = reduced(own, operands_[i].sizes(), kept, pool);
    unite_into(totals,
               picked(sums, broadcast_sources(results_[0].sizes(), ir::pick(dot.axes[i], kept))),
               ir::all_axes(count_), pool);
  }
  return totals;
}

// Every element of a result may depend on all of the operands in its place of the batch.
Facts PlainRule::mixed(const Facts& operands, const Ints& batch_axes, IndexSets& pool) const {
  Sets totals;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!is_tangent(operands[i])) continue;
    const Ints sizes = operands_[i].sizes();
    totals.resize(product(ir::pick(sizes, batch_axes)), IndexSets::kEmpty);
    unite_into(totals, *operands[i].sets, broadcast_sources(sizes, batch_axes), pool);
  }
  return ir::map(results_, [&](const ir::Type& type) {
    return is_inexact(type.dtype)
               ? fact_of(picked(totals, broadcast_sources(type.sizes(), batch_axes)))
               : Fact();
  });
}

}  // namespace tangram::sparse
