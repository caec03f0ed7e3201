#include "compiler/codegen/cpu/emit_program.h"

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

// A frame is a table of the entry function's three arguments.
enum FrameSlot { kArguments, kResults, kWorkspace };

// LLVM takes more than linear time over a long function.
constexpr size_t kKernelsPerFunction = 32;

struct Position {
  Reg frame;
  Reg block;
  Reg worker;
  Regs tile = {};  // As a routine takes it.
};

Reg resolve(const Plan& plan, const Pointer& pointer, const Position& at) {
  const passes::Buffer& buffer = plan.buffers[pointer.buffer];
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

void emit_calls(const Plan& plan, const std::vector<Call>& calls, const Position& at) {
  for (const Call& call : calls) {
    Regs pointers;
    for (const Pointer& pointer : call.pointers) pointers.push_back(resolve(plan, pointer, at));
    codegen::call(fmt::format("routine{}", call.routine), ir::join(pointers, at.tile));
  }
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

void emit_block(const Plan& plan, const Kernel& kernel, Position at) {
  const Tiling& tiling = kernel.tiling;
  emit_calls(plan, kernel.per_block, at);
  const auto first_tile = [&](Reg block) {
    return block * integer(tiling.tiles()) / integer(tiling.blocks);
  };
  const Reg first = first_tile(at.block);
  for_loop(first, first_tile(at.block + 1), [&](Reg number) {
    at.tile = locate_tile(tiling, number);
    emit_calls(plan, kernel.per_tile, at);
  });
}

void emit_kernel(const Plan& plan, size_t number, Reg frame) {
  const Kernel& kernel = plan.kernels[number];
  if (kernel.tiling.depth() == 0) {
    emit_calls(plan, kernel.per_tile, {frame, integer(0), integer(0)});
    return;
  }
  const std::string name = fmt::format("kernel{}", number);
  define_function(name, codegen::Signature{.pointers = 1, .integers = 2},
                  [&](const Regs& pointers, const Regs& integers) {
                    emit_block(plan, kernel, {pointers[0], integers[0], integers[1]});
                  });
  codegen::call(kParallelFor, {codegen::address_of(name), frame, integer(kernel.tiling.blocks),
                               integer(kernel.tiling.threads)});
}

}  // namespace

absl::Status emit_program(const Plan& plan) {
  for (size_t i = 0; i < plan.constants.size(); ++i) {
    codegen::define_constant(fmt::format("constant{}", i), plan.constants[i]);
  }
  for (size_t i = 0; i < plan.routines.size(); ++i) {
    TG_RETURN_IF_ERROR(emit_routine(plan.routines[i], fmt::format("routine{}", i)));
  }
  const codegen::Signature entry{.pointers = 3, .integers = 0, .is_exported = true};
  define_function(kEntry, entry, [&](const Regs& pointers, const Regs&) {
    const Reg frame = pointer_table(pointers);
    for (size_t first = 0; first < plan.kernels.size(); first += kKernelsPerFunction) {
      const std::string name = fmt::format("kernels_from{}", first);
      const size_t end = std::min(first + kKernelsPerFunction, plan.kernels.size());
      define_function(name, codegen::Signature{.pointers = 1, .integers = 0},
                      [&](const Regs& own, const Regs&) {
                        for (size_t number = first; number < end; ++number)
                          emit_kernel(plan, number, own[0]);
                      });
      codegen::call(name, {frame});
    }
  });
  return absl::OkStatus();
}

}  // namespace tangram::cpu
