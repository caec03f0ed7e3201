#include "compiler/codegen/cpu/emit_routine.h"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/emit_matmul.h"
#include "compiler/codegen/cpu/packs.h"
#include "compiler/codegen/cpu/seams.h"
#include "compiler/codegen/math/elementwise.h"
#include "compiler/codegen/nodes.h"
#include "compiler/support/integers.h"
#include "compiler/support/status.h"
#include "compiler/target/architecture.h"

namespace tangram::cpu {
namespace {

using codegen::integer;
using codegen::Place;
using codegen::Reg;
using codegen::Regs;
using loop_ir::Access;
using loop_ir::Index;
using loop_ir::Nest;
using loop_ir::Node;
using loop_ir::Output;

// A longer sum is added in runs, since its rounding error grows with one accumulator's terms.
// LayoutTuning::blocks_long_rows promises that of the last loop, which routine.cc then vectorizes.
constexpr int64_t kTermsPerRun = 1024;

// As for_loop, where some of the values are null.
Regs loop_with(Reg begin, Reg end, int64_t step, const Regs& start,
               absl::FunctionRef<Regs(Reg, const Regs&)> body) {
  const Ints open = ir::positions_where(start, [](Reg x) { return static_cast<bool>(x); });
  const auto all_of = [&](const Regs& some) {
    Regs all(start.size());
    for (size_t i = 0; i < open.size(); ++i) all[open[i]] = some[i];
    return all;
  };
  return all_of(for_loop(
      begin, end, step, ir::pick(start, open),
      [&](Reg counter, const Regs& own) { return ir::pick(body(counter, all_of(own)), open); }));
}

class RoutineEmitter {
 public:
  RoutineEmitter(const Routine& routine, Regs pointers, const Regs& tile, const TargetInfo& target)
      : routine_(routine),
        vector_bytes_(target.vector_bytes),
        is_for_x86_(architecture_of(target.processor) == Architecture::kX86),
        nest_(routine.nest),
        innermost_(std::ssize(routine.order)),
        pointers_(std::move(pointers)),
        loops_at_(innermost_),
        counters_(nest_.loops()),
        piece_{nest_, Ints(nest_.loops(), 0), nest_.extents},
        values_(nest_.nodes.size()) {
    if (routine.depth > 0) {
      std::copy(tile.begin(), tile.end() - 2, counters_.begin());
      tile_begin_ = tile[tile.size() - 2] * routine.row_length;
      tile_end_ = tile.back() * routine.row_length;
    }
    for (const Node& node : nest_.nodes) levels_.push_back(level_of(node));
    if (nest_.loops() == 0) packs_ = packs_of(nest_, vector_bytes_);
    for (int64_t i = 0; i < std::ssize(routine.passed); ++i) {
      const int64_t id = routine.passed[i];
      values_[id] =
          load(Place{advance(pointers_.back(), integer(i), DType::u64), nest_.nodes[id].dtype});
    }
    choose_cuts(target.cpu_schedule);
  }

  absl::Status emit() {
    emit_loops(0, Regs(nest_.outputs.size()));
    return status_;
  }

 private:
  // ---- Loops. Level n is inside the first n loops of the routine's order.

  int64_t level_of(const Node& node) const {
    int64_t level = 0;
    for (int64_t operand : node.operands) level = std::max(level, levels_[operand]);
    for (const Index& index : node.access.indices) {
      for (int64_t i = level; i < innermost_; ++i)
        level = index.steps[routine_.order[i]] ? i + 1 : level;
    }
    return level;
  }

  int64_t step_at(int64_t level) const {
    return routine_.order[level] == routine_.along ? routine_.lanes : 1;
  }

  void choose_cuts(const CpuSchedule& schedule) {
    int64_t copies_left =
        std::min(schedule.most_split_copies, schedule.most_split_cost / nest_.cost());
    cuts_.resize(innermost_);
    for (int64_t level = innermost_ - 1; level >= 0; --level) {
      const int64_t extent = nest_.extents[routine_.order[level]];
      const int64_t step = step_at(level);
      // The elements after the last whole vector get a narrower one.
      const absl::btree_set<int64_t> required = {0, extent / step * step, extent};
      absl::btree_set<int64_t> cuts = required;
      for (int64_t seam : seams_of(nest_, routine_.order[level])) {
        cuts.insert({seam / step * step, std::min(round_up(seam, step), extent)});
      }
      if (std::ssize(cuts) - 1 > copies_left) cuts = required;
      copies_left /= std::ssize(cuts) - 1;
      cuts_[level].assign(cuts.begin(), cuts.end());
    }
  }

