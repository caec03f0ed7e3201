// A convolution is a matmul of a gather of windows, and so is its kernel's cotangent. Its input's
// is a scatter of a matmul. All three sum input[image, group, channel, place · stride + tap ·
// dilation] · kernel[group, output, channel, tap] · output[image, group, output, place] over what
// their result lacks. This finds those roles from the axes, whatever has made the ops.

#include <algorithm>
#include <array>
#include <optional>

#include "compiler/composites/origins.h"
#include "compiler/composites/windows.h"
#include "compiler/ir/callee.h"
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
using Walk = ir::Indexing::Walk;
using enum ir::OpKind;

constexpr int64_t kMostWindowAxes = 3;

// A tensor's long axes, by the one of cuDNN's that they make up.
struct Layout {
  Ints first;   // The images, or the groups and the outputs.
  Ints second;  // The groups and the channels or outputs, or the channels alone.
  Ints spatial = {};

  Ints order() const { return concat(first, second, spatial); }

  // cuDNN has no convolution along one axis.
  ir::Shape packed_shape(const Ints& sizes) const {
    return ir::shape_of(concat(Ints{product(pick(sizes, first)), product(pick(sizes, second))},
                               Ints(spatial.size() == 1, 1), pick(sizes, spatial)));
  }
  Value packed(Value x) const {
    const Ints all = concat(order(), ir::other_axes(x.rank(), order()));
    return reshape(transpose(x, all), packed_shape(x.type().sizes()));
  }
  Value unpacked(Value x, const Ints& sizes) const {
    const Ints all = concat(order(), ir::other_axes(std::ssize(sizes), order()));
    return transpose(reshape(x, ir::shape_of(pick(sizes, all))), ir::inverse_permutation(all));
  }
};

// An axis of the input along which windows slide.
struct Slide {
  int64_t span() const { return (taps - 1) * dilation + 1; }
  int64_t reach() const { return (places - 1) * stride + span(); }
  // Whether cuDNN, which pads both ends alike, finds the same windows in `size` elements.
  bool fits(int64_t size, int64_t low) const {
    return size > 0 && low >= 0 && low < span() && size + 2 * low >= reach() &&
           size + 2 * low < reach() + stride;
  }

  int64_t places;
  int64_t stride;
  int64_t taps;
  int64_t dilation;
  int64_t padding = 0;
};

// Null if cuDNN cannot take it, or if it does better fused with its neighbours: if it is small, or
// a stencil on one channel.
absl::StatusOr<Value> call_cudnn(const char* result, Value a, Value b, const ir::Shape& shape,
                                 std::vector<Slide> slides, double multiplies, int64_t filters,
                                 const TargetInfo& target) {
  const ir::Type type{a.dtype(), shape};
  if (multiplies < target.gpu_schedule.fewest_dnn_multiplies || filters == 1 ||
      std::max({a.type().element_count(), b.type().element_count(), type.element_count()}) >
          INT32_MAX)
    return Value();
  if (slides.size() == 1) slides.insert(slides.begin(), {1, 1, 1, 1});
  namespace attr = ir::window_attr;
  const ir::OpSpec spec = ir::call_spec(ir::kCudnnConvolution,
                                        {{attr::result, result},
                                         {attr::padding, ir::map(slides, &Slide::padding)},
                                         {attr::stride, ir::map(slides, &Slide::stride)},
                                         {attr::dilation, ir::map(slides, &Slide::dilation)}},
                                        {type});
  TG_ASSIGN_OR_RETURN(const Values made, ir::Builder::current().create_call(spec, {a, b}));
  return made[0];
}

int64_t count_along(Value x, const Ints& axes) { return product(pick(x.type().sizes(), axes)); }

