#include "compiler/codegen/cpu/emit_wavefronts.h"

#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/support/integers.h"

namespace tangram::cpu {
namespace {

using codegen::integer;
using codegen::Place;
using codegen::Reg;
using codegen::Regs;

// What the threads are given.
enum ContextSlot { kFrame, kFirstStep, kIsGap };

Place number_in(Reg context, ContextSlot slot) { return {load_pointer(context, slot), DType::i64}; }

// Of a block, or of the gap at its start.
void emit_wavefront(const loop_ir::For& scan, const TimeTiling& tiling, Reg context, Reg block,
                    Reg worker, absl::FunctionRef<void(const Visit&)> emit_step) {
  const Reg first_step = load(number_in(context, kFirstStep));
  const Reg is_gap = load(number_in(context, kIsGap)) != 0;
  const Reg steps = min(integer(tiling.steps), integer(scan.length) - first_step);
  const auto first_unit = [&](Reg own) {
    return own * integer(tiling.units) / integer(tiling.blocks);
  };
  const Reg begin = first_unit(block);
  const Reg end = select(is_gap, begin + steps * integer(2 * tiling.stages_per_step * tiling.skew),
                         first_unit(block + 1));

  for_loop(begin, end, [&](Reg front) {
    for_loop(integer(0), steps, [&](Reg step) {
      const auto for_each_tile = [&](int64_t stage, const Tiling& own, Visit::EmitTile emit_tile) {
        const Reg lag =
            (step * integer(tiling.stages_per_step) + integer(stage)) * integer(tiling.skew);
        const Reg unit = front - lag;
        const Reg is_past_gap = unit >= begin + lag;
        when(select(is_gap, ~is_past_gap, is_past_gap), [&] {
          const Reg count = integer(tiling.tiles_per_unit(own));
          const Reg first = select(unit < 0, unit + integer(tiling.units), unit) * count;
          for_loop(first, min(first + count, integer(own.tiles())), emit_tile);
        });
      };
      const Reg rows_done = first_step + step;
      const Reg row = scan.is_reversed ? integer(scan.length - 1) - rows_done : rows_done;
      emit_step({load_pointer(context, kFrame), worker, row, rows_done, for_each_tile});
    });
  });
}

}  // namespace

void emit_wavefronts(std::string_view name, const loop_ir::For& scan, const TimeTiling& tiling,
                     Reg frame, absl::FunctionRef<void(const Visit&)> emit_step) {
  define_function(name, codegen::Signature{.pointers = 1, .integers = 2},
                  [&](const Regs& pointers, const Regs& integers) {
                    emit_wavefront(scan, tiling, pointers[0], integers[0], integers[1], emit_step);
                  });
  const auto new_number = [] { return codegen::stack_memory(size_of(DType::i64)); };
  const Reg context = codegen::pointer_table({frame, new_number(), new_number()});
  for_loop(integer(0), integer(ceil_div(scan.length, tiling.steps)), [&](Reg round) {
    store(number_in(context, kFirstStep), round * integer(tiling.steps));
    for (int64_t is_gap = 0; is_gap <= (tiling.skew > 0 ? 1 : 0); ++is_gap) {
      store(number_in(context, kIsGap), integer(is_gap));
      codegen::call(kParallelFor, {codegen::address_of(name), context, integer(tiling.blocks),
                                   integer(tiling.blocks)});
    }
  });
}

}  // namespace tangram::cpu
