#ifndef COMPILER_LOOP_IR_ARENA_H_
#define COMPILER_LOOP_IR_ARENA_H_

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/array.h"

namespace tangram::loop_ir {

// More than any machine has. A sum of sizes stops here, rather than overflow.
inline constexpr int64_t kTooManyBytes = int64_t{1} << 56;

// Memory that is needed from step `first` through step `last`.
struct Lifetime {
  int64_t bytes;
  int64_t first;
  int64_t last;
};

struct Arena {
  Ints offsets;  // Multiples of kAlignment.
  int64_t bytes = 0;
};

// Places each lifetime so that those that overlap in time do not in memory. If that takes
// kTooManyBytes or more, the arena has that size, and its offsets mean nothing.
Arena plan_arena(std::span<const Lifetime> lifetimes);

// Puts guests, the largest first, into memory that is free for a while, one at a time in each room.
// Returns the positions of each such guest and its room.
std::vector<std::pair<int64_t, int64_t>> fill_rooms(
    std::span<const Lifetime> rooms, std::span<const Lifetime> guests,
    absl::FunctionRef<bool(int64_t guest, int64_t room)> suits);

// Refuses a workspace that has reached kTooManyBytes.
absl::Status check_workspace(int64_t bytes);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_ARENA_H_
