// The cotangent of a convolution's input is a matmul that gives a term for each tap and place, and
// a scatter that adds those up where windows overlap: out[place + tap] += kernel[tap] ·
// data[place]. With a stride of 1 that is a convolution too, which writes each element once.

#include <algorithm>
#include <optional>

#include "compiler/composites/indexing.h"
#include "compiler/composites/origins.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"
#include "compiler/support/status.h"
#include "compiler/target/cost_model.h"

namespace tangram::passes {
namespace {

using ir::concat;
using ir::Op;
using ir::pick;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// An axis of the matmul's result, as that of each operand that has it, or -1.
struct Source {
  int64_t kernel;
  int64_t data;
};

// A long axis of the scatter's target. Only one along which windows overlap has a tap.
struct TargetAxis {
  int64_t number;
  Source own;
  std::optional<int64_t> tap = std::nullopt;  // Of the kernel.
  int64_t dilation = 1;
};

struct Overlap {
  static std::optional<Overlap> of(Op scatter);

  MatmulOperand kernel;
  MatmulOperand data;
  std::vector<TargetAxis> axes = {};
};

// In the order of the tensor that it may be a transpose of, which is how that lies in memory.
MatmulOperand untransposed(const MatmulOperand& operand) {
  if (!operand.value.is(Transpose)) return operand;
  const Ints order = operand.value.producer().get(ir::attr::permutation);
  return untransposed({operand.value.producer().input(), pick(order, operand.batch),
                       pick(order, operand.free), pick(order, operand.contracting)});
}

// For each axis of the matmul's result.
std::vector<Source> sources_of(const Overlap& overlap, bool is_kernel_first) {
  std::vector<Source> batch;
  batch.reserve(overlap.kernel.batch.size());
  for (size_t i = 0; i < overlap.kernel.batch.size(); ++i)
    batch.push_back({overlap.kernel.batch[i], overlap.data.batch[i]});
  const auto kernel = ir::map(overlap.kernel.free, [](int64_t axis) { return Source{axis, -1}; });
  const auto data = ir::map(overlap.data.free, [](int64_t axis) { return Source{-1, axis}; });
  return is_kernel_first ? concat(batch, kernel, data) : concat(batch, data, kernel);
}

std::optional<Overlap> Overlap::of(Op scatter) {
  if (scatter.kind() != ScatterAdd || scatter.operands().size() != 2 ||
      !is_splat(scatter.input(), 0))
    return std::nullopt;
  const ir::Origin updates = ir::Origin::of(scatter.operand(1));
  const Value product = updates.value;
  if (!product.is(DotGeneral) || updates.is_conjugated) return std::nullopt;
  const Op dot = product.producer();
  const auto operands = matmul_operands(dot.lhs(), dot.rhs(), ir::DotAxes::of(dot.spec()));
  const MatmulOperand lhs = untransposed(operands.first);
  const MatmulOperand rhs = untransposed(operands.second);
  // From here on they follow the matmul's long axes.
  std::vector<ir::Indexing::Walk> walks = ir::Indexing::of(scatter.spec()).walks;
  for (ir::Indexing::Walk& walk : walks) walk.follows = updates.axes[walk.follows];
  std::erase_if(walks, [](const ir::Indexing::Walk& walk) { return walk.follows < 0; });
  if (!std::ranges::is_permutation(ir::map(walks, &ir::Indexing::Walk::follows),
                                   ir::long_axes(product)))
    return std::nullopt;
  const auto has_two = [&](const ir::Indexing::Walk& walk) {
    return std::ranges::count(walks, walk.axis, &ir::Indexing::Walk::axis) == 2;
  };
  // Of two walks along one axis, the shorter is the taps'.
  const auto extent = [&](const ir::Indexing::Walk& walk) {
    return has_two(walk) ? product.shape()[walk.follows].size() : INT64_MAX;
  };
  const auto tap = std::ranges::min_element(walks, {}, extent);
  if (tap == walks.end() || !has_two(*tap)) return std::nullopt;
  const bool is_kernel_first = sources_of({lhs, rhs}, true)[tap->follows].data < 0;
  Overlap overlap{is_kernel_first ? lhs : rhs, is_kernel_first ? rhs : lhs};
  const std::vector<Source> sources = sources_of(overlap, is_kernel_first);

  for (int64_t axis : ir::long_axes(scatter.input())) {
    std::vector<ir::Indexing::Walk> own = walks;
    std::erase_if(own, [&](const ir::Indexing::Walk& walk) { return walk.axis != axis; });
    std::ranges::sort(own, {}, [&](const auto& walk) { return sources[walk.follows].kernel; });
    if (own.empty() || own.size() > 2 || own[0].step != 1) return std::nullopt;
    TargetAxis& target = overlap.axes.emplace_back(axis, sources[own[0].follows]);
    if (own.size() == 1 && product.shape()[own[0].follows] == scatter.input().shape()[axis])
      continue;
    if (own.size() == 1 || target.own.kernel >= 0 || sources[own[1].follows].data >= 0)
      return std::nullopt;
    target.tap = sources[own[1].follows].kernel;
    target.dilation = own[1].step;
  }
  return overlap;
}

// A broadcast that stays a view: tune_ops would pack the operand of a broadcast_in_dim, and a copy
// of all the windows would take workspace even from calls that never make it.
Value spread(Value x, const ir::Shape& shape, const Ints& axes) {
  ir::Indexing indexing{.walks = ir::walks_in_step(x.rank())};
  for (ir::Indexing::Walk& walk : indexing.walks) walk.follows = axes[walk.axis];
  return gather(x, {}, indexing, shape);
}

// A part of the scatter's result, as sums over windows of the data.
class Convolution {
 public:
  // For the part that has `shape` and begins at `start`.
  static std::optional<Convolution> of(const Overlap& overlap, const Ints& start,
                                       const ir::Shape& shape) {
    Convolution sums(overlap, shape);
    const Value data = overlap.data.value;
    for (const auto& [i, own, tap, dilation] : overlap.axes) {
      if (!tap && shape[i] != (own.data < 0 ? overlap.kernel.value.shape()[own.kernel]
                                            : data.shape()[own.data]))
        return std::nullopt;
      if (!tap) continue;
      const int64_t count = overlap.kernel.value.shape()[*tap].size();
      sums.low_[own.data] = dilation * (count - 1) - start[i];
      sums.high_[own.data] = start[i] + shape[i].size() - data.shape()[own.data].size();
      sums.windows_[own.data] = shape[i];
      sums.tap_walks_.push_back({own.data, std::ssize(sums.windows_), dilation});
      sums.windows_.emplace_back(count);
      sums.taps_.push_back(*tap);
    }
    // Past the data's edges, windows multiply zeros.
    const int64_t elements =
        ir::Type{data.dtype(), first_of(sums.windows_, data.rank())}.element_count();
    if (elements - elements / 5 > data.type().element_count()) return std::nullopt;
    return sums;
  }

