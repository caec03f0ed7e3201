#include "compiler/codegen/cpu/emit_program.h"

#include <span>
#include <variant>

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/emit_routine.h"
#include "compiler/ir/status.h"
#include "compiler/passes/arena.h"

namespace tangram::cpu {
namespace {

using codegen::integer;
using codegen::Reg;
using codegen::Regs;
using passes::Home;

// A frame is a table of what the entry function takes. Each region has one of its own.
enum FrameSlot { kArguments, kResults, kWorkspace, kFailure };

// LLVM takes more than linear time over a long function.
constexpr size_t kItemsPerFunction = 32;

struct Position {
  Reg frame;
  Reg block;
  Reg worker;
  Regs tile = {};  // As a routine takes it.
};

Reg resolve(const Body& body, const Pointer& pointer, const Position& at) {
  const passes::Buffer& buffer = body.buffers[pointer.buffer];
  switch (buffer.home) {
    case Home::kArgument: return load_pointer(load_pointer(at.frame, kArguments), buffer.position);
    case Home::kResult: return load_pointer(load_pointer(at.frame, kResults), buffer.position);
    case Home::kConstant: return codegen::address_of(fmt::format("constant{}", buffer.position));
    case Home::kWorkspace: break;
  }
  Reg offset = integer(pointer.offset);
  const auto add = [&](Reg count, int64_t bytes) {
    if (bytes != 0) offset = offset + count * integer(bytes);
  };
  add(at.block, pointer.per_block);
  add(at.worker, pointer.per_worker);
  if (!at.tile.empty()) add(at.tile[at.tile.size() - 2], pointer.per_row);
  return advance_bytes(load_pointer(at.frame, kWorkspace), offset);
}

Regs locate_tile(const Tiling& tiling, Reg number) {
  const auto take_digit = [&](int64_t base) {
    const Reg rest = number / integer(base);
    const Reg digit = number - rest * integer(base);
    number = rest;
    return digit;
  };
  const int64_t last = tiling.outer.back();
  const Reg begin = take_digit(passes::ceil_div(last, tiling.rows)) * integer(tiling.rows);
  Regs tile = {begin, min(begin + integer(tiling.rows), integer(last))};
  for (int64_t loop = tiling.depth() - 2; loop >= 0; --loop) {
    tile.insert(tile.begin(), take_digit(tiling.outer[loop]));
  }
  return tile;
}

class BodyEmitter {
 public:
  BodyEmitter(const Plan& plan, const Timers* timers) : plan_(plan), timers_(timers) {}

