#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/passes/control/loops.h"
#include "compiler/passes/rewrite.h"
#include "compiler/reference/evaluator.h"

namespace tangram::passes {
namespace {

using ir::Control;
using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// An integer or bool tensor whose elements are all `first + slope · iteration`. Doubles cannot
// overflow, and are exact within kMaxElements.
struct Line {
  double first;
  double slope = 0;

  double at(int64_t iteration) const { return first + slope * static_cast<double>(iteration); }
  bool operator==(const Line&) const = default;
};

// Finds the values that are lines over `trip_count` iterations, without wrapping around.
class Lines {
 public:
  explicit Lines(int64_t trip_count) : last_(std::max<int64_t>(trip_count - 1, 0)) {}

  void set(Value value, std::optional<Line> line) {
    known_[value] = line && fits(*line, value.dtype()) ? line : std::nullopt;
  }

  std::optional<Line> of(Value value, int depth = 0) {
    constexpr int kMaxDepth = 32;
    if (is_inexact(value.dtype()) || depth == kMaxDepth) return std::nullopt;
    if (!known_.contains(value))
      set(value, value.producer() ? derive(value.producer(), depth + 1) : std::nullopt);
    return known_.at(value);
  }

 private:
  bool fits(const Line& line, DType dtype) const {
    const auto is_held = [&](double x) {
      return std::abs(x) <= ir::kMaxElements && Array::scalar(dtype, x).real(0) == x;
    };
    return is_held(line.first) && is_held(line.at(last_));
  }

  std::optional<Line> derive(Op op, int depth) {
    const ir::OpKind kind = op.kind();
    if (ir::is_control(kind)) return std::nullopt;
    if (const std::optional<Array> splat = splat_of(op.result())) return Line{splat->real(0)};
    if (kind == BroadcastInDim || kind == Reshape || kind == Slice) return of(op.input(), depth);
    if (!ir::is_elementwise(kind)) return std::nullopt;
    const std::optional<Line> a = of(op.input(), depth);
    if (a && kind == Select)
      return a->slope == 0 ? of(op.operand(a->first != 0 ? 1 : 2), depth) : std::nullopt;
    const std::optional<Line> b = of(op.operands().back(), depth);
    return a && b ? combine(op, *a, *b) : std::nullopt;
  }

  std::optional<Line> combine(Op op, const Line& a, const Line& b) const {
    switch (op.kind()) {
      case Convert: return a;
      case Neg: return Line{-a.first, -a.slope};
      case Add: return Line{a.first + b.first, a.slope + b.slope};
      case Sub: return Line{a.first - b.first, a.slope - b.slope};
      case Mul:
        if (a.slope != 0 && b.slope != 0) return std::nullopt;
        return Line{a.first * b.first, a.first * b.slope + a.slope * b.first};
      case Lt:
      case Le:
      case Gt:
      case Ge:
        if (compare(op, a, b, 0) != compare(op, a, b, last_)) return std::nullopt;
        return Line{compare(op, a, b, 0)};
      default: return std::nullopt;
    }
  }

  static double compare(Op op, const Line& a, const Line& b, int64_t iteration) {
    return reference::evaluate({op.kind(), {}, {DType::boolean, {}}},
                               {{Array::scalar(DType::f64, a.at(iteration)),
                                 Array::scalar(DType::f64, b.at(iteration))}})
        .real(0);
  }

