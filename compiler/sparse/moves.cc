#include "compiler/sparse/moves.h"

#include <algorithm>
#include <numeric>

#include "compiler/reference/evaluator.h"

namespace tangram::sparse {
namespace {

// Σ strides[axis] · index[axis], for each index of `sizes` in row-major order.
Ints strided_positions(const Ints& sizes, const Ints& strides) {
  Ints positions = {0};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Ints longer;
    longer.reserve(positions.size() * sizes[axis]);
    for (int64_t outer : positions) {
      for (int64_t i = 0; i < sizes[axis]; ++i) longer.push_back(outer + i * strides[axis]);
    }
    positions = std::move(longer);
  }
  return positions;
}

}  // namespace

bool only_moves(ir::OpKind kind) {
  using enum ir::OpKind;
  return kind == Transpose || kind == Reshape || kind == BroadcastInDim || kind == Reverse ||
         kind == Slice || kind == Pad || kind == Concatenate;
}

Ints sources_of(ir::OpSpec spec, const ir::Types& operands) {
  std::vector<Array> numbers;
  int64_t count = 0;
  for (const ir::Type& type : operands) {
    const Array& own = numbers.emplace_back(Array::uninitialized(DType::i64, type.sizes()));
    auto* const first = reinterpret_cast<int64_t*>(own.data());
    std::iota(first, first + own.size(), count);
    count += own.size();
  }
  spec.result.dtype = DType::i64;
  const Array moved = reference::evaluate(spec, numbers);
  const auto* const first = reinterpret_cast<const int64_t*>(moved.data());
  return {first, first + moved.size()};
}

Ints broadcast_sources(const Ints& sizes, const Ints& axes) {
  const Ints own = row_major_strides(ir::pick(sizes, axes));
  Ints strides(sizes.size(), 0);
  for (size_t i = 0; i < axes.size(); ++i) strides[axes[i]] = own[i];
  return strided_positions(sizes, strides);
}

Pairing::Pairing(const ir::Indexing& indexing, const Ints& whole, const Ints& part,
                 const std::vector<std::optional<Array>>& indices)
    : sizes(whole) {
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!indices[i]) open_axes.push_back(indexing.indexed[i]);
  }
  const Ints strides = row_major_strides(whole);
  Ints steps(part.size(), 0);
  for (const auto& [axis, follows, step] : indexing.walks) {
    if (!ir::contains(open_axes, axis)) steps[follows] += step * strides[axis];
  }
  places = strided_positions(part, steps);
  if (product(whole) == 0) {
    std::ranges::fill(places, kNowhere);
    return;
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    const std::optional<Array>& starts = indices[i];
    if (!starts) continue;
    const int64_t axis = indexing.indexed[i];
    const int64_t last_start = whole[axis] - 1 - indexing.reach(axis, part);
    for (int64_t e = 0; e < std::ssize(places); ++e) {
      const int64_t start = std::clamp<int64_t>(starts->integer(e), 0, last_start);
      const bool is_dropped =
          places[e] == kNowhere || (!indexing.clamps && start != starts->integer(e));
      places[e] = is_dropped ? kNowhere : places[e] + start * strides[axis];
    }
  }
}

Ints Pairing::folded() const {
  Ints strides = row_major_strides(sizes);
  for (int64_t axis : open_axes) strides[axis] = 0;
  return strided_positions(sizes, strides);
}

ExpandedDot::ExpandedDot(const ir::OpSpec& spec, const ir::Types& operands)
    : sizes(spec.result.sizes()) {
  const auto dot = ir::DotAxes::of(spec);
  const Ints left = dot.lhs_free(operands[0].rank());
  const Ints right = dot.rhs_free(operands[1].rank());
  const int64_t rank = std::ssize(sizes);
  const Ints batch = ir::all_axes(std::ssize(dot.lhs_batch));
  const int64_t first_right = rank - std::ssize(right);
  sizes = ir::concat(sizes, ir::pick(operands[0].sizes(), dot.lhs_contracting));
  summed = ir::axes_between(rank, std::ssize(sizes));
  const auto placed = [&](const Ints& own, const Ints& free) {
    return ir::pick(ir::concat(batch, free, summed), ir::inverse_permutation(own));
  };
  axes = {placed(ir::concat(dot.lhs_batch, left, dot.lhs_contracting),
                 ir::axes_between(std::ssize(batch), first_right)),
          placed(ir::concat(dot.rhs_batch, right, dot.rhs_contracting),
                 ir::axes_between(first_right, rank))};
}

}  // namespace tangram::sparse