  std::pair<MatmulOperand, MatmulOperand> operands() const {
    const Value data = overlap_.data.value;
    const Value padded =
        pad(data, ir::full({data.dtype(), {}}, 0), low_, high_, Ints(data.rank(), 0));
    const ir::Indexing indexing{.walks = concat(ir::walks_in_step(data.rank()), tap_walks_)};
    return matmul_operands(gather(padded, {}, indexing, windows_),
                           reverse(overlap_.kernel.value, taps_), dot_axes());
  }

  // Right only for a finite kernel, since that meets the padding's zeros.
  Value by_matmul() const {
    const auto [left, right] = operands();
    const Value product = dot_general(left.value, right.value, dot_axes());
    return reshape(transpose(product, order_of_target(left, right)), shape_);
  }

  // Right for any kernel, since terms on the padding are masked. The terms have the target's axes
  // and then the contraction's, so that one nest writes the result.
  Value term_by_term(const TargetInfo& target) const {
    const auto [left, right] = operands();
    const Ints kept = ir::inverse_permutation(order_of_target(left, right));
    const Ints summed =
        ir::axes_between(std::ssize(kept), std::ssize(kept) + std::ssize(left.contracting));
    const auto places_of = [&](const MatmulOperand& x, const Ints& free) {
      return pick(concat(ir::first_of(kept, x.batch.size()), free, summed),
                  ir::inverse_permutation(concat(x.batch, x.free, x.contracting)));
    };
    const Ints free = ir::all_after(kept, left.batch.size());
    const Ints of_data = places_of(left, ir::first_of(free, left.free.size()));
    const Ints of_kernel = places_of(right, ir::all_after(free, left.free.size()));
    const ir::Shape shape =
        pick(concat(windows_, pick(right.value.shape(), right.free)),
             ir::inverse_permutation(concat(of_data, pick(of_kernel, right.free))));

    // Masking a partial sum is cheaper than masking its weights, if it stays in a register.
    const bool masks_sums = is_unrolled(target);
    Value weights = spread(right.value, shape, of_kernel);
    for (const ir::Indexing::Walk& tap : ir::first_of(tap_walks_, tap_walks_.size() - masks_sums))
      weights = masked(weights, tap, of_data);
    Value terms = spread(left.value, shape, of_data) * weights;
    if (masks_sums) {
      Ints others = summed;
      std::erase(others, of_data[tap_walks_.back().follows]);
      ir::Shape partial = shape;
      for (int64_t axis : others) partial[axis] = 1;
      terms = masked(reshape(sum(terms, others), partial), tap_walks_.back(), of_data);
    }
    return reshape(sum(terms, summed), shape_);
  }