  // `accumulators` has the accumulator of each output that has one open, and null for the others.
  Regs emit_loops(int64_t level, Regs accumulators) {
    if (level == innermost_) return emit_body(accumulators);
    Ints opened;
    for (int64_t i = 0; i < std::ssize(accumulators); ++i) {
      if (routine_.accumulator_level(nest_.outputs[i]) != level) continue;
      accumulators[i] = start_of(nest_.outputs[i]);
      opened.push_back(i);
    }
    for (size_t piece = 1; piece < cuts_[level].size(); ++piece) {
      accumulators = emit_piece(level, cuts_[level][piece - 1], cuts_[level][piece], accumulators);
    }
    for (int64_t i : opened) {
      const Reg total = std::exchange(accumulators[i], Reg());
      if (!routine_.keeps_prefixes) write(nest_.outputs[i], total);
    }
    return accumulators;
  }

  Regs emit_piece(int64_t level, int64_t begin, int64_t end, Regs accumulators) {
    const int64_t loop = routine_.order[level];
    piece_.begin[loop] = begin;
    piece_.end[loop] = end;
    if (loop == routine_.along) lanes_ = std::min(routine_.lanes, end - begin);
    const auto emit_iteration = [&](Reg counter, const Regs& before) {
      counters_[loop] = counter;
      for (size_t i = 0; i < values_.size(); ++i) {
        if (levels_[i] > level) values_[i] = Reg();
      }
      return emit_loops(level + 1, before);
    };
    const bool is_tiled = loop == routine_.depth - 1;
    loops_at_[level] = is_tiled || end - begin > step_at(level) ? 1 : 0;
    if (loops_at_[level] == 0) return emit_iteration(integer(begin), accumulators);

    const Reg first = is_tiled ? max(integer(begin), tile_begin_) : integer(begin);
    const Reg last = is_tiled ? min(integer(end), tile_end_) : integer(end);
    const int64_t step = step_at(level);
    const int64_t terms = (end - begin) / step;
    if (is_tiled || terms <= kTermsPerRun || routine_.keeps_prefixes ||
        std::ranges::none_of(accumulators, &Reg::operator bool))
      return loop_with(first, last, step, accumulators, emit_iteration);

    loops_at_[level] = 2;
    const int64_t run = std::max(kTermsPerRun, static_cast<int64_t>(std::sqrt(terms))) * step;
    return loop_with(first, last, run, accumulators, [&](Reg from, const Regs& totals) {
      return with_run(totals, [&](const Regs& start) {
        return loop_with(from, min(from + integer(run), last), step, start, emit_iteration);
      });
    });
  }

  // `totals`, combined with what `run` makes of new accumulators.
  Regs with_run(Regs totals, absl::FunctionRef<Regs(const Regs&)> run) const {
    Regs own = totals;
    for (size_t i = 0; i < own.size(); ++i) {
      if (own[i]) own[i] = codegen::constant(identity_of(nest_.outputs[i]), own[i].lanes());
    }
    own = run(own);
    for (size_t i = 0; i < own.size(); ++i) {
      if (own[i]) totals[i] = combine(nest_.outputs[i], totals[i], own[i]);
    }
    return totals;
  }

  // ---- Outputs

  Array identity_of(const Output& output) const {
    return ir::identity_of(output.reduction.value(), nest_.nodes[output.node].dtype);
  }

  bool sums_lanes(const Output& output) const { return lane_step(output.access.indices[0]) == 0; }

  Reg start_of(const Output& output) const {
    if (!routine_.keeps_prefixes)
      return codegen::constant(identity_of(output), sums_lanes(output) ? routine_.lanes : lanes_);
    // Only −0 leaves the sign of a first term of zero.
    const Reg identity = codegen::constant(identity_of(output));
    return output.reduction == ir::OpKind::ReduceSum ? -identity : identity;
  }

  Reg store_prefixes(const Output& output, Reg total) {
    const Reg terms = value(output.node);
    const Place place = place_of(output.access, nest_.nodes[output.node].dtype);
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      total = emit_combination(nest_, output, total, extract(terms, integer(lane)));
      store({advance(place.pointer, integer(lane * place.step), place.dtype), place.dtype}, total);
    }
    return total;
  }

  Reg combine(const Output& output, Reg a, Reg b) const {
    if (is_for_x86_ && is_float(a.dtype()) && a.lanes() > 1) {
      if (output.reduction == ir::OpKind::ReduceMin) return codegen::least_of(a, b);
      if (output.reduction == ir::OpKind::ReduceMax) return codegen::greatest_of(a, b);
    }
    return emit_combination(nest_, output, a, b);
  }

