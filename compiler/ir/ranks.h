// The calls by which the ranks of a job, which all run one function, work together.

#ifndef COMPILER_IR_RANKS_H_
#define COMPILER_IR_RANKS_H_

#include <string>
#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// The collectives. Each takes one tensor, and after lower-checks a token, and is an effect
// (effects.h). Where a tensor has a row for each rank, that is its first axis.
inline constexpr std::string_view kAllSum = "all_sum";
inline constexpr std::string_view kAllMax = "all_max";  // Of integers.
inline constexpr std::string_view kBroadcast = "broadcast";
inline constexpr std::string_view kAllGather = "all_gather";
inline constexpr std::string_view kReduceScatter = "reduce_scatter";
inline constexpr std::string_view kAllToAll = "all_to_all";
// Row 0 goes to the neighbour below, and row 1 to that above. The result's row 0 comes from below,
// and row 1 from above; a row is zero if there is no neighbour.
inline constexpr std::string_view kExchange = "exchange";

// An i32 each, from an operand that they ignore.
inline constexpr std::string_view kRank = "rank";
inline constexpr std::string_view kRankCount = "rank_count";

// Its operand, with a statement of its Spread.
inline constexpr std::string_view kOnRanks = "on_ranks";

namespace attr {
inline constexpr Key<int64_t> root{"root"};
inline constexpr Key<int64_t> rank_count{"rank_count"};
inline constexpr Key<int64_t> rank_stride{"rank_stride"};
inline constexpr Key<int64_t> rank_extent{"rank_extent"};
inline constexpr Key<int64_t> wraps{"wraps"};
inline constexpr Key<int64_t> spread{"spread"};
// The compiler has worked it out for a function's result. It says nothing of the arguments.
inline constexpr Key<int64_t> inferred{"inferred"};
}  // namespace attr

// What is known of a value across the ranks.
enum class Spread : int64_t {
  kReplicated,  // It is the same on all.
  kUndeclared,  // It is if some arguments are, of which nothing has been said.
  kLocal,       // Each has its own.
};

bool is_collective_name(std::string_view callee);
bool is_collective(Op op);
// In its regions too, but not in a rule.
bool runs_collectives(Op op);
bool runs_collectives(Function function);
// Whether it has any of the calls above.
bool knows_ranks(Function function);
// Whether `op` is the program's own statement that a value has this spread.
bool declares(Op op, Spread spread);

// ---- Op builders

// `call` is one of the above, and takes the type of `x`.
Value across_ranks(const OpSpec& call, Value x);
// In the type of `x`, which may be any number's. f16 and bf16 are added in f32.
Value summed_across_ranks(const OpSpec& call, Value x);
Value all_sum(Value x);
// Of bools, integers or floats. NaN beats every number. It has no derivative.
Value all_max(Value x);
Value this_rank();
Value rank_count();
// `x`, over the number of ranks.
Value per_rank(Value x);
Value on_ranks(Value x, Spread spread, bool is_inferred = false);

}  // namespace tangram::ir

#endif  // COMPILER_IR_RANKS_H_
