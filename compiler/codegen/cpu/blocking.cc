#include "compiler/codegen/cpu/blocking.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <ranges>

#include "compiler/support/integers.h"
#include "runtime/stack.h"

namespace tangram::cpu {
namespace {

using loop_ir::Nest;
using Packing = Blocking::Packing;

class Blocker {
 public:
  Blocker(const Nest& nest, const Tiling& tiling, const TargetInfo& target)
      : target_(target),
        schedule_(target.cpu_schedule),
        left_(nest.nodes[0].index().steps),
        right_(nest.nodes[1].index().steps),
        result_(nest.outputs[0].access.indices[0].steps),
        whole_extents_(nest.extents),
        extents_(nest.extents),
        tiled_(tiling.depth() - 1),
        tile_(tiling.rows),
        element_bytes_(size_of(nest.nodes[0].dtype)) {
    if (tiled_ >= 0) extents_[tiled_] = std::min(extents_[tiled_], tiling.rows);
    assign_roles(target.vector_bytes / element_bytes_);
    choose_registers(target.vector_registers);
    choose_contraction();
    choose_packing();
    choose_packed_rows();
  }

  Blocking take() && { return std::move(blocking_); }

 private:
  int64_t count(const Ints& loops) const { return product(ir::pick(extents_, loops)); }

  void assign_roles(int64_t native_lanes) {
    Ints others;
    for (int64_t loop = std::max<int64_t>(tiled_, 0); loop < std::ssize(extents_); ++loop)
      (result_[loop] == 0 ? blocking_.contraction : others).push_back(loop);
    const auto last = std::ranges::min_element(others, {}, [&](int64_t i) { return result_[i]; });
    Ints& columns = blocking_.columns = {*last};
    const bool has_squares = right_[*last] != 1 && right_[blocking_.contraction.back()] == 1 &&
                             extents_[blocking_.contraction.back()] >= 4;
    blocking_.packing = has_squares ? Packing::kSquares : Packing::kRuns;

    // Further loops join the columns while the result stays contiguous, if runs are short.
    if (*last != tiled_ &&
        (has_squares || extents_[*last] < schedule_.most_panel_vectors * native_lanes)) {
      for (int64_t loop : std::views::reverse(others)) {
        if (loop != tiled_ && left_[loop] == 0 && result_[loop] == count(columns))
          columns.insert(columns.begin(), loop);
      }
    }
    for (int64_t loop : others) {
      if (!ir::contains(columns, loop))
        (right_[loop] == 0 ? blocking_.rows : blocking_.outer).push_back(loop);
    }
    blocking_.lanes = std::min<int64_t>(native_lanes, std::bit_ceil<uint64_t>(count(columns)));
    if (*last == tiled_) blocking_.lanes = std::min(blocking_.lanes, tile_ & -tile_);
  }

  // The widest panel of at most `vectors`, or 0.
  int64_t panel_of(int64_t vectors) const {
    const int64_t room = vectors * blocking_.lanes;
    const int64_t last = extents_[blocking_.columns.back()];
    // Only the last tile may end in a narrower panel.
    if (blocking_.columns[0] == tiled_) return tile_ % room == 0 ? room : 0;
    // Several panels stay in the private cache. Packing them is slower, and so needs many rows.
    const int64_t panels = panels_of_whole_runs(room);
    const bool fills_vectors =
        panels == 1 || (panels * target_.caches.nearest_bytes <= target_.caches.private_bytes &&
                        count(blocking_.rows) >= schedule_.matmul_rows[0].rows);
    return std::min(fills_vectors ? room : room / last * last, count(blocking_.columns));
  }

  // The fewest panels of this width that can be packed together.
  int64_t panels_of_whole_runs(int64_t width) const {
    if (blocking_.columns.size() == 1 || blocking_.packing != Packing::kRuns) return 1;
    const int64_t last = extents_[blocking_.columns.back()];
    return std::min(last / std::gcd(last, width), ceil_div(count(blocking_.columns), width));
  }

