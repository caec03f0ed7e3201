#include "compiler/codegen/cpu/emit_program.h"

#include <optional>
#include <variant>

#include "compiler/codegen/code.h"
#include "compiler/codegen/control_flow.h"
#include "compiler/codegen/cpu/emit_routine.h"
#include "compiler/codegen/cpu/emit_wavefronts.h"
#include "compiler/support/integers.h"
#include "compiler/support/status.h"

namespace tangram::cpu {
namespace {

using codegen::integer;
using codegen::Reg;
using codegen::Regs;
using loop_ir::StorageClass;

// A frame is a table of what the entry function takes. Each region has one of its own.
enum FrameSlot { kArguments, kResults, kWorkspace, kFailure };

// LLVM takes more than linear time over a long function.
constexpr size_t kItemsPerFunction = 32;

// Emits `count` items, which may use only what they are given. Many go into functions of their own.
class Outliner {
 public:
  using EmitItem = absl::FunctionRef<void(size_t item, const Regs& pointers, const Regs& integers)>;

  std::string new_name(std::string_view stem) { return fmt::format("{}{}", stem, functions_++); }

  void emit(size_t count, const Regs& pointers, const Regs& integers, EmitItem emit_item) {
    for (size_t first = 0; first < count; first += kItemsPerFunction) {
      const auto emit_run = [&](const Regs& own_pointers, const Regs& own_integers) {
        for (size_t i = first; i < std::min(first + kItemsPerFunction, count); ++i)
          emit_item(i, own_pointers, own_integers);
      };
      if (count <= kItemsPerFunction) return emit_run(pointers, integers);
      const std::string name = new_name("part");
      codegen::define_function(
          name, {.pointers = std::ssize(pointers), .integers = std::ssize(integers)}, emit_run);
      codegen::call(name, ir::concat(pointers, integers));
    }
  }

 private:
  int64_t functions_ = 0;
};

struct Position {
  Reg frame;
  Reg block;
  Reg worker;
  Regs tile = {};  // As a routine takes it.
};

Reg constant_at(int64_t position) {
  return codegen::address_of(fmt::format("constant{}", position));
}

Reg memory_of(const loop_ir::Buffer& buffer, Reg frame) {
  switch (buffer.storage_class) {
    case StorageClass::kArgument:
      return load_pointer(load_pointer(frame, kArguments), buffer.position);
    case StorageClass::kResult: return load_pointer(load_pointer(frame, kResults), buffer.position);
    case StorageClass::kConstant: return constant_at(buffer.position);
    case StorageClass::kWorkspace: break;
  }
  return load_pointer(frame, kWorkspace);
}

Reg resolve(const Body& body, const Pointer& pointer, const Position& at) {
  Reg offset = integer(pointer.offset);
  const auto add = [&](Reg count, int64_t bytes) {
    if (bytes != 0) offset = offset + count * integer(bytes);
  };
  add(at.block, pointer.per_block);
  add(at.worker, pointer.per_worker);
  if (!at.tile.empty()) add(at.tile[at.tile.size() - 2], pointer.per_row);
  return advance_bytes(memory_of(body.buffers[pointer.buffer], at.frame), offset);
}

Regs locate_tile(const Tiling& tiling, Reg number) {
  const auto take_digit = [&](int64_t base) {
    const Reg rest = number / integer(base);
    const Reg digit = number - rest * integer(base);
    number = rest;
    return digit;
  };
  const int64_t last = tiling.outer.back();
  const Reg begin = take_digit(ceil_div(last, tiling.rows)) * integer(tiling.rows);
  Regs tile = {begin, min(begin + integer(tiling.rows), integer(last))};
  for (int64_t loop = tiling.depth() - 2; loop >= 0; --loop) {
    tile.insert(tile.begin(), take_digit(tiling.outer[loop]));
  }
  return tile;
}

Reg resolve(const Body& body, const Slot& slot, Reg frame) {
  // A tensor without elements is never read.
  return slot.pointer.buffer < 0 ? frame
                                 : resolve(body, slot.pointer, {frame, integer(0), integer(0)});
}

Regs resolve(const Body& body, const Slots& slots, Reg frame) {
  return ir::map(slots, [&](const Slot& slot) { return resolve(body, slot, frame); });
}

Reg load_scalar(const Body& body, const Slot& slot, Reg frame) {
  return codegen::load({resolve(body, slot, frame), body.buffers[slot.pointer.buffer].dtype});
}

// Each region runs in a frame of its own.
class ControlRegions final : public codegen::Regions {
 public:
  using EmitBody = absl::FunctionRef<void(const Body&, Reg frame)>;