// A matmul, with only the long axes of its operands.
struct Product {
  explicit Product(const ir::OpSpec& dot, Value lhs, Value rhs) {
    std::tie(sides[0], sides[1]) = matmul_operands(lhs, rhs, ir::DotAxes::of(dot));
    int64_t next = std::ssize(sides[0].batch);
    for (size_t i = 0; i < sides.size(); ++i) {
      MatmulOperand& side = sides[i];
      in_result[i].resize(side.value.rank(), -1);
      for (int64_t j = 0; j < std::ssize(side.batch); ++j) in_result[i][side.batch[j]] = j;
      for (int64_t axis : side.free) in_result[i][axis] = next++;
      const Ints sizes = side.value.type().sizes();
      for (Ints* axes : {&side.batch, &side.free, &side.contracting})
        std::erase_if(*axes, [&](int64_t axis) { return sizes[axis] == 1; });
    }
  }

  double multiplies() const {
    return static_cast<double>(sides[0].value.type().element_count()) *
           static_cast<double>(count_along(sides[1].value, sides[1].free));
  }

  std::array<MatmulOperand, 2> sides;
  std::array<Ints, 2> in_result;  // For each axis of each.
};

// The walks of a gather or a scatter, along the long axes of the value that `origin` gives. Each of
// those has to have one.
std::optional<std::vector<Walk>> walks_of(Op op, const Ints& axes, Value windows) {
  std::vector<Walk> walks = ir::Indexing::of(op.spec()).walks;
  for (Walk& walk : walks) walk.follows = axes[walk.follows];
  std::erase_if(walks, [](const Walk& walk) { return walk.follows < 0; });
  if (!std::ranges::is_permutation(ir::map(walks, &Walk::follows), ir::long_axes(windows)) ||
      std::ranges::any_of(walks, [](const Walk& walk) { return walk.step < 1; }))
    return std::nullopt;
  return walks;
}

// The axes of the input, by how many walks go along them.
struct InputAxes {
  // Of the two walks along a sliding axis, the first is along one of `ones`, and the second along
  // one of `others`.
  static std::optional<InputAxes> of(const std::vector<Walk>& walks, int64_t rank, const Ints& ones,
                                     const Ints& others) {
    InputAxes axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      std::vector<Walk> own = walks;
      std::erase_if(own, [&](const Walk& walk) { return walk.axis != axis; });
      if (own.size() == 1) axes.plain.push_back(own[0]);
      if (own.size() <= 1) continue;
      if (!ir::contains(ones, own[0].follows)) std::swap(own[0], own[1]);
      if (own.size() > 2 || !ir::contains(ones, own[0].follows) ||
          !ir::contains(others, own[1].follows))
        return std::nullopt;
      axes.sliding[0].push_back(own[0]);
      axes.sliding[1].push_back(own[1]);
    }
    if (axes.sliding[0].empty() || axes.sliding[0].size() > kMostWindowAxes) return std::nullopt;
    return axes;
  }

  Ints spatial() const { return ir::map(sliding[0], &Walk::axis); }
  Ints followed(size_t side) const { return ir::map(sliding[side], &Walk::follows); }

  // Which of the two walks are the taps'. Either would be right.
  size_t side_of_taps(const Ints& sizes) const {
    return product(pick(sizes, followed(1))) <= product(pick(sizes, followed(0)));
  }

  std::vector<Slide> slides(const Ints& sizes) const {
    const size_t taps = side_of_taps(sizes);
    std::vector<Slide> all;
    for (size_t i = 0; i < sliding[0].size(); ++i) {
      const Walk& place = sliding[1 - taps][i];
      const Walk& tap = sliding[taps][i];
      all.push_back({sizes[place.follows], place.step, sizes[tap.follows], tap.step});
    }
    return all;
  }

  // The plain walks along any of `axes`, in the input's order.
  std::vector<Walk> plain_among(const Ints& axes) const {
    std::vector<Walk> found = plain;
    std::erase_if(found, [&](const Walk& walk) { return !ir::contains(axes, walk.follows); });
    return found;
  }

  std::vector<Walk> plain;
  std::array<std::vector<Walk>, 2> sliding;
};

