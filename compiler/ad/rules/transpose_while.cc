// A while loop is transposed in blocks of iterations, from the last block to the first. A block is
// a scan that stacks its residuals, and a scan back through those. The coefficients that the loop
// carries into a block are made again from checkpoints, so the memory is the same for any trip
// count.

#include <algorithm>

#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/composites/loops.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"
#include "compiler/ir/ranks.h"

namespace tangram::ad {
namespace {

using ir::Control;
using ir::Value;
using ir::Values;
using Operand = LinearOp::Operand;
using Operands = std::vector<Operand>;

// ---- Sizes

// The checkpoints get about this much memory, and a block's residuals as much again.
constexpr double kBytesToKeep = 1 << 20;
// With fewer, a thousand iterations would take more than five forward passes.
constexpr double kFewestSlots = 8;
// Even the shortest loop clears every slot, and idles through the rest of its block.
constexpr double kMostSlots = 32;
constexpr double kLongestBlock = 32;
// Sizes are chosen before a symbolic extent is known.
constexpr int64_t kAssumedExtent = 1 << 12;

// At least those of a counter.
double bytes_of(const Values& values) {
  double total = 0;
  for (Value value : values) {
    auto bytes = static_cast<double>(size_of(value.dtype()));
    for (const ir::Extent& extent : value.shape())
      bytes *= static_cast<double>(extent.bound().value_or(kAssumedExtent));
    total += bytes;
  }
  return std::max<double>(total, sizeof(int64_t));
}

// Those that an iteration may update in a few places, for far less than it costs to copy them.
Values scattered_into(Values carries, ir::Function body) {
  const std::vector<ir::Op> ops = body.nested_ops();
  std::erase_if(carries, [&](Value carry) {
    return std::ranges::none_of(ops, [&](ir::Op op) {
      return ir::is_scatter(op.kind()) && op.result().dtype() == carry.dtype() &&
             count_of(op.result().shape()) == count_of(carry.shape());
    });
  });
  return carries;
}

struct Sizes {
  int64_t block;  // In iterations.
  int64_t slots;
};

constexpr Sizes kSizesAcrossRanks = {.block = 8, .slots = 16};

Sizes sizes_for(double carries, double scattered_carries, double residuals,
                std::optional<int64_t> max_trips) {
  const double slots = std::clamp(kBytesToKeep / carries, kFewestSlots, kMostSlots);
  const double fitting = std::max(kBytesToKeep, slots * carries) / residuals;
  // A block has to be worth the copies of its carries.
  const double worthwhile = 2 * scattered_carries / residuals;
  const double block = std::max(std::clamp(fitting, 1.0, kLongestBlock), worthwhile);
  // One block for all costs little more to set up than the checkpoints, and saves a pass.
  const bool takes_one = max_trips && static_cast<double>(*max_trips) <=
                                          std::max(2 * block, kFewestSlots * worthwhile);
  return {takes_one ? *max_trips : static_cast<int64_t>(std::min<double>(block, ir::kMaxElements)),
          static_cast<int64_t>(slots)};
}

// ---- Iterations

// The iterations of a loop, as functions of their state, which is the carries that the residuals
// depend on, and of their cotangents: the sums of the invariants', and then the carries'.
class Iterations {
 public:
  // `body` is linearized in `wrt`, the first `summed` of which are invariants. `loop` has zeros at
  // the positions `linear`.
  Iterations(const Control& loop, const Linearized& body, const Ints& linear, size_t summed)
      : linear_(body.linear),
        primal_(loop, body.primal, linear),
        summed_(summed),
        models_(all_after(values_of(body.primal.results()), loop.carries.size())) {
    const Values arguments = values_of(body.primal.arguments());
    assign(invariants_, first_of(arguments, loop.invariants.size()), loop.invariants);
  }

  const Values& first_state() const { return primal_.carries(); }

  // Those that differ from one iteration to the next.
  double bytes_of_residuals() const {
    Values stacked = models_;
    std::erase_if(stacked, [&](Value x) { return invariants_.contains(x); });
    return bytes_of(stacked);
  }

  absl::StatusOr<Values> advance(const Values& state, int64_t length) const {
    return scan(state, {}, length, /*reverse=*/false, [&](const Values& own) {
      return first_of(primal_.call(primal_.invariants(), own), state.size());
    });
  }

  // The cotangents before a block, from those after it. `is_made` has a flag for each iteration.
  absl::StatusOr<Values> pull_back_block(const Values& state, const Values& cotangents,
                                         Value is_made) const {
    const ir::Extent length = is_made.shape()[0];
    const auto forwards = [&](const Values& own) {
      const Values before = first_of(own, state.size());
      return switch_on(own.back(), 2, [&](int64_t runs) {
        return runs ? primal_.call(primal_.invariants(), before) : concat(before, idle_residuals());
      });
    };
    TG_ASSIGN_OR_RETURN(const Values stacked,
                        scan(state, {is_made}, length, /*reverse=*/false, forwards));
    const auto backwards = [&](const Values& own) {
      const Values after = first_of(own, cotangents.size());
      const Values rows = all_after(own, cotangents.size());
      return switch_on(rows[0], 2, [&](int64_t runs) {
        return runs ? pull_back_one(after, all_after(rows, 1)) : after;
      });
    };
    return scan(cotangents, concat(Values{is_made}, all_after(stacked, state.size())), length,
                /*reverse=*/true, backwards);
  }

