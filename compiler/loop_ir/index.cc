#include "compiler/loop_ir/index.h"

#include <algorithm>

namespace tangram::loop_ir {
namespace {

using enum ir::OpKind;

// A run of axes before a reshape, and the run with as many elements after it.
struct Regrouping {
  Ints before;
  Ints after;
};

std::vector<Regrouping> regroupings(ir::Op reshape) {
  const Ints before = reshape.input().type().sizes();
  const Ints after = reshape.result().type().sizes();
  std::vector<Regrouping> groups;
  int64_t next_after = 0;
  int64_t count_before = 1;
  int64_t count_after = 1;
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] == 1) continue;
    if (count_before == count_after) groups.emplace_back();
    groups.back().before.push_back(axis);
    count_before *= before[axis];
    while (count_after < count_before) {
      groups.back().after.push_back(next_after);
      count_after *= after[next_after++];
    }
  }
  return groups;
}

// A step past the end of its axis is never taken, and at its full length could overflow an index.
int64_t tamed(int64_t step, int64_t extent) { return std::min(step, extent); }

}  // namespace

Index Index::counter(int64_t loop, int64_t loops) {
  Index index = constant(0, loops);
  index.steps[loop] = 1;
  return index;
}

Index Index::scaled(int64_t factor) const {
  Index index = {offset * factor, steps};
  for (int64_t& step : index.steps) step *= factor;
  return index;
}

Index Index::operator+(const Index& other) const {
  Index index = shifted(other.offset);
  for (size_t loop = 0; loop < steps.size(); ++loop) index.steps[loop] += other.steps[loop];
  return index;
}

std::pair<int64_t, int64_t> Index::range(const Ints& begin, const Ints& end) const {
  // Under a pad, an index may run far outside its tensor.
  using Wide = __int128;
  constexpr Wide kFar = int64_t{1} << 62;
  Wide least = offset;
  Wide greatest = offset;
  for (size_t loop = 0; loop < steps.size(); ++loop) {
    const Wide first = Wide{steps[loop]} * begin[loop];
    const Wide last = Wide{steps[loop]} * (end[loop] - 1);
    least += std::min(first, last);
    greatest += std::max(first, last);
  }
  return {static_cast<int64_t>(std::clamp(least, -kFar, kFar)),
          static_cast<int64_t>(std::clamp(greatest, -kFar, kFar))};
}

Index flatten(const Indices& indices, const Ints& strides, int64_t loops) {
  Index flat = Index::constant(0, loops);
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    flat = flat + indices[axis].scaled(strides[axis]);
  }
  return flat;
}

bool is_view(ir::Op op) {
  const ir::OpKind kind = op.kind();
  return kind == Transpose || kind == Reshape || kind == BroadcastInDim || kind == Slice ||
         kind == Reverse || (kind == Gather && op.operands().size() == 1);
}

bool joins_axes(ir::Op op) {
  return op.kind() == Reshape &&
         std::ranges::any_of(regroupings(op), [](auto& group) { return group.before.size() > 1; });
}

Indices operand_indices(ir::Op view, const Indices& indices, int64_t loops) {
  const ir::OpSpec spec = view.spec();
  const Ints shape = view.input().type().sizes();
  Indices found(shape.size(), Index::constant(0, loops));
  if (spec.kind == Reshape) {
    for (const Regrouping& group : regroupings(view)) {
      const Ints strides = row_major_strides(ir::pick(spec.result.sizes(), group.after));
      found[group.before.back()] = flatten(ir::pick(indices, group.after), strides, loops);
    }
    return found;
  }
  if (spec.kind == Gather || ir::is_scatter(spec.kind)) {
    for (const auto& [axis, follows, step] : ir::Indexing::of(spec).walks) {
      found[axis] = found[axis] + indices[follows].scaled(tamed(step, shape[axis]));
    }
    return found;
  }
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (spec.kind == Transpose) {
      found[spec.get(ir::attr::permutation)[axis]] = indices[axis];
    } else if (spec.kind == Reverse) {
      const bool is_reversed = ir::contains(spec.get(ir::attr::axes), axis);
      found[axis] = is_reversed ? indices[axis].scaled(-1).shifted(shape[axis] - 1) : indices[axis];
    } else if (spec.kind == Slice) {
      const int64_t stride = tamed(spec.get(ir::attr::stride)[axis], shape[axis]);
      found[axis] = indices[axis].scaled(stride).shifted(spec.get(ir::attr::start)[axis]);
    } else if (shape[axis] != 1) {
      found[axis] = indices[spec.get(ir::attr::axes)[axis]];
    }
  }
  return found;
}

}  // namespace tangram::loop_ir
