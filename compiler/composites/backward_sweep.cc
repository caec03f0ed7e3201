// Binomial checkpointing (Griewank and Walther's "revolve"), as one while loop. The checkpoints are
// a stack. An iteration either advances by one state, or visits one and returns to a checkpoint.
// So none takes long, and batch elements that are out of step do not wait long for each other.

#include "compiler/composites/loops.h"

namespace tangram::ir {
namespace {

Value number(int64_t n) { return integer_like(full({DType::i64, {}}, 0), n); }

// A row that is out of range reads as zero, and is not written.
Indexing row_indexing(int64_t rank) {
  Indexing indexing{.indexed = {0}, .clamps = false, .unique = true};
  for (int64_t axis = 0; axis < rank; ++axis) indexing.walks.push_back({axis + 1, axis});
  return indexing;
}

Value row_of(Value stack, Value slot) {
  const Shape shape = all_after(stack.shape(), 1);
  return gather(stack, {broadcast_in_dim(slot, shape, {})}, row_indexing(stack.rank() - 1), shape);
}

Value with_row(Value stack, Value slot, Value row) {
  return scatter(OpKind::ScatterSet, stack, row, {broadcast_in_dim(slot, row.shape(), {})},
                 row_indexing(row.rank()));
}

// How far from a checkpoint the next one is best placed, if `states` from it on are still to be
// visited, and it is in the first of `slots`. With β(s, r) = (s + r)! / (s! r!), and the least r
// for which β(s, r) covers the states, that is min(β(s, r - 1), states - β(s - 1, r - 1)).
absl::StatusOr<Value> stride(Value states, Value slots) {
  // The carries are r and β(s, r - 1).
  const auto covered = [&](const Values& own) { return own[1] * (slots + own[0]) / own[0]; };
  TG_ASSIGN_OR_RETURN(const Values least,
                      while_loop(
                          {number(1), number(1)}, std::nullopt,
                          [&](const Values& own) { return Values{own[0] + 1, covered(own)}; },
                          [&](const Values& own) { return Values{less(covered(own), states)}; }));
  return minimum(least[1], states - least[1] * slots / (slots + least[0] - 1));
}

// The carries of the sweep's loop.
struct Progress {
  Value unvisited;  // How many states are.
  Value top;        // The slot of the latest checkpoint.
  Values state;     // After its number.
  Values stacks;    // The checkpoints of each of those.
  Values carries;   // Of the visits.

  Values flat() const { return concat(Values{unvisited, top}, state, stacks, carries); }
  Progress with(const Values& all) const {
    const size_t size = state.size();
    return {all[0], all[1], first_of(all_after(all, 2), size),
            first_of(all_after(all, 2 + size), size), all_after(all, 2 + 2 * size)};
  }
};

absl::StatusOr<Progress> next_of(const Progress& now, const BackwardSweep& sweep, int64_t slots) {
  const Value here = now.state[0];
  const Value last = now.unvisited - 1;
  const Value kept = row_of(now.stacks[0], now.top);
  const Value is_due = equal(here, last);
  const Value top_after_visit = select(equal(kept, here), now.top - 1, now.top);
  const auto advance_or_visit = [&](int64_t visits) -> absl::StatusOr<Values> {
    if (!visits) {
      TG_ASSIGN_OR_RETURN(const Values state, sweep.advance(all_after(now.state, 1)));
      return concat(Values{here + 1}, state, now.carries);
    }
    TG_ASSIGN_OR_RETURN(const Values carries,
                        sweep.visit(here, all_after(now.state, 1), now.carries));
    return concat(map(now.stacks, [&](Value x) { return row_of(x, top_after_visit); }), carries);
  };
  TG_ASSIGN_OR_RETURN(const Values all, switch_on(is_due, 2, advance_or_visit));

  // A state that is visited at once needs no checkpoint.
  TG_ASSIGN_OR_RETURN(const Value distance, stride(now.unvisited - kept, number(slots) - now.top));
  const Value keeps = equal(here + 1, kept + distance) & less(here + 1, last);
  const Value slot = select(keeps, now.top + 1, number(slots));
  Progress next{.unvisited = select(is_due, last, now.unvisited),
                .top = select(is_due, top_after_visit, select(keeps, slot, now.top)),
                .state = first_of(all, now.state.size()),
                .stacks = now.stacks,
                .carries = all_after(all, now.state.size())};
  for (size_t i = 0; i < next.stacks.size(); ++i)
    next.stacks[i] = with_row(next.stacks[i], slot, next.state[i]);
  return next;
}

}  // namespace

absl::StatusOr<Values> sweep_backwards(const BackwardSweep& sweep, const Values& carries) {
  if (sweep.max_count && *sweep.max_count <= 1)
    return sweep.visit(number(0), sweep.first_state, carries);

  // With a slot for each state but the last, none is made twice. The bound that follows from that
  // spares a further derivative its memory.
  const bool keeps_all = sweep.max_count && *sweep.max_count - 1 <= sweep.slots;
  const int64_t slots = keeps_all ? *sweep.max_count - 1 : sweep.slots;
  const std::optional<int64_t> max_trips = keeps_all ? std::optional(2 * slots + 1) : std::nullopt;

  const Values state = concat(Values{number(0)}, sweep.first_state);
  const Values stacks = map(state, [&](Value x) {
    return with_row(full({x.dtype(), concat(Shape{slots}, x.shape())}, 0), number(0), x);
  });
  const Progress start{sweep.count, number(0), state, stacks, carries};
  const auto step = [&](const Values& own) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(const Progress next, next_of(start.with(own), sweep, slots));
    return next.flat();
  };
  const auto test = [&](const Values& own) {
    return Values{greater(start.with(own).unvisited, 0)};
  };
  TG_ASSIGN_OR_RETURN(const Values all, while_loop(start.flat(), max_trips, step, test));
  return start.with(all).carries;
}

}  // namespace tangram::ir