 private:
  // An invariant is the same in both branches, and so is not stacked.
  Values idle_residuals() const {
    return map(models_, [&](Value x) {
      return invariants_.contains(x) ? invariants_.at(x) : zeros_like(x);
    });
  }

  absl::StatusOr<Values> pull_back_one(const Values& cotangents, const Values& residuals) const {
    std::vector<Accumulator> accumulators(cotangents.size());
    Operands arguments;
    Cotangents seeds;
    for (size_t i = 0; i < cotangents.size(); ++i) {
      arguments.push_back({linear_.arguments()[i].value.type(), Value(), &accumulators[i]});
      if (i < summed_) {
        accumulators[i].restore(arguments[i].type, Cotangent(cotangents[i]));
      } else {
        seeds.emplace_back(Cotangent(cotangents[i]));
      }
    }
    for (Value residual : residuals) arguments.push_back({residual.type(), residual});
    TG_RETURN_IF_ERROR(pull_back(linear_, arguments, seeds));
    Values before;
    for (size_t i = 0; i < cotangents.size(); ++i) {
      before.push_back(i < summed_ ? accumulators[i].lend(arguments[i].type).settled()
                                   : accumulators[i].settled(arguments[i].type));
    }
    return before;
  }

  ir::Function linear_;
  ir::BodyForOutputs primal_;
  size_t summed_;
  Values models_;                   // The residuals, in the body's primal function.
  ir::ValueMap<Value> invariants_;  // From there to the loop's operands.
};

// The cotangents before the first iteration, from those after the last.
absl::StatusOr<Values> pull_back_all(const Control& loop, const Iterations& iterations,
                                     const Values& cotangents) {
  const std::optional<int64_t> bound = loop.max_trips();
  TG_ASSIGN_OR_RETURN(const ir::Counted counted, counted_while(loop));
  const Value trips = bound ? within_bound(counted.trips, *bound) : counted.trips;
  const Values& state = iterations.first_state();
  // Ranks have to repeat the same iterations, though their tensors may differ in size.
  const Sizes sizes =
      runs_collectives(loop.op)
          ? kSizesAcrossRanks
          : sizes_for(bytes_of(state), bytes_of(scattered_into(state, loop.regions[0])),
                      iterations.bytes_of_residuals(), bound);
  const int64_t block = std::max<int64_t>(sizes.block, 1);
  const Value length = integer_like(trips, block);

  const auto advance = [&](const Values& from) { return iterations.advance(from, block); };
  const auto visit = [&](Value number, const Values& from, const Values& after) {
    const Value left = broadcast_in_dim(trips - number * length, {block}, {});
    return iterations.pull_back_block(from, after, less(iota(left.type(), 0), left));
  };
  return sweep_backwards(
      ir::BackwardSweep{
          .count = (trips + length - 1) / length,
          .max_count = bound ? std::optional((*bound + block - 1) / block) : std::nullopt,
          .slots = sizes.slots,
          .first_state = state,
          .advance = advance,
          .visit = visit},
      cotangents);
}

}  // namespace

absl::Status transpose_while(ir::Op op, const Operands& operands, const Cotangents& results,
                             const ir::ValueSet& linear) {
  const Control loop(op, at_zero(operands));
  const int64_t first_carry = std::ssize(loop.invariants);
  const Values arguments = values_of(loop.regions[0].arguments());
  const Ints zeros = positions_among(arguments, linear);
  const ir::ValueSet reached = ir::Flow({op}).upstream(
      pick(op.results(), ir::positions_where(results, &std::optional<Cotangent>::has_value)));
  const Ints wrt = ir::pick(zeros, positions_among(pick(arguments, zeros), reached));
  Ints of;
  Values cotangents;
  for (int64_t i : wrt) {
    const Operand& x = operands[i];
    if (i < first_carry) {
      cotangents.push_back(x.accumulator->lend(x.type).settled());
    } else {
      const std::optional<Cotangent>& seed = results[of.emplace_back(i - first_carry)];
      cotangents.push_back(seed ? seed->settled() : ir::full(x.type, 0));
    }
  }

  // The body is its own derivative, and taking that parts its coefficients from its linear values.
  TG_ASSIGN_OR_RETURN(const Linearized body,
                      linearize(loop.regions[0], wrt, of, ir::all_axes(first_carry)));
  erase_effects(body.primal);
  const Iterations iterations(loop, body, zeros, wrt.size() - of.size());
  TG_ASSIGN_OR_RETURN(cotangents, pull_back_all(loop, iterations, cotangents));

  for (size_t i = 0; i < wrt.size(); ++i) {
    const Operand& x = operands[wrt[i]];
    if (wrt[i] < first_carry) {
      x.accumulator->restore(x.type, Cotangent(cotangents[i]));
    } else if (x.is_linear()) {
      *x.accumulator += Cotangent(cotangents[i]);
    }
  }
  return absl::OkStatus();
}

}  // namespace tangram::ad