  Reg fold_lanes(const Output& output, Reg accumulator) const {
    while (accumulator.lanes() > 1) {
      const Ints lower = ir::all_axes(accumulator.lanes() / 2);
      const Ints upper = ir::other_axes(accumulator.lanes(), lower);
      const Reg first = shuffle(accumulator, lower);
      accumulator = combine(output, first, shuffle(accumulator, upper));
    }
    return accumulator;
  }

  void write(const Output& output, Reg accumulator) {
    if (sums_lanes(output)) accumulator = fold_lanes(output, accumulator);
    const Place place = place_of(output.access, accumulator.dtype());
    store(place, output.accumulates ? emit_combination(nest_, output, load(place), accumulator)
                                    : accumulator);
  }

  Reg accumulate(const Output& output, Reg accumulator) {
    const Node& term = nest_.nodes[output.node];
    if (codegen::sums_products(nest_, output) && accumulator.lanes() == lanes_) {
      const Reg factor = value(term.operands[0]);
      return fma(factor, value(term.operands[1]), accumulator);
    }
    const Reg terms = splat(value(output.node), lanes_);
    return combine(output, accumulator, widen(terms, accumulator.lanes(), identity_of(output)));
  }

  // An update that does not count stores what was there, at a place that has been clamped.
  void emit_update(const Output& output, const loop_ir::Update& update) {
    const DType dtype = nest_.nodes[output.node].dtype;
    const auto apply = [&](const Place& place, Reg term, Reg condition) {
      const Reg before = load(place);
      const Reg after = update.scatter == ir::OpKind::ScatterSet
                            ? term
                            : emit_combination(nest_, output, before, term);
      store(place, condition ? select(condition, after, before) : after);
    };
    const Reg terms = value(output.node);
    const Reg conditions = update.condition ? value(*update.condition) : Reg();
    const Place place =
        place_of(output.access, dtype, update.offset ? value(*update.offset) : Reg());
    if (place.lanes == lanes_ && !place.offsets && place.step == 1)
      return apply(place, terms, conditions);

    // Lanes may meet, so each sees what the one before it stored.
    const Regs listed = update.offset ? listed_offsets(output.access, *update.offset) : Regs();
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      const auto own = [&](Reg all) { return all ? extract(all, integer(lane)) : all; };
      Reg offset = place.offsets ? own(place.offsets) : integer(lane * place.step);
      if (!listed.empty()) offset = listed[lane];
      apply({advance(place.pointer, offset, dtype), dtype}, own(terms), own(conditions));
    }
  }

  // An output may share its memory with what the nest loads: see loop_ir/optimize/in_place.h.
  bool writes_over_inputs() const {
    return std::ranges::any_of(nest_.nodes, [&](const Node& node) {
      return node.kind == Node::Kind::kLoad &&
             std::ranges::any_of(nest_.outputs, [&](const Output& output) {
               return output.access.buffer == node.access.buffer;
             });
    });
  }

  // If the nodes are in order, it computes those up to `last`.
  void catch_up(int64_t& done, int64_t last) {
    for (; nest_.is_in_order && done <= last; ++done) value(done);
  }

  Regs emit_body(Regs accumulators) {
    int64_t done = 0;
    if (writes_over_inputs()) {
      catch_up(done, std::ssize(nest_.nodes) - 1);
      for (Output output : nest_.outputs) output.for_each_node([&](int64_t node) { value(node); });
    }
    for (size_t i = 0; i < accumulators.size(); ++i) {
      const Output& output = nest_.outputs[i];
      catch_up(done, output.node);
      if (accumulators[i]) {
        accumulators[i] = routine_.keeps_prefixes ? store_prefixes(output, accumulators[i])
                                                  : accumulate(output, accumulators[i]);
        continue;
      }
      if (output.update) {
        emit_update(output, *output.update);
        continue;
      }
      const Place place = place_of(output.access, nest_.nodes[output.node].dtype);
      store(place, output.accumulates ? accumulate(output, load(place)) : value(output.node));
    }
    return accumulators;
  }

  // ---- Values

  // In the first lane.
  Reg evaluate(const Index& index) const { return value_of(index, counters_); }

  int64_t lane_step(const Index& index) const {
    return routine_.order.empty() ? 0 : index.steps[routine_.along];
  }