  ControlRegions(const Plan& plan, const Body& body, const Control& control, Reg frame,
                 Outliner& outliner, EmitBody emit_body)
      : plan_(plan),
        body_(body),
        control_(control),
        frame_(frame),
        outliner_(outliner),
        emit_body_(emit_body),
        failure_pointer_(load_pointer(frame, kFailure)),
        failures_(failure_pointer_) {
    if (control.spares.empty() || !std::holds_alternative<loop_ir::While>(control.flow)) return;
    trips_ = {codegen::stack_memory(size_of(DType::i64)), DType::i64};
    store(*trips_, integer(0));
  }

  size_t count() const override { return control_.regions.size(); }

  void emit(size_t region, Reg row, Reg rows_done) override {
    const Reg arguments = table_at(control_.arguments, row);
    const Reg results = table_at(control_.regions[region].results, row);
    const bool is_step = region == 0;
    const Reg steps_done = trips_ ? load(*trips_) : rows_done;
    const auto alternate = [&](size_t i, const Regs& pointers, const Regs& integers) {
      const Reg is_even = (integers[0] & 1) == 0;
      const auto [own, spare] = places_of_alternating(i, pointers[0]);
      store_pointer(pointers[1], alternating(i).replaces.value(), select(is_even, own, spare));
      if (is_step) store_pointer(pointers[2], alternating(i).position, select(is_even, spare, own));
    };
    outliner_.emit(control_.spares.size(), {frame_, arguments, results}, {steps_done}, alternate);
    emit_body_(plan_.bodies[control_.regions[region].body],
               codegen::pointer_table({arguments, results, workspace(frame_), failure_pointer_}));
    if (trips_ && is_step) store(*trips_, steps_done + 1);
  }

  Reg load_condition() override { return load_scalar(body_, control_.condition, frame_); }
  const codegen::FailureRecord* failures() const override {
    return plan_.failures.empty() ? nullptr : &failures_;
  }

  // After an odd number of steps, an alternating carry is in its spare place.
  void bring_carries_back() const {
    const auto* const scan = std::get_if<loop_ir::For>(&control_.flow);
    if (scan && scan->length % 2 != 0) copy_from_spares();
    if (trips_) when((load(*trips_) & 1) != 0, [&] { copy_from_spares(); });
  }

 private:
  void copy_from_spares() const {
    outliner_.emit(control_.spares.size(), {frame_}, {},
                   [&](size_t i, const Regs& own, const Regs&) {
                     const auto [to, from] = places_of_alternating(i, own[0]);
                     codegen::call("memcpy", {to, from, integer(alternating(i).byte_size())});
                   });
  }

  Reg workspace(Reg frame) const {
    return advance_bytes(load_pointer(frame, kWorkspace), integer(control_.workspace));
  }

  Reg table_at(const Slots& slots, Reg row) const {
    const Reg table = codegen::stack_memory(std::ssize(slots) * int64_t{sizeof(void*)});
    outliner_.emit(slots.size(), {frame_, table}, {row ? row : integer(0)},
                   [&](size_t i, const Regs& pointers, const Regs& integers) {
                     store_pointer(pointers[1], static_cast<int64_t>(i),
                                   advance_bytes(resolve(body_, slots[i], pointers[0]),
                                                 integers[0] * integer(slots[i].row_bytes)));
                   });
    return table;
  }

