// The loop IR: buffers, and the statements that fill them. Each buffer holds one value. printer.h
// shows a program, and verifier.h has its rules.

#ifndef COMPILER_LOOP_IR_PROGRAM_H_
#define COMPILER_LOOP_IR_PROGRAM_H_

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/functional/function_ref.h>

#include "compiler/loop_ir/nest.h"

namespace tangram::loop_ir {

enum class StorageClass { kArgument, kResult, kConstant, kWorkspace };

// The elements of a materialized value, an argument or a constant.
struct Buffer {
  DType dtype;
  Ints shape;
  Ints order;  // Its axes, from the outermost in memory.
  StorageClass storage_class = StorageClass::kWorkspace;
  int64_t position = 0;  // Among the arguments, the results or the constants.
  // For listings alone: why it is in memory, and why its writer is apart from a nest that reads it.
  std::string_view reason = {};
  std::string_view why_not_fused = {};
  ir::Location location = {};
  // The buffer whose memory it uses, if not its own. See optimize/in_place.h.
  std::optional<int64_t> storage = std::nullopt;
  // For a result: the argument, by its buffer, in whose memory it has to end up.
  std::optional<int64_t> replaces = std::nullopt;

  bool is_recomputed = false;  // It is a copy of another, for one group.

  int64_t byte_size() const { return product(shape) * size_of(dtype); }
  Ints strides() const;
};

// The elements of `buffer` in memory order, with the given flat index.
Access flat_access(int64_t id, const Buffer& buffer, const Index& index);

// ---- Statements, beside Nest

// Nests that can run tile by tile: their first `depth` loops have the same extents, and whatever
// one reads of another's outputs was written at the same counters of those loops.
struct Group {
  std::vector<Nest> nests;
  int64_t depth;
};

// From here on, `to` has the memory and the elements of `from`, which nothing reads again.
struct Alias {
  int64_t from;
  int64_t to;
};

// A whole, row-major buffer, or in a scan one row of it at a time.
struct Slot {
  int64_t buffer = -1;    // None, for a tensor without elements.
  int64_t row_bytes = 0;  // How far it moves with each row of a scan.
};
using Slots = std::vector<Slot>;

// What the statements that run between kernels have in common. A buffer that one updates in place,
// such as a carry's, is both an argument and a result.
struct Step {
  Slots arguments;
  Slots results;
  ir::Location location = {};
};

// A tg.custom_call.
struct Call : Step {
  ir::OpSpec spec;
  ir::Types operands;
};

// It passes its first argument on, and shows the others.
struct Print : Step {
  std::string message;
  ir::Types values;
};

// It passes its first argument on, and fails unless the second is true. A third ends the message.
struct Require : Step {
  std::string message;
};

// Runs its one region for each row.
struct For {
  int64_t length;
  bool is_reversed;
};
// Runs the first region for as long as the second sets the condition.
struct While {};
// Runs the region that the condition numbers, or else the nearest.
struct Switch {};
// Runs its one region, which only fusion must not see into.
struct Once {};
using ControlFlow = std::variant<For, While, Switch, Once>;

struct Block;

// Its slots are the arguments and the results of its regions.
struct Control : Step {
  ControlFlow flow;
  Slot condition;
  std::vector<Block> regions;

  Slots results_of(size_t region) const {
    return std::holds_alternative<While>(flow) && region == 1 ? Slots{condition} : results;
  }
};

// Fusion turns each Nest into part of a Group.
using Statement = std::variant<Nest, Group, Alias, Call, Print, Require, Control>;

// A function or a region, with its statements in an order in which they can run.
struct Block {
  std::vector<Buffer> buffers;
  std::vector<Array> constants;
  std::vector<Statement> statements;
  // Of a loop's step: the results that cannot be computed over their arguments. Each has two
  // places, which change roles with every iteration.
  Ints alternating = {};

  // The buffer whose memory `id` uses.
  int64_t storage_of(int64_t id) const { return buffers[id].storage.value_or(id); }
};

// The buffers, ascending, each once.
Ints reads_of(const Statement& statement);
Ints writes_of(const Statement& statement);
Ints reads_of(const Nest& nest);

// Visits `block`, and each region in it with the Control that has it.
void for_each_block(Block& block, absl::FunctionRef<void(Block&, const Control* owner)> visit,
                    const Control* owner = nullptr);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_PROGRAM_H_
