#include "compiler/codegen/cpu/emit_matmul.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "compiler/support/integers.h"

namespace tangram::cpu {
namespace {

using codegen::integer;
using codegen::Place;
using codegen::Reg;
using codegen::Regs;
using loop_ir::Access;
using Packing = Blocking::Packing;

void in_steps(Reg begin, Reg end, int64_t step, absl::FunctionRef<void(Reg)> body) {
  for_loop(begin, end, step, {}, [&](Reg counter, const Regs&) {
    body(counter);
    return Regs();
  });
}

// An operand or the result.
struct Operand {
  Reg origin;  // At the first element of the tile.
  Ints steps;
};

class MatmulEmitter {
 public:
  MatmulEmitter(const Routine& routine, const Regs& pointers, const Regs& tile)
      : nest_(routine.nest),
        blocking_(routine.blocking.value()),
        dtype_(nest_.nodes[0].dtype),
        lanes_(blocking_.lanes),
        tiled_(routine.depth - 1),
        counts_(ir::map(nest_.extents, [](int64_t extent) { return integer(extent); })),
        counters_(nest_.loops()) {
    if (tiled_ >= 0) counts_[tiled_] = tile.back() - tile[tiled_];
    const auto operand = [&](const Access& access) {
      const auto& [offset, steps] = access.indices[0];
      Reg first = integer(offset);
      for (int64_t loop = 0; loop <= tiled_; ++loop)
        first = first + tile[loop] * integer(steps[loop]);
      return Operand{advance(pointers[access.buffer], first, dtype_), steps};
    };
    left_ = operand(nest_.nodes[0].access);
    right_ = operand(nest_.nodes[1].access);
    result_ = operand(nest_.outputs[0].access);
  }

  void emit() {
    const Ints& contraction = blocking_.contraction;
    const int64_t split = contraction[blocking_.split];
    const Ints outer_contraction = ir::first_of(contraction, blocking_.split);
    inner_contraction_ = ir::all_after(contraction, blocking_.split);
    panel_terms_ = blocking_.panel_step *
                   product(ir::pick(nest_.extents, ir::all_after(inner_contraction_, 1)));
    const auto stack_for = [&](int64_t width) {
      return codegen::stack_memory(panel_terms_ * width * size_of(dtype_));
    };
    if (blocking_.packing != Packing::kNone)
      panels_ = stack_for(round_up(blocking_.panel_columns, lanes_) * blocking_.packed_panels);
    if (blocking_.packed_rows > 0) packed_left_ = stack_for(blocking_.packed_rows);

    const Reg count = counts_[split];
    const Ints around = ir::concat(blocking_.outer, outer_contraction);
    nested(around, {}, [&](const Regs&) {
      in_steps(integer(0), count, blocking_.panel_step, [&](Reg first_term) {
        counters_[split] = first_term;
        counts_[split] = min(count - first_term, integer(blocking_.panel_step));
        const Ints open = ir::concat(around, Ints{split});
        left_at_ = moved(left_.origin, left_, open);
        right_at_ = moved(right_.origin, right_, open);
        result_at_ = moved(result_.origin, result_, open);
        is_first_ = first_term == 0;
        for (int64_t loop : outer_contraction) is_first_ = is_first_ & (counters_[loop] == 0);
        emit_rows();
      });
      return Regs();
    });
  }

 private:
  // ---- Loops and addresses

  Regs nested(std::span<const int64_t> loops, const Regs& carried,
              absl::FunctionRef<Regs(const Regs&)> body) {
    if (loops.empty()) return body(carried);
    return for_loop(integer(0), counts_[loops[0]], 1, carried, [&](Reg counter, const Regs& own) {
      counters_[loops[0]] = counter;
      return nested(loops.subspan(1), own, body);
    });
  }

  Reg moved(Reg pointer, const Operand& operand, const Ints& loops) const {
    for (int64_t loop : loops)
      pointer = advance(pointer, counters_[loop] * integer(operand.steps[loop]), dtype_);
    return pointer;
  }

  Reg flat_count(const Ints& loops) const {
    Reg count = integer(1);
    for (int64_t loop : loops) count = count * counts_[loop];
    return count;
  }

