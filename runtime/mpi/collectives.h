#ifndef RUNTIME_MPI_COLLECTIVES_H_
#define RUNTIME_MPI_COLLECTIVES_H_

#include <cstdint>

#include "runtime/mpi/world.h"

namespace tangram::runtime::mpi {

// compiler/ir/ranks.h says what each does.
enum class Collective : int64_t {
  kSum,
  kMax,
  kBroadcast,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kExchange,
  kRank,
  kRankCount
};

enum class Number : int64_t { kF32, kF64, kI32, kI64 };

struct Job {
  Collective kind;
  Number number;  // For a reduction.
  int64_t bytes;  // Of a whole tensor, or of one row where that has a row for each partner.
  int64_t ranks;  // That the shapes are for, or 0 if they serve any number.
  int64_t root;
  // An exchange's neighbours are `stride` ranks apart, on a line of `extent` ranks; 0 takes all
  // that are left.
  int64_t stride;
  int64_t extent;
  int64_t wraps;
  int64_t has_token;  // As a second operand and result.
};

inline int64_t bytes_of(Number number) {
  return number == Number::kF32 || number == Number::kI32 ? 4 : 8;
}

// Why the job cannot run on these ranks, or null.
const char* check_job(const Job& job, const World& world);
// The rank on `side`, -1 or 1, in an exchange, or -1 if there is none.
int neighbour(const Job& job, const World& world, int side);

// A FallibleFunction (runtime/call.h).
extern "C" const char* tangram_collective(const Job* job, const void* const* operands,
                                          void* const* results, void* scratch);

}  // namespace tangram::runtime::mpi

#endif  // RUNTIME_MPI_COLLECTIVES_H_
