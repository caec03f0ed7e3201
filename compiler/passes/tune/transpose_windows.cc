// The cotangent of a convolution's input is a matmul that gives a term for each tap and place, and
// a scatter that adds those up where windows overlap: out[place + tap] += kernel[tap] ·
// data[place]. With a stride of 1 that is a convolution too, which writes each element once.

#include <algorithm>
#include <optional>

#include "compiler/composites/indexing.h"
#include "compiler/composites/origins.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"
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

// The part of the scatter's result that has `shape` and begins at `start`, or null.
Value convolved(const Overlap& overlap, const Ints& start, const ir::Shape& shape,
                const TargetInfo& target) {
  const Value data = overlap.data.value;
  Ints low(data.rank(), 0);
  Ints high = low;
  ir::Shape windows = data.shape();
  ir::Indexing indexing{.walks = ir::walks_in_step(data.rank())};
  Ints taps;
  for (const auto& [i, own, tap, dilation] : overlap.axes) {
    if (!tap && shape[i] != (own.data < 0 ? overlap.kernel.value.shape()[own.kernel]
                                          : data.shape()[own.data]))
      return {};
    if (!tap) continue;
    const int64_t count = overlap.kernel.value.shape()[*tap].size();
    low[own.data] = dilation * (count - 1) - start[i];
    high[own.data] = start[i] + shape[i].size() - data.shape()[own.data].size();
    windows[own.data] = shape[i];
    indexing.walks.push_back({own.data, std::ssize(windows), dilation});
    windows.emplace_back(count);
    taps.push_back(*tap);
  }
  // Past the data's edges, windows multiply zeros.
  const int64_t elements = ir::Type{data.dtype(), first_of(windows, data.rank())}.element_count();
  if (elements - elements / 5 > data.type().element_count()) return {};

  const Value padded = pad(data, ir::full({data.dtype(), {}}, 0), low, high, Ints(data.rank(), 0));
  const ir::DotAxes axes{
      overlap.data.batch, overlap.kernel.batch,
      concat(overlap.data.contracting, ir::axes_between(data.rank(), std::ssize(windows))),
      concat(overlap.kernel.contracting, taps)};
  const auto [left, right] = matmul_operands(gather(padded, {}, indexing, windows),
                                             reverse(overlap.kernel.value, taps), axes);
  if (is_worth_blocking(overlap.data, overlap.kernel, target) &&
      !is_worth_blocking(left, right, target))
    return {};
  const Ints of_data = concat(left.batch, left.free);
  const Ints of_kernel = right.free;
  const Ints order = ir::map(overlap.axes, [&](const TargetAxis& axis) {
    return axis.own.data >= 0
               ? ir::positions_in(of_data, {axis.own.data})[0]
               : std::ssize(of_data) + ir::positions_in(of_kernel, {axis.own.kernel})[0];
  });
  const Value product = dot_general(left.value, right.value, axes);
  return reshape(transpose(product, concat(ir::other_axes(product.rank(), order), order)), shape);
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
  return rewrite(function, [&](Op op, const Values& operands) -> Value {
    const bool crops = op.kind() == Slice && cropped.contains(op.input());
    if (is_empty(op.result().shape()) || cropped.contains(op.result()) ||
        !adds_up_windows(crops ? op.input().producer() : op, target))
      return {};
    const Value scattered = crops ? operands[0] : ir::Builder::current().clone(op, operands)[0];
    const std::optional<Overlap> overlap = Overlap::of(scattered.producer());
    if (!overlap) return {};
    return convolved(*overlap, crops ? op.get(ir::attr::start) : Ints(scattered.rank(), 0),
                     op.result().shape(), target);
  });
}

}  // namespace tangram::passes