  int64_t last_;
  ir::ValueMap<std::optional<Line>> known_;
};

// The lines of a region's arguments: constant invariants, and carries that go up by a constant.
Lines lines_in(const Control& loop, int64_t region, int64_t trip_count) {
  const auto with_invariants = [&](int64_t which, Lines lines) {
    const Values arguments = values_of(loop.regions[which].arguments());
    for (size_t i = 0; i < loop.invariants.size(); ++i)
      lines.set(arguments[i], Lines(1).of(loop.invariants[i]));
    return lines;
  };
  Lines constants = with_invariants(0, Lines(1));
  Lines lines = with_invariants(region, Lines(trip_count));
  const Values before = own_arguments(loop.op, 0);
  const Values after = yielded(loop.op, 0);
  const Values counters = own_arguments(loop.op, region);
  for (size_t i = 0; i < before.size(); ++i) {
    const std::optional<Line> start = constants.of(loop.carries[i]);
    if (!start || !(after[i].is(Add) || after[i].is(Sub))) continue;
    const Op change = after[i].producer();
    const bool is_left = change.lhs() == before[i];
    const std::optional<Line> step = constants.of(is_left ? change.rhs() : change.lhs());
    if (step && (is_left || (change.kind() == Add && change.rhs() == before[i])))
      lines.set(counters[i], Line{start->first, change.kind() == Add ? step->first : -step->first});
  }
  return lines;
}

std::optional<int64_t> count_iterations(const Control& loop) {
  const Value test = yielded(loop.op, 1)[0];
  if (!test.producer() || ir::info(test.producer().kind()).form != ir::Form::Compare || test.is(Eq))
    return std::nullopt;
  const auto gap_over = [&](int64_t trip_count) -> std::optional<Line> {
    Lines lines = lines_in(loop, 1, trip_count);
    const std::optional<Line> a = lines.of(test.producer().lhs());
    const std::optional<Line> b = lines.of(test.producer().rhs());
    if (!a || !b) return std::nullopt;
    const bool counts_down = test.is(Gt) || test.is(Ge) || (test.is(Ne) && a->first > b->first);
    const double sign = counts_down ? -1 : 1;
    // The loop goes on while this is positive.
    return Line{sign * (b->first - a->first) + (test.is(Le) || test.is(Ge) ? 1 : 0),
                sign * (b->slope - a->slope)};
  };
  const std::optional<Line> gap = gap_over(1);
  if (!gap || gap->slope >= 0 || (test.is(Ne) && std::fmod(gap->first, gap->slope) != 0))
    return std::nullopt;
  const auto trip_count = static_cast<int64_t>(std::max(std::ceil(gap->first / -gap->slope), 0.0));
  // The lines have to hold through the test that ends the loop.
  return trip_count <= ir::kMaxElements && gap_over(trip_count + 1) == gap
             ? std::optional(trip_count)
             : std::nullopt;
}

// The row that a gather or a scatter pairs with the whole of `walker`, if it is the next each
// iteration.
std::optional<Line> row_of(Op op, Value walker, const Values& indices, Lines& lines,
                           int64_t trip_count) {
  const ir::Type scanned_tensor = op.input().type();
  if (scanned_tensor.rank() == 0 || !scanned_tensor.is_static() || !walker.type().is_static())
    return std::nullopt;
  const auto indexing = ir::Indexing::of(op.spec());
  const Ints sizes = scanned_tensor.sizes();
  const Ints shape = walker.type().sizes();

  // The long axes of the walker have to walk those of a row, one each and in order.
  std::vector<ir::Indexing::Walk> walks = indexing.walks;
  std::erase_if(walks, [&](const auto& walk) { return shape[walk.follows] == 1; });
  std::ranges::sort(walks, {}, &ir::Indexing::Walk::follows);
  const auto is_long = [](int64_t size) { return size != 1; };
  const Ints long_axes = ir::map(ir::positions_where(ir::all_after(sizes, 1), is_long),
                                 [](int64_t axis) { return axis + 1; });
  const Ints followed = ir::map(walks, &ir::Indexing::Walk::follows);
  if (ir::map(walks, &ir::Indexing::Walk::axis) != long_axes ||
      followed != ir::positions_where(shape, is_long) ||
      ir::pick(shape, followed) != ir::pick(sizes, long_axes))
    return std::nullopt;

  std::optional<Line> row;
  for (size_t i = 0; i < indices.size(); ++i) {
    const std::optional<Line> start = lines.of(indices[i]);
    if (indexing.indexed[i] == 0) row = start;
    if (indexing.indexed[i] != 0 && start != Line{0}) return std::nullopt;
  }
  const auto is_inside = [&](double index) {
    return index >= 0 && index < static_cast<double>(sizes[0]);
  };
  return row && std::abs(row->slope) == 1 && is_inside(row->first) &&
                 is_inside(row->at(trip_count - 1))
             ? row
             : std::nullopt;
}

// The scanned inputs and outputs of a counted loop.
struct ScannedTensors {
  struct Use {
    Op op;
    int64_t position;  // Among the invariants, or the carries.
    Line row;
  };