Ints in_input(const std::vector<Walk>& walks) { return ir::map(walks, &Walk::axis); }
Ints in_windows(const std::vector<Walk>& walks) { return ir::map(walks, &Walk::follows); }

// What the windows read of `x`, less the zeros that cuDNN can supply, which `slides` then has.
Value input_for(Value x, const InputAxes& axes, const Ints& sizes, std::vector<Slide>& slides) {
  const int64_t rank = x.rank();
  Ints low(rank, 0);
  Ints high(rank, 0);
  Ints interior(rank, 0);
  const Ints padded = x.type().sizes();
  Ints limit(rank, 1);
  Ints step(rank, 1);
  for (const Walk& walk : axes.plain) {
    limit[walk.axis] = (sizes[walk.follows] - 1) * walk.step + 1;
    step[walk.axis] = walk.step;
  }
  const bool is_padded = x.is(Pad) && is_splat(x.producer().operand(1), 0);
  if (is_padded) {
    low = x.producer().get(ir::attr::low);
    high = x.producer().get(ir::attr::high);
    interior = x.producer().get(ir::attr::interior);
    x = x.producer().input();
  }
  for (size_t i = 0; i < slides.size(); ++i) {
    const int64_t axis = axes.spatial()[i];
    const int64_t size = padded[axis] - low[axis] - high[axis];
    limit[axis] = slides[i].reach();
    if (!slides[i].fits(size, low[axis])) continue;
    slides[i].padding = std::exchange(low[axis], 0);
    high[axis] = 0;
    limit[axis] = size;
  }
  return slice(pad(x, ir::full({x.dtype(), {}}, 0), low, high, interior), Ints(rank, 0), limit,
               step);
}

// The matmul, if its operand `side` is windows: a convolution, or the cotangent of its kernel.
absl::StatusOr<Value> of_windows(const Product& dot, size_t side, const Ints& result,
                                 const TargetInfo& target) {
  const MatmulOperand& windows = dot.sides[side];
  const MatmulOperand& other = dot.sides[1 - side];
  const ir::Origin origin = ir::Origin::of(windows.value);
  const Op gather = origin.value.producer();
  if (!origin.value.is(Gather) || gather.operands().size() != 1) return Value();
  Ints axes_in_operand(origin.value.rank(), -1);
  for (int64_t axis : ir::long_axes(windows.value)) axes_in_operand[origin.axes[axis]] = axis;
  const auto walks = walks_of(gather, axes_in_operand, windows.value);
  const auto axes =
      walks ? InputAxes::of(*walks, gather.input().rank(), windows.free, windows.contracting)
            : std::nullopt;
  if (!axes) return Value();

  const Ints sizes = windows.value.type().sizes();
  const std::vector<Walk> groups = axes->plain_among(windows.batch);
  const std::vector<Walk> kept = axes->plain_among(windows.free);
  const std::vector<Walk> summed = axes->plain_among(windows.contracting);
  const auto in_other = [&](const Ints& own) {
    return pick(concat(other.batch, other.contracting),
                ir::positions_in(concat(windows.batch, windows.contracting), own));
  };
  const auto in_result = [&](const Ints& own) { return pick(dot.in_result[side], own); };
  const bool sums_taps = axes->side_of_taps(sizes) == 1;
  const std::vector<Walk>& channels = sums_taps ? summed : kept;
  const Layout of_input{in_input(sums_taps ? kept : summed), in_input(concat(groups, channels)),
                        axes->spatial()};
  // These two are the kernel's and the output's, if the taps are summed over.
  Layout of_other{concat(in_other(in_windows(groups)), other.free), in_other(in_windows(summed)),
                  in_other(axes->followed(1))};
  Layout of_result{in_result(in_windows(kept)),
                   concat(in_result(in_windows(groups)), pick(dot.in_result[1 - side], other.free)),
                   in_result(axes->followed(0))};
  if (!sums_taps) {
    std::swap(of_other.first, of_other.second);
    std::swap(of_result.first, of_result.second);
  }

  std::vector<Slide> slides = axes->slides(sizes);
  const Value input = input_for(gather.input(), *axes, sizes, slides);
  const int64_t filters =
      count_along(input, of_input.second) * count_along(other.value, other.free);
  TG_ASSIGN_OR_RETURN(const Value made,
                      call_cudnn(sums_taps ? "output" : "kernel", of_input.packed(input),
                                 of_other.packed(other.value), of_result.packed_shape(result),
                                 slides, dot.multiplies(), filters, target));
  return made ? of_result.unpacked(made, result) : made;
}