  // Of element number `flat` of `loops`, of which only the first may be tiled.
  Reg offset_of(Reg flat, const Operand& operand, const Ints& loops) const {
    Reg offset = integer(0);
    for (int64_t loop : std::views::reverse(loops)) {
      const Reg extent = integer(nest_.extents[loop]);
      const Reg digit = loop == loops[0] ? flat : unsigned_binary(ir::OpKind::Rem, flat, extent);
      offset = offset + digit * integer(operand.steps[loop]);
      flat = unsigned_binary(ir::OpKind::Div, flat, extent);
    }
    return offset;
  }

  Reg column_at(Reg column) const {
    return advance(right_at_, offset_of(column, right_, blocking_.columns), dtype_);
  }

  // The number of the term that the contraction's counters are at, within the panel.
  Reg term() const {
    Reg number = integer(0);
    for (int64_t loop : inner_contraction_)
      number = number * integer(nest_.extents[loop]) + counters_[loop];
    return number;
  }

  Reg panel_row(int64_t vectors) const {
    const int64_t panels = blocking_.packed_panels;
    const int64_t width = panels > 1 ? panels * blocking_.panel_columns : vectors * lanes_;
    return advance(panel_, term() * integer(width), dtype_);
  }

  // Whether an operand moves by one step with each term of the panel.
  bool is_even(const Operand& operand) const {
    for (size_t i = 1; i < inner_contraction_.size(); ++i) {
      const int64_t loop = inner_contraction_[i];
      if (operand.steps[inner_contraction_[i - 1]] != operand.steps[loop] * nest_.extents[loop])
        return false;
    }
    return true;
  }

  // As `nested` over the panel's terms, but in one loop if no address needs more.
  Regs for_each_term(const Regs& carried, absl::FunctionRef<Regs(const Regs&)> body) {
    if (!(panel_ || is_even(right_)) || !(packed_left_ || is_even(left_)))
      return nested(inner_contraction_, carried, body);
    return for_loop(integer(0), flat_count(inner_contraction_), 1, carried,
                    [&](Reg counter, const Regs& own) {
                      for (int64_t loop : inner_contraction_) counters_[loop] = integer(0);
                      counters_[inner_contraction_.back()] = counter;
                      return body(own);
                    });
  }

  Place vector_at(Reg pointer, int64_t first, int64_t lanes) const {
    return {advance(pointer, integer(first), dtype_), dtype_, lanes};
  }

  Reg zeros() const { return codegen::constant(Array::scalar(dtype_, 0), lanes_); }

  // ---- Rows

  void emit_rows() {
    const Reg rows = flat_count(blocking_.rows);
    const auto emit_part = [&](Reg first) {
      first_row_ = first;
      end_row_ = packed_left_ ? min(first + integer(blocking_.packed_rows), rows) : rows;
      if (packed_left_) pack_left();
      emit_panels();
    };
    if (!packed_left_) return emit_part(integer(0));
    in_steps(integer(0), rows, blocking_.packed_rows, emit_part);
  }

  // The last block repeats its last row, so it needs no code of its own.
  void for_each_block(Reg first_row, absl::FunctionRef<void(const Regs& rows)> body) const {
    in_steps(first_row, end_row_, blocking_.block_rows, [&](Reg first) {
      body(ir::map(ir::all_axes(blocking_.block_rows), [&](int64_t i) {
        return i == 0 ? first : min(first + integer(i), end_row_ - 1);
      }));
    });
  }

  Reg row_at(Reg row) const {
    return advance(left_at_, offset_of(row, left_, blocking_.rows), dtype_);
  }

  // The copies of a block's elements, for one term.
  Reg packed_block(Reg first_row) const {
    return advance(
        packed_left_,
        (first_row - first_row_) * integer(panel_terms_) + term() * integer(blocking_.block_rows),
        dtype_);
  }

  void pack_left() {
    const bool is_transposed = blocking_.rows.size() == 1 && left_.steps[blocking_.rows[0]] == 1;
    for_each_block(is_transposed ? pack_whole_blocks() : first_row_, [&](const Regs& block) {
      const Regs rows = ir::map(block, [&](Reg row) { return row_at(row); });
      nested(inner_contraction_, {}, [&](const Regs&) {
        for (int64_t i = 0; i < std::ssize(rows); ++i) {
          store(vector_at(packed_block(block[0]), i, 1),
                load(Place{moved(rows[i], left_, inner_contraction_), dtype_}));
        }
        return Regs();
      });
    });
  }

