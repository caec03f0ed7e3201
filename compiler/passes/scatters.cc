#include "compiler/passes/scatters.h"

#include <algorithm>

#include "compiler/ir/indexing.h"
#include "compiler/ir/vocabulary.h"

namespace tangram::passes {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

constexpr int64_t kManyUpdates = 8192;
constexpr int64_t kSmallTarget = 1 << 20;

Value as_select(const ir::Indexing& indexing, Value x, Value updates, Value index) {
  const int64_t axis = indexing.indexed[0];
  const Ints others = ir::other_axes(x.rank(), Ints{axis});
  const auto is_in_step = [&](const ir::Indexing::Walk& walk) {
    return walk.step == 1 && walk.axis == others[walk.follows];
  };
  if (updates.shape() != pick(x.shape(), others) || indexing.walks.size() != others.size() ||
      !std::ranges::all_of(indexing.walks, is_in_step) || x.shape()[axis].size() > INT32_MAX)
    return {};
  if (indexing.clamps)
    index = minimum(maximum(index, 0), static_cast<double>(x.shape()[axis].size() - 1));
  const Value is_chosen =
      equal(iota(x.type().with(index.dtype()), axis), unreduce(index, x.shape(), {axis}));
  return select(is_chosen, x + unreduce(updates, x.shape(), {axis}), x);
}

}  // namespace

bool is_long_scatter(const ir::OpSpec& spec, const Values& operands) {
  if (spec.kind != ScatterAdd || !is_float(operands[0].dtype()) ||
      operands[0].type().element_count() > kSmallTarget)
    return false;
  const auto indexing = ir::Indexing::of(spec);
  const auto first = std::ranges::find(indexing.indexed, 0);
  return first != indexing.indexed.end() &&
         !splat_of(operands[2 + (first - indexing.indexed.begin())]) &&
         operands[1].type().element_count() >=
             std::max(kManyUpdates, 2 * operands[0].type().element_count());
}

Value arrange_scatter_add(const ir::OpSpec& spec, const Values& operands) {
  const Value x = operands[0];
  const auto indexing = ir::Indexing::of(spec);
  if (is_long_scatter(spec, operands) && !is_splat(x, 0))
    return x + scatter(ScatterAdd, zeros_like(x), operands[1], all_after(operands, 2), indexing);
  const bool is_computed = splat_of(x) || (x.producer() && ir::is_elementwise(x.producer().kind()));
  if (!is_computed || x.rank() < 2 || indexing.indexed.size() != 1 || indexing.indexed[0] == 0)
    return {};
  return as_select(indexing, x, operands[1], operands[2]);
}

}  // namespace tangram::passes