// A part of a scatter's result.
struct Region {
  Ints start;
  Ints sizes;
};

// That part of what `scatter` adds, if its updates were `updates`, a matmul: the cotangent of a
// convolution's input.
absl::StatusOr<Value> into_windows(Op scatter, const ir::Origin& updates, const Region& region,
                                   const TargetInfo& target) {
  const Op producer = updates.value.producer();
  const Product dot(producer.spec(), producer.lhs(), producer.rhs());
  const auto free_of = [&](size_t side) { return pick(dot.in_result[side], dot.sides[side].free); };
  const int64_t rank = scatter.input().rank();
  const auto walks = walks_of(scatter, updates.axes, updates.value);
  const auto axes = walks ? InputAxes::of(*walks, rank, free_of(0), free_of(1)) : std::nullopt;
  if (!axes) return Value();

  const Ints sizes = updates.value.type().sizes();
  const size_t of_taps = axes->side_of_taps(sizes);
  const size_t of_places = 1 - of_taps;
  const MatmulOperand& kernel = dot.sides[of_taps];
  const MatmulOperand& output = dot.sides[of_places];
  const std::vector<Walk> groups = axes->plain_among(pick(dot.in_result[0], dot.sides[0].batch));
  const std::vector<Walk> channels = axes->plain_among(free_of(of_taps));
  const std::vector<Walk> images = axes->plain_among(free_of(of_places));
  const auto in_side = [&](size_t side, const std::vector<Walk>& own) {
    return ir::positions_in(dot.in_result[side], in_windows(own));
  };
  const Layout of_kernel{concat(in_side(of_taps, groups), kernel.contracting),
                         in_side(of_taps, channels), in_side(of_taps, axes->sliding[of_taps])};
  const Layout of_output{in_side(of_places, images),
                         concat(in_side(of_places, groups), output.contracting),
                         in_side(of_places, axes->sliding[of_places])};
  const Layout of_input{in_input(images), in_input(concat(groups, channels)), axes->spatial()};

  // What cuDNN computes, and where that lies in the scatter's result.
  Region computed{Ints(rank, 0), Ints(rank, 1)};
  Ints interior(rank, 0);
  for (const Walk& walk : axes->plain) {
    computed.sizes[walk.axis] = sizes[walk.follows];
    interior[walk.axis] = walk.step - 1;
  }
  std::vector<Slide> slides = axes->slides(sizes);
  for (size_t i = 0; i < slides.size(); ++i) {
    const int64_t axis = of_input.spatial[i];
    const bool fits = slides[i].fits(region.sizes[axis], region.start[axis]);
    computed.start[axis] = slides[i].padding = fits ? region.start[axis] : 0;
    computed.sizes[axis] = fits ? region.sizes[axis] : slides[i].reach();
  }
  const int64_t filters = count_along(kernel.value, concat(of_kernel.first, of_kernel.second));
  TG_ASSIGN_OR_RETURN(
      const Value made,
      call_cudnn("input", of_kernel.packed(kernel.value), of_output.packed(output.value),
                 of_input.packed_shape(computed.sizes), slides, dot.multiplies(), filters, target));
  if (!made) return made;
  Ints low(rank);
  Ints high(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    low[axis] = computed.start[axis] - region.start[axis];
    high[axis] =
        region.sizes[axis] - low[axis] - (computed.sizes[axis] - 1) * (interior[axis] + 1) - 1;
  }
  return pad(of_input.unpacked(made, computed.sizes), ir::full({made.dtype(), {}}, 0), low, high,
             interior);
}

