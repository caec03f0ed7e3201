#include "compiler/ir/ranks.h"

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/ir/callee.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/op_builders.h"
#include "runtime/float_format.h"

namespace tangram::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// f32 or f64 for a float, and i32 or i64 for the rest.
DType summed_in(DType dtype) {
  if (is_inexact(dtype)) return accumulator_of(dtype);
  return size_of(dtype) <= 4 ? DType::i32 : DType::i64;
}

Value ask(std::string_view callee) {
  return across_ranks(call_spec(callee), full({DType::boolean, {}}, 0));
}

}  // namespace

bool is_collective_name(std::string_view callee) {
  constexpr std::array kNames = {kAllSum,        kAllMax,   kBroadcast, kAllGather,
                                 kReduceScatter, kAllToAll, kExchange};
  return std::ranges::count(kNames, callee) > 0;
}

bool is_collective(Op op) {
  return op.kind() == OpKind::CustomCall && is_collective_name(op.get(attr::callee));
}

bool runs_collectives(Op op) {
  return is_collective(op) || std::ranges::any_of(running_regions(op), [](Function region) {
           return runs_collectives(region);
         });
}

bool runs_collectives(Function function) {
  return std::ranges::any_of(function.ops(), [](Op op) { return runs_collectives(op); });
}

bool knows_ranks(Function function) {
  return std::ranges::any_of(function.nested_ops(), [](Op op) {
    return is_collective(op) || calls(op, kOnRanks) || calls(op, kRank) || calls(op, kRankCount);
  });
}

bool declares(Op op, Spread spread) {
  return calls(op, kOnRanks) && op.get(attr::inferred) == 0 &&
         op.get(attr::spread) == static_cast<int64_t>(spread);
}

Value across_ranks(const OpSpec& call, Value x) {
  return Builder::current().create_call(call, {x}).value()[0];
}

Value summed_across_ranks(const OpSpec& call, Value x) {
  return convert(across_ranks(call, convert(x, summed_in(x.dtype()))), x.dtype());
}

Value all_sum(Value x) { return summed_across_ranks(call_spec(kAllSum), x); }

// MPI leaves open what its maximum does with NaN, so floats travel as integers.
Value all_max(Value x) {
  const DType dtype = x.dtype();
  const OpSpec call = call_spec(kAllMax);
  if (is_float(dtype)) {
    const Value wide = convert(stop_gradient(x), accumulator_of(dtype));
    const Value bits = bitcast(wide, signed_of(size_of(wide.dtype())));
    const Value key = select(is_nan(wide), kInfinity, with_negatives_flipped(bits));
    return convert(bitcast(with_negatives_flipped(across_ranks(call, key)), wide.dtype()), dtype);
  }
  const Value wide = convert(x, DType::i64);
  const Value flip = integer_like(wide, dtype == DType::u64 ? INT64_MIN : 0);
  return convert(across_ranks(call, wide ^ flip) ^ flip, dtype);
}

Value this_rank() { return ask(kRank); }
Value rank_count() { return ask(kRankCount); }

Value per_rank(Value x) {
  const DType wide = accumulator_of(x.dtype());
  const Value count = broadcast_in_dim(convert(rank_count(), wide), x.shape(), {});
  return convert(convert(x, wide) / count, x.dtype());
}

Value on_ranks(Value x, Spread spread, bool is_inferred) {
  return across_ranks(call_spec(kOnRanks, {{attr::spread, static_cast<int64_t>(spread)},
                                           {attr::inferred, int64_t{is_inferred}}}),
                      x);
}

}  // namespace tangram::ir