  // In every lane, and in 32 bits if those suffice and will do, since vectors hold twice as many.
  Reg evaluate_lanes(const Index& index, bool is_wide = false) const {
    const auto [least, greatest] = index.range(Ints(nest_.loops(), 0), nest_.extents);
    const bool is_small = std::max(-least, greatest) < std::numeric_limits<int32_t>::max();
    const DType dtype = is_small && !is_wide ? DType::i32 : DType::i64;
    const Reg first = cast(evaluate(index), dtype);
    if (lane_step(index) == 0 || lanes_ == 1) return first;
    return first + codegen::lane_numbers(lanes_, lane_step(index), dtype);
  }

  Reg address(const Access& access, DType dtype) const {
    return advance(pointers_[access.buffer], evaluate(access.indices[0]), dtype);
  }

  // It has one lane if all lanes have the same place.
  Place place_of(const Access& access, DType dtype, Reg offset = {}) const {
    const int64_t step = lane_step(access.indices[0]);
    Place place{address(access, dtype), dtype, step == 0 ? 1 : lanes_, step};
    if (offset && offset.lanes() == 1) place.pointer = advance(place.pointer, offset, dtype);
    if (offset && offset.lanes() > 1) {
      place.lanes = lanes_;
      place.offsets = offset + codegen::lane_numbers(lanes_, step, offset.dtype());
    }
    return place;
  }

  // Each lane's offset, if those are read from a list without clamping, which only a constant
  // that is within range can be; or else nothing.
  // Reading them one by one is quicker than taking a vector apart, or than the processor's gather.
  Regs listed_offsets(const Access& access, int64_t offset) const {
    const Node& scaled = nest_.nodes[offset];
    if (scaled.op != ir::OpKind::Mul || scaled.kind != Node::Kind::kOp) return {};
    const Node& stride = nest_.nodes[scaled.operands[1]];
    const Node* list = &nest_.nodes[scaled.operands[0]];
    if (list->op == ir::OpKind::Convert) list = &nest_.nodes[list->operands[0]];
    if (stride.kind != Node::Kind::kConstant || list->kind != Node::Kind::kLoad ||
        !list->operands.empty() || lane_step(list->index()) == 0 || lanes_ == 1)
      return {};
    return ir::map(ir::all_axes(lanes_), [&](int64_t lane) {
      const Reg pointer = advance(address(list->access, list->dtype),
                                  integer(lane * lane_step(list->index())), list->dtype);
      const Reg start = cast(load(Place{pointer, list->dtype}), DType::i64, /*from_unsigned=*/true);
      return start * integer(stride.scalar().integer(0)) +
             integer(lane * lane_step(access.indices[0]));
    });
  }