  const loop_ir::Buffer& alternating(size_t i) const {
    const Body& region = plan_.bodies[control_.regions[0].body];
    return region.buffers[region.alternating[i]];
  }

  // Its own, and its spare one.
  std::pair<Reg, Reg> places_of_alternating(size_t i, Reg frame) const {
    return {resolve(body_, control_.regions[0].results[alternating(i).position], frame),
            advance_bytes(workspace(frame), integer(control_.spares[i]))};
  }

  const Plan& plan_;
  const Body& body_;
  const Control& control_;
  Reg frame_;
  Outliner& outliner_;
  EmitBody emit_body_;
  Reg failure_pointer_;
  codegen::FailureRecord failures_;
  std::optional<codegen::Place> trips_;  // Counted only in a while with alternating carries.
};

class BodyEmitter {
 public:
  BodyEmitter(const Plan& plan, const Timers* timers) : plan_(plan), timers_(timers) {}

  void emit(const Body& body, Reg frame) {
    outliner_.emit(body.items.size(), {frame}, {}, [&](size_t i, const Regs& own, const Regs&) {
      const auto emit_timed = [&](const auto& item) {
        timed(&item, {own[0], integer(0), integer(0)},
              [&] { this->emit_item(body, item, own[0]); });
      };
      std::visit(emit_timed, body.items[i]);
    });
  }

 private:
  void timed(const void* part, const Position& at, absl::FunctionRef<void()> work) const {
    if (!timers_) return work();
    const auto now = [] { return codegen::call("llvm.readcyclecounter", {}, DType::i64); };
    const Reg start = now();
    work();
    when(at.worker == 0, [&] {
      int64_t position = kFirstCounter + timers_->of(part);
      for (Reg amount : {now() - start, integer(1)}) {
        const codegen::Place counter{
            advance(load_pointer(at.frame, kFailure), integer(position++), DType::i64), DType::i64};
        store(counter, load(counter) + amount);
      }
    });
  }

  void emit_call(const Body& body, const RoutineCall& call, const Position& at) const {
    Regs pointers;
    const Routine& routine = plan_.routines[call.routine];
    for (int64_t slot = 0; slot < routine.pointers; ++slot) {
      if (!routine.derived.contains(slot))
        pointers.push_back(resolve(body, call.pointers[slot], at));
    }
    if (!routine.passed.empty()) {
      pointers.push_back(
          advance(constant_at(plan_.passed_constants), integer(call.first_passed), DType::u64));
    }
    codegen::call(fmt::format("routine{}", call.routine), ir::concat(pointers, at.tile));
  }

  void emit_tile(const Body& body, const Kernel& kernel, const Position& at) const {
    for (const RoutineCall& call : kernel.per_tile)
      timed(&call, at, [&] { emit_call(body, call, at); });
  }

  void emit_block(const Body& body, const Kernel& kernel, Position at) const {
    const Tiling& tiling = kernel.tiling;
    for (const RoutineCall& call : kernel.per_block) emit_call(body, call, at);
    if (tiling.depth() == 0) return emit_tile(body, kernel, at);
    const auto first_tile = [&](Reg block) {
      return block * integer(tiling.tiles()) / integer(tiling.blocks);
    };
    const Reg first = first_tile(at.block);
    for_loop(first, first_tile(at.block + 1), [&](Reg number) {
      at.tile = locate_tile(tiling, number);
      emit_tile(body, kernel, at);
    });
  }

  void emit_item(const Body& body, const Kernel& kernel, Reg frame) {
    if (kernel.tiling.depth() == 0)
      return emit_block(body, kernel, {frame, integer(0), integer(0)});
    const std::string name = outliner_.new_name("kernel");
    define_function(name, codegen::Signature{.pointers = 1, .integers = 2},
                    [&](const Regs& pointers, const Regs& integers) {
                      emit_block(body, kernel, {pointers[0], integers[0], integers[1]});
                    });
    codegen::call(kParallelFor, {codegen::address_of(name), frame, integer(kernel.tiling.blocks),
                                 integer(kernel.tiling.threads)});
  }

