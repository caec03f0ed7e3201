#include "compiler/composites/origins.h"

#include <algorithm>
#include <limits>

namespace tangram::ir {
namespace {

using enum OpKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// For each axis of the result of a view that moves no more than its axes, that of its input.
std::optional<Ints> axes_in_input(Op op) {
  if (op.kind() == Transpose) return op.get(attr::permutation);
  Ints found(op.result().rank(), -1);
  const Ints from = long_axes(op.input());
  const Ints to = op.kind() == Reshape ? long_axes(op.result()) : pick(op.get(attr::axes), from);
  if (pick(op.input().shape(), from) != pick(op.result().shape(), to)) return std::nullopt;
  for (size_t i = 0; i < from.size(); ++i) found[to[i]] = from[i];
  return found;
}

Ints followed(const Ints& axes, const Ints& in_input) {
  return map(axes, [&](int64_t axis) { return axis < 0 ? axis : in_input[axis]; });
}

// The elements of matrices for which `row − column` is between two bounds.
struct Band {
  double low;
  double high;
};

// An integer that is rows · row + columns · column + offset. `axes` are the row's and the column's.
struct Plane {
  static std::optional<Plane> of(Value x, const Ints& axes, int depth = 0) {
    constexpr int kMostTerms = 4;
    constexpr double kLargest = 1 << 20;
    if (x.dtype() != DType::i32 && x.dtype() != DType::i64) return std::nullopt;
    if (const std::optional<Array> splat = splat_of(x))
      return std::abs(splat->real(0)) < kLargest ? std::optional(Plane{0, 0, splat->real(0)})
                                                 : std::nullopt;
    if (x.is(Iota)) {
      const int64_t axis = x.producer().get(attr::axis);
      if (!contains(axes, axis)) return std::nullopt;
      return axis == axes[0] ? Plane{1, 0, 0} : Plane{0, 1, 0};
    }
    if (!x.is(Add) || depth == kMostTerms) return std::nullopt;
    const std::optional<Plane> a = of(x.producer().lhs(), axes, depth + 1);
    const std::optional<Plane> b = of(x.producer().rhs(), axes, depth + 1);
    if (!a || !b) return std::nullopt;
    return Plane{a->rows + b->rows, a->columns + b->columns, a->offset + b->offset};
  }

  double rows;
  double columns;
  double offset;
};

// What a mask is throughout a band, if that is plain from its ops.
std::optional<bool> mask_on(Band band, Value mask, Ints axes) {
  while (mask.is(Mark) || mask.is(BroadcastInDim)) {
    const std::optional<Ints> in_input =
        mask.is(Mark) ? all_axes(mask.rank()) : axes_in_input(mask.producer());
    if (!in_input) return std::nullopt;
    axes = followed(axes, *in_input);
    mask = mask.producer().input();
  }
  if (!mask.producer() || info(mask.producer().kind()).form != Form::Compare) return std::nullopt;
  const std::optional<Plane> a = Plane::of(mask.producer().lhs(), axes);
  const std::optional<Plane> b = Plane::of(mask.producer().rhs(), axes);
  if (!a || !b || a->rows - b->rows != b->columns - a->columns) return std::nullopt;
  const auto difference = [&](double distance) {
    return (a->rows == b->rows ? 0 : (a->rows - b->rows) * distance) + a->offset - b->offset;
  };
  const double least = std::min(difference(band.low), difference(band.high));
  const double greatest = std::max(difference(band.low), difference(band.high));
  const auto decided = [](bool always, bool never) {
    return always || never ? std::optional(always) : std::nullopt;
  };
  switch (mask.producer().kind()) {
    case Ge: return decided(least >= 0, greatest < 0);
    case Gt: return decided(least > 0, greatest <= 0);
    case Le: return decided(greatest <= 0, least > 0);
    case Lt: return decided(greatest < 0, least >= 0);
    case Eq: return decided(least == 0 && greatest == 0, least > 0 || greatest < 0);
    default: return std::nullopt;
  }
}

// What a slice takes back out of a pad, or null.
Value unpadded(Op slice) {
  if (!slice.input().is(Pad)) return {};
  const Op pad = slice.input().producer();
  const Ints zeros(slice.result().rank(), 0);
  const bool is_whole = slice.get(attr::start) == pad.get(attr::low) &&
                        slice.get(attr::stride) == Ints(zeros.size(), 1) &&
                        pad.get(attr::interior) == zeros &&
                        pad.input().type() == slice.result().type();
  return is_whole ? pad.input() : Value();
}

// One op further back, if there is a way.
std::optional<Origin> step_back(Origin origin, std::optional<Band> band) {
  const Op op = origin.value.producer();
  switch (op ? op.kind() : Foreign) {
    case Conj: return Origin{op.input(), origin.axes, !origin.is_conjugated};
    case Transpose:
    case Reshape:
    case BroadcastInDim: {
      const std::optional<Ints> in_input = axes_in_input(op);
      if (!in_input || long_axes(op.input()).size() != long_axes(op.result()).size()) break;
      return Origin{op.input(), followed(origin.axes, *in_input), origin.is_conjugated};
    }
    case Slice:
      origin.value = unpadded(op);
      return origin.value ? std::optional(origin) : std::nullopt;
    case Select: {
      const std::optional<bool> is_taken =
          band ? mask_on(*band, op.input(), all_after(origin.axes, origin.axes.size() - 2))
               : std::nullopt;
      if (!is_taken) break;
      return Origin{op.operand(*is_taken ? 1 : 2), origin.axes, origin.is_conjugated};
    }
    default: break;
  }
  return std::nullopt;
}

bool ascends(Ints axes) {
  std::erase(axes, -1);
  return std::ranges::is_sorted(axes);
}

}  // namespace

Ints long_axes(const Shape& shape) {
  return positions_where(shape, [](const Extent& extent) { return extent != 1; });
}

Origin Origin::of(Value x, std::optional<Triangle> read) {
  Origin origin{x, Ints(x.rank(), -1)};
  for (int64_t axis : long_axes(x)) origin.axes[axis] = axis;
  std::optional<Band> band;
  if (read) {
    const double nearest = read->unit ? 1 : 0;
    band = read->lower ? Band{nearest, kInfinity} : Band{-kInfinity, -nearest};
  }
  while (const std::optional<Origin> earlier = step_back(origin, band)) origin = *earlier;
  return origin;
}

bool Origin::is_result(std::string_view callee, size_t position) const {
  const Op call = value.producer();
  return calls(call, callee) && call.results()[position] == value &&
         !has_block_sizes(types_of(call.operands()));
}

bool Origin::is_in_order() const { return ascends(axes); }

bool Origin::is_transposed() const {
  if (axes.size() < 2 || is_in_order()) return false;
  Ints swapped = axes;
  std::swap(swapped[swapped.size() - 2], swapped.back());
  return ascends(swapped);
}

bool is_qr_triangle(Value a) {
  const auto is_r = [&](const Origin& origin) {
    return origin.is_result(kQr, 1) && origin.is_in_order() && origin.value.type() == a.type();
  };
  const Origin below = Origin::of(a, Triangle{.lower = true, .unit = true});
  return rows_of(a) == columns_of(a) && is_r(Origin::of(a, Triangle{.lower = false})) &&
         (is_splat(below.value, 0) || is_r(below));
}

}  // namespace tangram::ir