  Reg load_listed(const Node& node) const {
    const Regs offsets = listed_offsets(node.access, node.operands[0]);
    if (offsets.empty()) return {};
    Reg all = codegen::constant(Array::scalar(node.dtype, 0), lanes_);
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      const Reg pointer = advance(address(node.access, node.dtype), offsets[lane], node.dtype);
      all = insert(load(Place{pointer, node.dtype}), all, integer(lane));
    }
    return all;
  }

  // In a piece of one iteration it is plain which lanes pass a guard, so no mask is needed. Each
  // register is read from where it lies wholly inside, and then shifted: a load that straddled two
  // recent stores would have to wait for them.
  Reg load_at_seam(const Node& node) const {
    const std::optional<int64_t> guard = node.guard();
    if (!guard || node.access.indexed_from || lanes_ == 1 || lane_step(node.index()) != 1 ||
        piece_.end[routine_.along] - piece_.begin[routine_.along] != lanes_ ||
        routine_.along == routine_.depth - 1)
      return {};
    const std::optional<Range> inside = piece_.range_where(*guard, routine_.along);
    if (!inside) return {};
    const int64_t origin = piece_.begin[routine_.along];
    const Reg pointer = address(node.access, node.dtype);
    const int64_t width = std::min(lanes_, vector_bytes_ / size_of(node.dtype));
    Reg all = codegen::constant(Array::scalar(node.dtype, 0), lanes_);
    for (int64_t first = origin; first < origin + lanes_; first += width) {
      const int64_t begin = std::max(first, inside->begin);
      const int64_t end = std::min({first + width, origin + lanes_, inside->end});
      if (begin >= end) continue;
      const int64_t count = std::min(width, inside->end - inside->begin);
      const int64_t from = std::min(begin, inside->end - count);
      const Reg run =
          load(Place{advance(pointer, integer(from - origin), node.dtype), node.dtype, count});
      all = with_lanes_of(all, begin - origin, run, begin - from, end - begin);
    }
    return all;
  }

  // Computed once, outside every loop that it does not depend on.
  Reg value(int64_t id) {
    if (!values_[id] && !packs_.empty() && !packs_[id].empty()) compute_together(packs_[id]);
    if (values_[id]) return values_[id];
    const Node& node = nest_.nodes[id];
    const std::optional<int64_t> test =
        node.op == ir::OpKind::Select ? node.operands[0] : node.guard();
    const std::optional<bool> condition = test ? piece_.known(*test) : std::nullopt;
    if (condition && node.op == ir::OpKind::Select) return value(node.operands[*condition ? 1 : 2]);

    // A load whose guard always holds is left without one.
    Regs operands;
    for (int64_t operand :
         std::span(node.operands).first(node.operands.size() - (condition == true))) {
      operands.push_back(value(operand));
    }
    const int64_t loops = std::reduce(loops_at_.begin() + levels_[id], loops_at_.end());
    return values_[id] = codegen::hoisted(loops, [&] { return compute(node, operands); });
  }

  void compute_together(const Ints& pack) {
    const Regs operands =
        ir::map(pack, [&](int64_t id) { return value(nest_.nodes[id].operands[0]); });
    Reg all = splat(operands[0], static_cast<int64_t>(std::bit_ceil(pack.size())));
    for (int64_t i = 1; i < std::ssize(pack); ++i) all = insert(operands[i], all, integer(i));
    all = compute(nest_.nodes[pack[0]], {all});
    for (int64_t i = 0; i < std::ssize(pack); ++i) values_[pack[i]] = extract(all, integer(i));
  }

  Reg compute(const Node& node, const Regs& operands) {
    switch (node.kind) {
      case Node::Kind::kConstant: return codegen::constant(node.scalar());
      case Node::Kind::kIndex:
        return cast(evaluate_lanes(node.index(), node.dtype == DType::i64), node.dtype);
      case Node::Kind::kNonNegative: return evaluate_lanes(node.index()) >= 0;
      case Node::Kind::kMultiplyAdd: return fma(operands[0], operands[1], operands[2]);
      case Node::Kind::kLoad: {
        const size_t offsets = node.access.indexed_from ? 1 : 0;
        if (const Reg part = operands.size() > offsets ? load_at_seam(node) : Reg()) return part;
        if (const Reg all = offsets == 1 && operands.size() == 1 ? load_listed(node) : Reg())
          return all;
        const Place place = place_of(node.access, node.dtype, offsets > 0 ? operands[0] : Reg());
        if (operands.size() == offsets) return load(place);
        const Reg guard = place.lanes == 1 ? any(operands.back()) : operands.back();
        if (guard.lanes() > 1) return load(place, guard);
        // A masked load is very slow where its address is not mapped.
        return if_else(
            guard, [&] { return load(place); },
            codegen::constant(Array::scalar(node.dtype, 0), place.lanes));
      }
      case Node::Kind::kOp: break;
    }
    if (const Reg result = emit_op(nest_, node, operands)) return result;
    status_.Update(
        error(ErrorKind::unsupported, "tg.{} has no lowering for the CPU", ir::info(node.op).name));
    return codegen::constant(Array::scalar(node.dtype, 0));
  }

  const Routine& routine_;
  int64_t vector_bytes_;
  bool is_for_x86_;
  const Nest& nest_;
  int64_t innermost_;
  Regs pointers_;
  Reg tile_begin_;
  Reg tile_end_;
  Ints levels_;              // For each node, the outermost at which it can be computed.
  std::vector<Ints> packs_;  // For each node, if there are no loops.
  std::vector<Ints> cuts_;   // For each level, the bounds of its loop's pieces.

  // The state of the open loops.
  Ints loops_at_;  // For each level. A piece of one iteration needs none, and a long sum two.
  Regs counters_;
  Piece piece_;
  int64_t lanes_ = 1;
  Regs values_;

  absl::Status status_;
};

}  // namespace

absl::Status emit_routine(const Routine& routine, std::string_view name, bool is_exported,
                          const TargetInfo& target) {
  absl::Status status;
  const codegen::Signature signature{
      .pointers = routine.pointers - std::ssize(routine.derived) + (routine.passed.empty() ? 0 : 1),
      .integers = routine.depth > 0 ? routine.depth + 1 : 0,
      .pointers_are_distinct = true,
      .is_exported = is_exported};
  define_function(name, signature, [&](Regs pointers, const Regs& tile) {
    for (const auto& [slot, own] : routine.derived)
      pointers.insert(pointers.begin() + slot,
                      advance_bytes(pointers[own.base], integer(own.bytes)));
    if (routine.blocking) return emit_matmul(routine, pointers, tile);
    status = RoutineEmitter(routine, pointers, tile, target).emit();
  });
  return status;
}

}  // namespace tangram::cpu