  void choose_registers(int64_t registers) {
    const int64_t rows = count(blocking_.rows);
    const int64_t columns = count(blocking_.columns);
    double best = std::numeric_limits<double>::infinity();
    for (int64_t vectors = 1; vectors <= schedule_.most_panel_vectors; ++vectors) {
      const int64_t panel = panel_of(vectors);
      if (panel == 0) continue;
      // Beside the sums, there is a row of the panel and an element of the left operand.
      const int64_t most =
          std::min({(registers - 1) / vectors - 1, schedule_.most_block_rows, rows});
      for (int64_t block = 1; block <= most; ++block) {
        const auto step_cost = [&](int64_t width) {
          const int64_t own = ceil_div(width, blocking_.lanes);
          return own == 0 ? 0
                          : std::max({block * own, block + own, schedule_.sums_in_flight}) +
                                schedule_.operand_load_cost * (block + own);
        };
        const int64_t whole_panels = columns / panel;
        const double cost =
            ceil_div(rows, block) * (whole_panels * step_cost(panel) + step_cost(columns % panel));
        if (cost >= best) continue;
        best = cost;
        blocking_.block_rows = block;
        blocking_.panel_columns = panel;
        blocking_.packed_panels = panels_of_whole_runs(panel);
      }
    }
  }

  void choose_contraction() {
    const Ints& contraction = blocking_.contraction;
    const int64_t width = round_up(blocking_.panel_columns, blocking_.lanes);
    int64_t room = target_.caches.nearest_bytes / element_bytes_ / width;
    int64_t& split = blocking_.split = std::ssize(contraction) - 1;
    for (; split > 0 && extents_[contraction[split]] <= room; --split)
      room /= extents_[contraction[split]];
    const int64_t extent = extents_[contraction[split]];
    const int64_t even = ceil_div(extent, ceil_div(extent, room));
    blocking_.panel_step = std::min({round_up(even, blocking_.lanes), room, extent});
  }

  void choose_packing() {
    const Ints& contraction = blocking_.contraction;
    // A copy pays only if many rows use it, and it is more compact than the original.
    // The columns after the last whole vector have to be a single load too.
    const uint64_t rest = whole_extents_[blocking_.columns[0]] % blocking_.lanes;
    const bool is_readable = blocking_.columns.size() == 1 && right_[blocking_.columns[0]] == 1 &&
                             std::popcount(rest) <= 1;
    const bool is_compact =
        contraction.size() == 1 &&
        std::abs(right_[contraction[0]]) * element_bytes_ <= target_.matmuls.compact_row_bytes;
    if (is_readable && (is_compact || count(blocking_.rows) <= blocking_.block_rows))
      blocking_.packing = Packing::kNone;
  }

  // The left operand is read again for each panel. In place, rows or terms that are a power of two
  // apart keep to a few sets of each cache.
  void choose_packed_rows() {
    const Ints& contraction = blocking_.contraction;
    const bool has_far_terms =
        std::abs(left_[contraction.back()]) * element_bytes_ >= schedule_.far_term_bytes;
    if (count(blocking_.columns) < (has_far_terms ? schedule_.fewest_columns_for_far_terms
                                                  : schedule_.fewest_columns_for_packing))
      return;
    const int64_t block_bytes = blocking_.block_rows * blocking_.panel_step * element_bytes_ *
                                count(ir::all_after(contraction, blocking_.split + 1));
    const int64_t blocks = ceil_div(count(blocking_.rows), blocking_.block_rows);
    const int64_t stack_left =
        runtime::kStackToRun * 3 / 4 - blocking_.packed_panels * target_.caches.nearest_bytes;
    const int64_t room = std::min(target_.caches.private_bytes, stack_left);
    const int64_t parts = ceil_div(blocks, std::max<int64_t>(room / block_bytes, 1));
    blocking_.packed_rows = ceil_div(blocks, parts) * blocking_.block_rows;
  }

  const TargetInfo& target_;
  const CpuSchedule& schedule_;
  const Ints& left_;
  const Ints& right_;
  const Ints& result_;
  const Ints& whole_extents_;
  Ints extents_;  // Within a tile.
  int64_t tiled_;
  int64_t tile_;
  int64_t element_bytes_;
  Blocking blocking_;
};

}  // namespace

Blocking choose_blocking(const Nest& nest, const Tiling& tiling, const TargetInfo& target) {
  return Blocker(nest, tiling, target).take();
}

}  // namespace tangram::cpu