  void emit(const Body& body, Reg frame) {
    const std::span items(body.items);
    if (items.size() <= kItemsPerFunction) return emit_items(body, items, frame);
    for (size_t first = 0; first < items.size(); first += kItemsPerFunction) {
      const std::string name = fmt::format("part{}", functions_++);
      define_function(name, codegen::Signature{.pointers = 1, .integers = 0},
                      [&](const Regs& own, const Regs&) {
                        emit_items(
                            body,
                            items.subspan(first, std::min(kItemsPerFunction, items.size() - first)),
                            own[0]);
                      });
      codegen::call(name, {frame});
    }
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

  static void emit_call(const Body& body, const Call& call, const Position& at) {
    Regs pointers;
    for (const Pointer& pointer : call.pointers) pointers.push_back(resolve(body, pointer, at));
    codegen::call(fmt::format("routine{}", call.routine), ir::join(pointers, at.tile));
  }

  void emit_tile(const Body& body, const Kernel& kernel, const Position& at) const {
    for (const Call& call : kernel.per_tile) timed(&call, at, [&] { emit_call(body, call, at); });
  }

  void emit_block(const Body& body, const Kernel& kernel, Position at) const {
    const Tiling& tiling = kernel.tiling;
    for (const Call& call : kernel.per_block) emit_call(body, call, at);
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

  void emit_items(const Body& body, std::span<const std::variant<Kernel, Control>> items,
                  Reg frame) {
    const auto emit_timed = [&](const auto& own) {
      timed(&own, {frame, integer(0), integer(0)}, [&] { this->emit_item(body, own, frame); });
    };
    for (const auto& item : items) std::visit(emit_timed, item);
  }

  void emit_item(const Body& body, const Kernel& kernel, Reg frame) {
    if (kernel.tiling.depth() == 0)
      return emit_block(body, kernel, {frame, integer(0), integer(0)});
    const std::string name = fmt::format("kernel{}", functions_++);
    define_function(name, codegen::Signature{.pointers = 1, .integers = 2},
                    [&](const Regs& pointers, const Regs& integers) {
                      emit_block(body, kernel, {pointers[0], integers[0], integers[1]});
                    });
    codegen::call(kParallelFor, {codegen::address_of(name), frame, integer(kernel.tiling.blocks),
                                 integer(kernel.tiling.threads)});
  }

  void emit_item(const Body& body, const Control& control, Reg frame) {
    using Slots = std::vector<passes::Step::Slot>;
    const passes::Step& step = control.step;
    const Regs pointers = ir::each(control.pointers, [&](const Pointer& pointer) {
      return resolve(body, pointer, {frame, integer(0), integer(0)});
    });
    const Reg workspace =
        advance_bytes(load_pointer(frame, kWorkspace), integer(control.workspace));
    const codegen::Place failure{load_pointer(frame, kFailure), DType::i64};

    const auto pointers_to = [&](const Slots& slots, Reg row = {}) {
      return ir::each(slots, [&](const passes::Step::Slot& slot) {
        if (slot.buffer < 0) return workspace;  // Never read.
        return slot.row_bytes == 0
                   ? pointers[slot.buffer]
                   : advance_bytes(pointers[slot.buffer], row * integer(slot.row_bytes));
      });
    };
    if (ir::is_matrix_op(step.spec.kind)) {
      codegen::call(kRunMatrixJob, {codegen::address_of(fmt::format("constant{}", control.job)),
                                    pointer_table(pointers_to(step.arguments)),
                                    pointer_table(pointers_to(step.results)), workspace});
      return;
    }
    const auto run_on = [&](size_t region, const Regs& arguments, const Regs& results) {
      emit(plan_.bodies[control.regions[region]],
           codegen::pointer_table(
               {pointer_table(arguments), pointer_table(results), workspace, failure.pointer}));
    };
    const auto run = [&](size_t region, const Slots& results) {
      run_on(region, pointers_to(step.arguments), pointers_to(results));
    };
    const auto condition = [&] {
      return codegen::load({pointers[step.condition.buffer],
                            body.buffers[control.pointers[step.condition.buffer].buffer].dtype});
    };

    switch (step.spec.kind) {
      case ir::OpKind::Scan: {
        const int64_t length = step.spec.integer("length");
        const Body& region = plan_.bodies[control.regions[0]];
        const auto for_each_alternating = [&](auto visit) {
          for (size_t i = 0; i < control.spares.size(); ++i) {
            const passes::Buffer& carry = region.buffers[region.alternating[i]];
            visit(carry, pointers[step.results[carry.position].buffer],
                  advance_bytes(workspace, integer(control.spares[i])));
          }
        };
        for_loop(integer(0), integer(length), [&](Reg count) {
          const Reg row = step.spec.integer("reverse") != 0 ? integer(length - 1) - count : count;
          Regs arguments = pointers_to(step.arguments, row);
          Regs results = pointers_to(step.results, row);
          for_each_alternating([&](const passes::Buffer& carry, Reg own, Reg spare) {
            const Reg is_even = (count & 1) == 0;
            arguments[carry.replaces.value()] = select(is_even, own, spare);
            results[carry.position] = select(is_even, spare, own);
          });
          run_on(0, arguments, results);
        });
        if (length % 2 == 0) return;
        return for_each_alternating([&](const passes::Buffer& carry, Reg own, Reg spare) {
          codegen::call("memcpy", {own, spare, integer(carry.byte_size())});
        });
      }
      case ir::OpKind::While: {
        // After a failure the values mean nothing, and might keep a loop going for ever.
        const auto test = [&] {
          run(1, {step.condition});
          const Reg goes_on = condition();
          return goes_on & (load(failure) == 0);
        };
        return codegen::while_loop(test, [&] { run(0, step.results); });
      }
      case ir::OpKind::Switch:
        return codegen::switch_on(condition(), control.regions.size(),
                                  [&](size_t i) { run(i, step.results); });
      case ir::OpKind::Require: {
        const Reg is_first = load(failure) == 0;
        return when(is_first & ~condition(), [&] {
          store(failure, integer(control.failure));
          if (step.arguments.size() < 3) return;
          codegen::store({advance(failure.pointer, integer(1), DType::i64), DType::i64},
                         codegen::load({pointers[step.arguments[2].buffer], DType::i64}));
        });
      }
      case ir::OpKind::Print:
        return when(load(failure) == 0, [&] {
          codegen::call(kRunPrint, {codegen::address_of(fmt::format("constant{}", control.job)),
                                    pointer_table(pointers_to(step.arguments))});
        });
      default: return run(0, step.results);
    }
  }

  const Plan& plan_;
  const Timers* timers_;
  int64_t functions_ = 0;
};

}  // namespace

absl::Status emit_program(const Plan& plan, Part part, const Timers* timers) {
  for (size_t i = part.first; i < part.limit; ++i) {
    TG_RETURN_IF_ERROR(emit_routine(plan.routines[i], fmt::format("routine{}", i),
                                    /*is_exported=*/!part.has_entry));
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