// The same for sums of matmuls, as higher derivatives and complex numbers give. `axes` has, for
// each axis of the scatter's updates, that of `terms`.
absl::StatusOr<Value> sum_into_windows(Op scatter, Value terms, const Ints& axes,
                                       const Region& region, const TargetInfo& target,
                                       int depth = 0) {
  constexpr int kDeepest = 4;
  ir::Origin origin = ir::Origin::of(terms);
  origin.axes = ir::map(axes, [&](int64_t axis) { return axis < 0 ? axis : origin.axes[axis]; });
  const Op op = origin.value.producer();
  if (origin.value.is(DotGeneral)) return into_windows(scatter, origin, region, target);
  if (depth == kDeepest || !(origin.value.is(Add) || origin.value.is(Sub) || origin.value.is(Neg)))
    return Value();
  Values parts;
  for (const Value operand : op.operands()) {
    TG_ASSIGN_OR_RETURN(parts.emplace_back(),
                        sum_into_windows(scatter, operand, origin.axes, region, target, depth + 1));
    if (!parts.back()) return Value();
  }
  return ir::apply(op.kind(), parts);
}

absl::StatusOr<Value> of_scatter(Op scatter, const Region& region, const TargetInfo& target) {
  if (!scatter || scatter.kind() != ScatterAdd || scatter.operands().size() != 2) return Value();
  const Value updates = scatter.operand(1);
  TG_ASSIGN_OR_RETURN(
      const Value added,
      sum_into_windows(scatter, updates, ir::all_axes(updates.rank()), region, target));
  if (!added || is_splat(scatter.input(), 0)) return added;
  Ints limit = region.start;
  for (size_t axis = 0; axis < limit.size(); ++axis) limit[axis] += region.sizes[axis];
  return slice(scatter.input(), region.start, limit, Ints(limit.size(), 1)) + added;
}

// Whether it takes the padding off a scatter's result, which then need not be computed.
bool crops_scatter(Op op) {
  return op.kind() == Slice && op.input().is(ScatterAdd) && op.input().has_one_use() &&
         op.get(ir::attr::stride) == Ints(op.input().rank(), 1) && !is_empty(op.result().shape());
}

}  // namespace

absl::StatusOr<ir::Graph> find_convolutions(ir::Function function, const TargetInfo& target) {
  ir::ValueSet cropped;
  for (Op op : function.nested_ops()) {
    if (crops_scatter(op)) cropped.insert(op.input());
  }
  return rewrite(function, [&](Op op, const Values& operands) -> absl::StatusOr<Value> {
    const ir::Type type = op.result().type();
    const auto has_elements = [](Value x) { return !is_empty(x.shape()); };
    if (target.kind != TargetKind::kCuda || cropped.contains(op.result()) ||
        (type.dtype != DType::f32 && type.dtype != DType::f64) ||
        !std::ranges::all_of(operands, has_elements))
      return Value();
    if (crops_scatter(op))
      return of_scatter(operands[0].producer(), {op.get(ir::attr::start), type.sizes()}, target);
    if (op.kind() == ScatterAdd) {
      return of_scatter(ir::Builder::current().clone(op, operands)[0].producer(),
                        {Ints(type.rank(), 0), type.sizes()}, target);
    }
    if (op.kind() != DotGeneral) return Value();
    const Product dot(op.spec(), operands[0], operands[1]);
    TG_ASSIGN_OR_RETURN(const Value made, of_windows(dot, 0, type.sizes(), target));
    return made ? made : of_windows(dot, 1, type.sizes(), target);
  });
}

}  // namespace tangram::passes