  // Of rows that are neighbours in memory, in that order. Returns the first row that is left.
  Reg pack_whole_blocks() {
    const int64_t size = blocking_.block_rows;
    const Reg end = first_row_ + (end_row_ - first_row_) / integer(size) * integer(size);
    nested(inner_contraction_, {}, [&](const Regs&) {
      in_steps(first_row_, end, size, [&](Reg row) {
        store(vector_at(packed_block(row), 0, size),
              load(Place{moved(row_at(row), left_, inner_contraction_), dtype_, size}));
      });
      return Regs();
    });
    return end;
  }

  // ---- Panels

  void emit_panels() {
    const int64_t columns = product(ir::pick(nest_.extents, blocking_.columns));
    const int64_t width = blocking_.panel_columns;
    const Reg count = flat_count(blocking_.columns);
    const Reg whole = count / integer(width) * integer(width);
    in_steps(integer(0), whole, width, [&](Reg first) { emit_panel(first, width); });
    if (columns % width != 0) when(whole < count, [&] { emit_panel(whole, columns % width); });
  }

  void emit_panel(Reg first, int64_t width) {
    panel_ = panels_;
    if (blocking_.packed_panels > 1) {
      pack_side_by_side(first);
    } else if (blocking_.packing == Packing::kRuns) {
      pack_runs(first, width);
    }
    if (blocking_.packing == Packing::kSquares) pack_squares(first, width);
    for_each_block(first_row_, [&](const Regs& block) {
      store_sums(block, first, width, sums_of(block, first, width));
    });
  }

  void pack_runs(Reg first, int64_t width) {
    const int64_t vectors = ceil_div(width, lanes_);
    const int64_t run = std::min(width, nest_.extents[blocking_.columns.back()]);
    const Regs starts = ir::map(ir::all_axes(width / run),
                                [&](int64_t i) { return column_at(first + integer(i * run)); });
    nested(inner_contraction_, {}, [&](const Regs&) {
      const Reg row = panel_row(vectors);
      // Stale bits in the spare lanes could be subnormal, and slow.
      if (width % lanes_ != 0) store(vector_at(row, (vectors - 1) * lanes_, lanes_), zeros());
      for (int64_t i = 0; i < std::ssize(starts); ++i) {
        copy_run(starts[i], advance(row, integer(i * run), dtype_), run);
      }
      return Regs();
    });
  }

  // The first panel of each group packs them all.
  void pack_side_by_side(Reg first) {
    const int64_t group = blocking_.panel_columns * blocking_.packed_panels;
    const int64_t run = nest_.extents[blocking_.columns.back()];
    const Reg place = unsigned_binary(ir::OpKind::Rem, first, integer(group));
    when(place == 0, [&] {
      const Reg count = min(flat_count(blocking_.columns) - first, integer(group));
      in_steps(integer(0), count, run, [&](Reg column) {
        const Reg start = column_at(first + column);
        nested(inner_contraction_, {}, [&](const Regs&) {
          copy_run(start, advance(panel_row(0), column, dtype_), run);
          return Regs();
        });
      });
    });
    panel_ = advance(panels_, place, dtype_);
  }

  void copy_run(Reg start, Reg to, int64_t run) {
    const int64_t step = right_.steps[blocking_.columns.back()];
    const Reg source = moved(start, right_, inner_contraction_);
    for (int64_t done = 0; done < run; done += lanes_) {
      const int64_t lanes = std::min(lanes_, run - done);
      Place from = vector_at(source, done * step, step == 0 ? 1 : lanes);
      from.step = step;
      store(vector_at(to, done, lanes), load(from));
    }
  }