  static void emit_item(const Body& body, const LibraryCall& call, Reg frame) {
    const codegen::FailureRecord failures(load_pointer(frame, kFailure));
    when(failures.is_clear(), [&] {
      Regs operands = resolve(body, call.operands, frame);
      if (const auto* table = std::get_if<int64_t>(&call.extra_operand))
        operands.push_back(constant_at(*table));
      if (const auto* symbol = std::get_if<std::string>(&call.extra_operand))
        operands.push_back(codegen::address_of_external(*symbol));
      const Regs arguments = {
          constant_at(call.job), pointer_table(operands),
          pointer_table(resolve(body, call.results, frame)),
          advance_bytes(load_pointer(frame, kWorkspace), integer(call.scratch))};
      // The address of a message.
      const Reg message = codegen::call(call.symbol, arguments,
                                        call.failure ? std::optional(DType::i64) : std::nullopt);
      if (call.failure) failures.fail_if(message != 0, *call.failure, [&] { return message; });
    });
  }

  static void emit_item(const Body& body, const Require& require, Reg frame) {
    const Slots& arguments = require.arguments;
    codegen::FailureRecord(load_pointer(frame, kFailure))
        .fail_if(~load_scalar(body, arguments[1], frame), require.failure, [&] {
          return arguments.size() > 2 ? load_scalar(body, arguments[2], frame) : Reg();
        });
  }

  void emit_item(const Body& body, const Control& control, Reg frame) {
    const auto emit_body = [&](const Body& region, Reg own) { emit(region, own); };
    ControlRegions regions(plan_, body, control, frame, outliner_, emit_body);
    if (control.time_tiling) {
      emit_through_time(body, control, *control.time_tiling, frame);
    } else {
      emit_control(control.flow, regions);
    }
    regions.bring_carries_back();
  }

  void emit_through_time(const Body& body, const Control& control, const TimeTiling& tiling,
                         Reg frame) {
    const auto emit_step = [&](const Visit& visit) {
      const auto emit_stages = [&](const Body& step, Reg own) {
        int64_t stage = 0;
        for (const Item& item : step.items) {
          const auto& kernel = std::get<Kernel>(item);
          Position at{own, integer(0), visit.worker};
          if (kernel.tiling.depth() == 0) {
            emit_tile(step, kernel, at);
            continue;
          }
          visit.for_each_tile(stage++, kernel.tiling, [&](Reg number) {
            at.tile = locate_tile(kernel.tiling, number);
            emit_tile(step, kernel, at);
          });
        }
      };
      ControlRegions(plan_, body, control, visit.frame, outliner_, emit_stages)
          .emit(0, visit.row, visit.rows_done);
    };
    emit_wavefronts(outliner_.new_name("wavefront"), std::get<loop_ir::For>(control.flow), tiling,
                    frame, emit_step);
  }

  const Plan& plan_;
  const Timers* timers_;
  Outliner outliner_;
};

}  // namespace

absl::Status emit_program(const Plan& plan, Part part, const Timers* timers) {
  for (size_t i = part.first; i < part.limit; ++i) {
    TG_RETURN_IF_ERROR(emit_routine(plan.routines[i], fmt::format("routine{}", i),
                                    /*is_exported=*/!part.has_entry, plan.target));
  }
  if (!part.has_entry) return absl::OkStatus();
  for (size_t i = 0; i < plan.constants.size(); ++i) {
    codegen::define_constant(fmt::format("constant{}", i), plan.constants[i]);
  }
  const codegen::Signature entry{.pointers = 4, .integers = 0, .is_exported = true};
  define_function(kEntry, entry, [&](const Regs& pointers, const Regs&) {
    BodyEmitter(plan, timers).emit(plan.main(), pointer_table(pointers));
  });
  return absl::OkStatus();
}

}  // namespace tangram::cpu
