#include "compiler/composites/loops.h"

#include <cmath>

#include "compiler/composites/indexing.h"

namespace tangram::ir {
namespace {

Value step_number(int64_t number) { return integer_like(full({DType::i64, {}}, 0), number); }

Value rows_from(Value scanned_tensor, Value first, int64_t count) {
  const Shape shape = concat(Shape{count}, all_after(scanned_tensor.shape(), 1));
  return gather(scanned_tensor, {broadcast_in_dim(first, shape, {})},
                {.indexed = {0}, .walks = walks_in_step(scanned_tensor.rank()), .unique = true},
                shape);
}

// Near the square root. One that leaves steps over needs a second copy of the body for those.
int64_t block_size(int64_t length) {
  const auto root = static_cast<int64_t>(std::sqrt(length));
  for (int64_t size = root; 2 * size > root; --size) {
    if (length % size == 0 && size > 1) return size;
  }
  return root;
}

// Whether the loop goes on from `state`: its carries, and then the iterations that it has made.
Value checked_test(const Control& loop, const Values& state, int64_t max_trips) {
  const Value goes_on = loop.call(1, first_of(state, loop.carries.size()))[0];
  return require(
      goes_on, logical_not(goes_on) | less(state.back(), step_number(max_trips)),
      fmt::format(
          "a while loop needs more than the {} iterations that its derivative was told to allow\n"
          "help: take the derivative again, with a higher `max_trips` or --max-trips",
          max_trips));
}

}  // namespace

absl::StatusOr<Values> scan_in_blocks(const Values& carries, const Values& inputs, int64_t length,
                                      bool reverse, Body body) {
  if (length < 4) return scan(carries, inputs, length, reverse, body);
  const int64_t size = block_size(length);
  const int64_t blocks = length / size;
  const int64_t rest = length % size;
  const size_t count = carries.size();

  // A block reads its rows itself, so that the inputs' cotangents add up in place.
  const auto block = [&](const Values& state, Value first, int64_t steps) {
    return checkpoint(/*recomputes=*/false, [&] {
      return scan(state, map(inputs, [&](Value x) { return rows_from(x, first, steps); }), steps,
                  reverse, body);
    });
  };
  const Value firsts = iota({DType::i64, {blocks}}, 0) * static_cast<double>(size);
  TG_ASSIGN_OR_RETURN(
      Values results,
      scan(carries, {reverse ? firsts + static_cast<double>(rest) : firsts}, blocks, reverse,
           [&](const Values& own) { return block(first_of(own, count), own.back(), size); }));
  for (Value& scanned_tensor : std::span(results).subspan(count))
    scanned_tensor =
        reshape(scanned_tensor, concat(Shape{length - rest}, all_after(scanned_tensor.shape(), 2)));
  if (rest == 0) return results;

  TG_ASSIGN_OR_RETURN(
      Values last, block(first_of(results, count), step_number(reverse ? 0 : length - rest), rest));
  for (size_t i = count; i < last.size(); ++i)
    last[i] = concatenate(reverse ? Values{last[i], results[i]} : Values{results[i], last[i]}, 0);
  return last;
}

absl::StatusOr<Values> while_within(const Control& loop, int64_t max_trips) {
  const size_t count = loop.carries.size();
  const auto step = [&](const Values& own) {
    return concat(loop.call(0, first_of(own, count)), Values{own.back() + 1});
  };
  TG_ASSIGN_OR_RETURN(
      const Values results,
      while_loop(concat(loop.carries, Values{step_number(0)}), max_trips, step,
                 [&](const Values& own) { return Values{checked_test(loop, own, max_trips)}; }));
  return first_of(results, count);
}

absl::StatusOr<Values> while_as_scan(const Control& loop, int64_t max_trips) {
  const size_t count = loop.carries.size();
  const auto step = [&](const Values& own) -> absl::StatusOr<Values> {
    const Values state = first_of(own, count);
    TG_ASSIGN_OR_RETURN(const Values next,
                        switch_on(checked_test(loop, own, max_trips), 2, [&](int64_t is_running) {
                          return is_running ? loop.call(0, state) : state;
                        }));
    return concat(next, Values{own.back() + 1});
  };
  // The one step more finds out whether the loop had ended.
  TG_ASSIGN_OR_RETURN(const Values results, scan(concat(loop.carries, Values{step_number(0)}), {},
                                                 max_trips + 1, /*reverse=*/false, step));
  return first_of(results, count);
}

}  // namespace tangram::ir