  void pack_squares(Reg first, int64_t width) {
    const int64_t vectors = ceil_div(width, lanes_);
    const int64_t last = inner_contraction_.back();
    const int64_t side = std::min<int64_t>(lanes_, std::bit_floor<uint64_t>(nest_.extents[last]));
    const Reg whole = counts_[last] / integer(side) * integer(side);
    in_steps(integer(0), integer(vectors * lanes_), side, [&](Reg first_lane) {
      const Regs starts = ir::map(ir::all_axes(side), [&](int64_t i) {
        return column_at(first + min(first_lane + integer(i), integer(width - 1)));
      });
      const auto copy = [&](Reg counter, int64_t contraction) {
        counters_[last] = counter;
        const Regs rows = transposed(ir::map(starts, [&](Reg start) {
          return load(Place{moved(start, right_, inner_contraction_), dtype_, contraction});
        }));
        const Reg corner = advance(panel_row(vectors), first_lane, dtype_);
        for (int64_t i = 0; i < contraction; ++i)
          store(vector_at(corner, i * vectors * lanes_, side), rows[i]);
      };
      nested(
          std::span(inner_contraction_).first(inner_contraction_.size() - 1), {}, [&](const Regs&) {
            in_steps(integer(0), whole, side, [&](Reg counter) { copy(counter, side); });
            const bool is_cut = inner_contraction_.size() == 1 && blocking_.panel_step % side != 0;
            if (is_cut || last == tiled_ || nest_.extents[last] % side != 0)
              in_steps(whole, counts_[last], 1, [&](Reg counter) { copy(counter, 1); });
            return Regs();
          });
    });
  }

  // ---- Blocks

  Regs sums_of(const Regs& block, Reg first, int64_t width) {
    const int64_t vectors = ceil_div(width, lanes_);
    const Regs rows = ir::map(block, [&](Reg row) { return row_at(row); });
    return for_each_term(Regs(rows.size() * vectors, zeros()), [&](Regs sums) {
      const Reg source =
          panel_ ? panel_row(vectors) : moved(column_at(first), right_, inner_contraction_);
      const Regs columns = ir::map(ir::all_axes(vectors), [&](int64_t i) {
        const bool has_zeros = panel_ && blocking_.packed_panels == 1;
        const int64_t lanes = has_zeros ? lanes_ : std::min(lanes_, width - i * lanes_);
        return widen(load(vector_at(source, i * lanes_, lanes)), lanes_, Array::scalar(dtype_, 0));
      });
      auto sum = sums.begin();
      for (int64_t i = 0; i < std::ssize(rows); ++i) {
        const Reg element =
            splat(load(packed_left_ ? vector_at(packed_block(block[0]), i, 1)
                                    : Place{moved(rows[i], left_, inner_contraction_), dtype_}),
                  lanes_);
        for (Reg column : columns) {
          *sum = fma(element, column, *sum);
          ++sum;
        }
      }
      return sums;
    });
  }

  void store_sums(const Regs& block, Reg first, int64_t width, Regs sums) {
    std::vector<Place> places;
    for (Reg row : block) {
      const Reg start =
          advance(result_at_, offset_of(row, result_, blocking_.rows) + first, dtype_);
      for (int64_t done = 0; done < width; done += lanes_)
        places.push_back(vector_at(start, done, std::min(lanes_, width - done)));
    }
    const bool accumulates = nest_.outputs[0].accumulates;
    const int64_t split = blocking_.contraction[blocking_.split];
    // A row may repeat, so all loads come before the first store.
    const auto totals = [&] {
      Regs all = sums;
      for (size_t i = 0; i < all.size(); ++i)
        all[i] = all[i] + widen(load(places[i]), lanes_, Array::scalar(dtype_, 0));
      return all;
    };
    if (accumulates) {
      sums = totals();
    } else if (blocking_.split > 0 || blocking_.panel_step < nest_.extents[split]) {
      sums = codegen::if_else(~is_first_, totals, sums);
    }
    for (size_t i = 0; i < sums.size(); ++i)
      store(places[i],
            places[i].lanes == lanes_ ? sums[i] : shuffle(sums[i], ir::all_axes(places[i].lanes)));
  }

  const loop_ir::Nest& nest_;
  const Blocking& blocking_;
  DType dtype_;
  int64_t lanes_;
  int64_t tiled_;  // The loop of which the routine takes a range, or -1.
  Operand left_;
  Operand right_;
  Operand result_;
  Ints inner_contraction_;  // The loops of a panel.
  int64_t panel_terms_ = 0;
  Reg panels_;
  Reg packed_left_;

  // The state of the open loops. Counters start at 0 in each tile and panel.
  Regs counts_;
  Regs counters_;
  Reg panel_;
  Reg left_at_;
  Reg right_at_;
  Reg result_at_;
  Reg first_row_;
  Reg end_row_;
  Reg is_first_;  // Whether the result has no sums yet.
};

}  // namespace

void emit_matmul(const Routine& routine, const Regs& pointers, const Regs& tile) {
  MatmulEmitter(routine, pointers, tile).emit();
}

}  // namespace tangram::cpu