  ScannedTensors(const Control& loop, int64_t trip_count) {
    Lines lines = lines_in(loop, 0, trip_count);
    const ir::Roles<Value> arguments = loop.cut(values_of(loop.regions[0].arguments()));
    for (Op op : loop.regions[0].ops()) {
      if (op.kind() != Gather) continue;
      const auto scanned_tensor = std::ranges::find(arguments.invariants, op.input());
      const std::optional<Line> row =
          row_of(op, op.result(), all_after(op.operands(), 1), lines, trip_count);
      if (scanned_tensor != arguments.invariants.end() && row)
        reads.push_back({op, scanned_tensor - arguments.invariants.begin(), *row});
    }
    const Values after = yielded(loop.op, 0);
    for (int64_t i = 0; i < std::ssize(after); ++i) {
      const Value before = arguments.carries[i];
      const Op op = after[i].producer();
      if (!after[i].is(ScatterSet) || op.input() != before || !before.has_one_use() ||
          !after[i].has_one_use() || own_arguments(loop.op, 1)[i].has_uses())
        continue;
      const std::optional<Line> row =
          row_of(op, op.operand(1), all_after(op.operands(), 2), lines, trip_count);
      if (row && before.shape()[0] == trip_count) writes.push_back({op, i, *row});
    }
  }

  std::vector<Use> reads;
  std::vector<Use> writes;
};

class Raiser {
 public:
  Value replace(Op op, const Values& operands) const {
    const auto row = rows_.find(op.result());
    if (row == rows_.end()) return {};
    return op.kind() == Gather ? reshape(row->second, op.result().shape())
                               : reshape(operands[1], all_after(op.result().shape(), 1));
  }

  absl::StatusOr<Values> raise(const Control& loop, CopyRegion copy) {
    const std::optional<int64_t> counted =
        loop.spec.kind == While ? count_iterations(loop) : std::nullopt;
    if (!counted) return keep_control(loop, copy);
    const int64_t trip_count = *counted;
    if (trip_count == 0) return loop.carries;

    const ScannedTensors scanned(loop, trip_count);
    const std::vector<ScannedTensors::Use> uses = ir::concat(scanned.writes, scanned.reads);
    const bool backwards = !uses.empty() && uses[0].row.slope < 0;
    const auto oriented = [&](Value scanned_tensor, const Line& row) {
      return (row.slope < 0) == backwards ? scanned_tensor : reverse(scanned_tensor, {0});
    };
    const Values inputs = ir::map(scanned.reads, [&](const ScannedTensors::Use& read) {
      const auto lowest =
          static_cast<int64_t>(std::min(read.row.first, read.row.at(trip_count - 1)));
      return oriented(slice_axis(loop.invariants[read.position], 0, lowest, lowest + trip_count),
                      read.row);
    });

    // A carry that has become a scanned output stands still, and so leaves the loop.
    const auto step = [&](const Values& own) -> absl::StatusOr<Values> {
      const Values carries = first_of(own, loop.carries.size());
      for (size_t i = 0; i < inputs.size(); ++i)
        rows_[scanned.reads[i].op.result()] = own[carries.size() + i];
      for (const ScannedTensors::Use& write : scanned.writes) rows_[write.op.result()] = Value();
      TG_ASSIGN_OR_RETURN(Values results, copy(loop.regions[0], concat(loop.invariants, carries)));
      for (const ScannedTensors::Use& write : scanned.writes)
        results.push_back(std::exchange(results[write.position], carries[write.position]));
      return results;
    };
    TG_ASSIGN_OR_RETURN(Values results, scan(loop.carries, inputs, trip_count, backwards, step));
    for (size_t i = 0; i < scanned.writes.size(); ++i)
      results[scanned.writes[i].position] =
          oriented(results[loop.carries.size() + i], scanned.writes[i].row);
    return first_of(results, loop.carries.size());
  }

 private:
  // The gathers that have become rows of inputs, and the scatters that give rows of scanned
  // outputs.
  ir::ValueMap<Value> rows_;
};

}  // namespace

absl::StatusOr<ir::Graph> raise_counted_loops(ir::Function function) {
  Raiser raiser;
  return rewrite(
      function, [&](Op op, const Values& operands) { return raiser.replace(op, operands); }, {},
      [&](const Control& loop, CopyRegion copy) { return raiser.raise(loop, copy); });
}

}  // namespace tangram::passes