  // Whether each sum is so short that it becomes part of an expression.
  bool is_unrolled(const TargetInfo& target) const {
    const Ints extents = pick(overlap_.kernel.value.type().sizes(), dot_axes().rhs_contracting);
    return first_unrolled_axis(extents, target) == 0;
  }

 private:
  Convolution(const Overlap& overlap, ir::Shape shape)
      : overlap_(overlap),
        shape_(std::move(shape)),
        low_(overlap.data.value.rank(), 0),
        high_(low_),
        windows_(overlap.data.value.shape()) {}

  ir::DotAxes dot_axes() const {
    return {overlap_.data.batch, overlap_.kernel.batch,
            concat(ir::map(tap_walks_, &ir::Indexing::Walk::follows), overlap_.data.contracting),
            concat(taps_, overlap_.kernel.contracting)};
  }

  // Zero where `tap` reaches the padding. The windows' axes are at `places` among those of `x`.
  Value masked(Value x, const ir::Indexing::Walk& tap, const Ints& places) const {
    const ir::Type type = x.type().with(DType::i32);
    const Value position = iota(type, places[tap.axis]) +
                           iota(type, places[tap.follows]) * static_cast<double>(tap.step);
    const auto first = static_cast<double>(low_[tap.axis]);
    const auto count = static_cast<double>(overlap_.data.value.shape()[tap.axis].size());
    return select(greater(position, first - 1) & less(position, first + count), x, 0);
  }

  // The permutation that takes the matmul's result to the target.
  Ints order_of_target(const MatmulOperand& left, const MatmulOperand& right) const {
    const Ints of_data = concat(left.batch, left.free);
    const Ints order = ir::map(overlap_.axes, [&](const TargetAxis& axis) {
      return axis.own.data >= 0
                 ? ir::positions_in(of_data, {axis.own.data})[0]
                 : std::ssize(of_data) + ir::positions_in(right.free, {axis.own.kernel})[0];
    });
    return concat(ir::other_axes(std::ssize(of_data) + std::ssize(right.free), order), order);
  }

  Overlap overlap_;
  ir::Shape shape_;
  Ints low_;  // The data's padding.
  Ints high_;
  ir::Shape windows_;                          // The data's axes, and then the taps.
  std::vector<ir::Indexing::Walk> tap_walks_;  // From the latter to the former.
  Ints taps_;                                  // Of the kernel.
};

// The part of the scatter's result that has `shape` and begins at `start`, or null.
absl::StatusOr<Value> convolved(const Overlap& overlap, const Ints& start, const ir::Shape& shape,
                                const TargetInfo& target) {
  const std::optional<Convolution> sums = Convolution::of(overlap, start, shape);
  if (!sums) return Value();
  const auto [left, right] = sums->operands();
  if (!is_worth_blocking(left, right, target)) {
    if (is_worth_blocking(overlap.data, overlap.kernel, target)) return Value();
    // A branch would keep it from fusing with its neighbours, which costs more than the masks.
    if (sums->is_unrolled(target)) return sums->term_by_term(target);
  }
  const Value weights =
      reshape(overlap.kernel.value, {overlap.kernel.value.type().element_count()});
  const Value index = reduce(ReduceMax, convert(logical_not(is_finite(weights)), DType::i32), {0});
  TG_ASSIGN_OR_RETURN(const Values result, switch_on(index, 2, [&](int64_t is_rare) {
                        return Values{is_rare ? sums->term_by_term(target) : sums->by_matmul()};
                      }));
  return result[0];
}

bool adds_up_windows(Op op, const TargetInfo& target) {
  return op.kind() == ScatterAdd && op.operand(1).has_one_use() &&
         op.operand(1).type().element_count() >= target.layouts.many_updates;
}

}  // namespace

absl::StatusOr<ir::Graph> transpose_windows(ir::Function function, const TargetInfo& target) {
  // Those that lose their padding next, which then need not be computed.
  ir::ValueSet cropped;
  for (Op op : function.nested_ops()) {
    if (op.kind() == Slice && op.input().is(ScatterAdd) && op.input().has_one_use() &&
        op.get(ir::attr::stride) == Ints(op.input().rank(), 1))
      cropped.insert(op.input());
  }
  return rewrite(function, [&](Op op, const Values& operands) -> absl::StatusOr<Value> {
    const bool crops = op.kind() == Slice && cropped.contains(op.input());
    if (is_empty(op.result().shape()) || cropped.contains(op.result()) ||
        !adds_up_windows(crops ? op.input().producer() : op, target))
      return Value();
    const Value scattered = crops ? operands[0] : ir::Builder::current().clone(op, operands)[0];
    const std::optional<Overlap> overlap = Overlap::of(scattered.producer());
    if (!overlap) return Value();
    return convolved(*overlap, crops ? op.get(ir::attr::start) : Ints(scattered.rank(), 0),
                     op.result().shape(), target);
  });
}

}  // namespace tangram::passes
