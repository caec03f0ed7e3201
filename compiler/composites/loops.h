// Loops that are composed from others.

#ifndef COMPILER_COMPOSITES_LOOPS_H_
#define COMPILER_COMPOSITES_LOOPS_H_

#include "compiler/ir/control.h"

namespace tangram::ir {

// As `scan`, in checkpointed blocks of about √length steps. Reverse mode then keeps the carries
// between the blocks, and the residuals of one block.
absl::StatusOr<Values> scan_in_blocks(const Values& carries, const Values& inputs, int64_t length,
                                      bool reverse, Body body);

struct Counted {
  Values results;
  Value trips;  // An i64 scalar. Below zero it means none.
};

// A while loop and its trip count. With a bound, it fails at run time rather than exceed that.
absl::StatusOr<Counted> counted_while(const Control& loop);

// `trips`, which a call fails on if it exceeds the bound.
Value within_bound(Value trips, int64_t max_trips);

// A while loop of `trips` iterations. counted_while() need not run such a loop to count them.
absl::StatusOr<Values> repeat(Value trips, const Values& carries, std::optional<int64_t> max_trips,
                              Body step);

// The part of a loop's body that its outputs depend on, in any iteration.
class BodyForOutputs {
 public:
  // `body` takes the operands of `loop`, and gives its carries and then the outputs. The operands
  // at the positions `zeros` are zero in every iteration.
  BodyForOutputs(const Control& loop, Function body, const Ints& zeros = {});

  // The operands of the loop that this part reads.
  const Values& invariants() const { return operands_.invariants; }
  const Values& carries() const { return operands_.carries; }

  // Inlines it on values for those. Gives the next of those carries, and then the outputs.
  Values call(const Values& invariants, const Values& carries) const;

 private:
  Function body_;
  Roles<Value> operands_;
  Ints arguments_;
  Ints results_;
};

// Visits the states of an iteration from the last to the first, and keeps only a few at a time.
struct BackwardSweep {
  Value count;  // Of the states: an i64 scalar.
  std::optional<int64_t> max_count;
  int64_t slots;  // How many it may keep: one or more.
  Values first_state;
  // From a state to the next.
  Body advance;
  // Takes a state's number, the state and the carries. Gives the carries for the state before.
  absl::FunctionRef<absl::StatusOr<Values>(Value number, const Values& state,
                                           const Values& carries)>
      visit;
};

// Gives the carries of the last visit. With s slots, it advances from no state more than r times
// if there are at most (s + r)! / (s! r!).
absl::StatusOr<Values> sweep_backwards(const BackwardSweep& sweep, const Values& carries);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_LOOPS_H_
