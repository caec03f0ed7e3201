#include "compiler/composites/loops.h"

#include <algorithm>
#include <cmath>

#include "compiler/composites/indexing.h"
#include "compiler/ir/flow.h"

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

// `x`, which a call fails on unless the loop `is_within` its bound.
Value bounded(Value x, Value is_within, int64_t max_trips) {
  return require(
      x, is_within,
      fmt::format(
          "a while loop needs more than the {} iterations that its derivative was told to allow\n"
          "help: take the derivative again, with a higher `max_trips` or --max-trips, or none",
          max_trips));
}

// The start of the carry that counts down to the loop's end, as in repeat(). Null if none does.
Value countdown_of(const Control& loop) {
  const Value test = yielded(loop.op, 1)[0];
  if (!test.is(OpKind::Gt) || !is_splat(test.producer().rhs(), 0)) return {};
  const Values tested = own_arguments(loop.op, 1);
  const auto i = std::ranges::find(tested, test.producer().lhs()) - tested.begin();
  if (i == std::ssize(tested) || tested[i].dtype() != DType::i64) return {};
  const Value next = yielded(loop.op, 0)[i];
  const bool counts_down = next.is(OpKind::Sub) &&
                           next.producer().lhs() == own_arguments(loop.op, 0)[i] &&
                           is_splat(next.producer().rhs(), 1);
  return counts_down ? loop.carries[i] : Value();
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

absl::StatusOr<Counted> counted_while(const Control& loop) {
  const size_t count = loop.carries.size();
  const std::optional<int64_t> bound = loop.max_trips();
  const auto step = [&](const Values& own) {
    return concat(loop.call(0, first_of(own, count)), Values{own.back() + 1});
  };
  const auto test = [&](const Values& own) {
    const Value goes_on = loop.call(1, first_of(own, count))[0];
    if (!bound) return Values{goes_on};
    return Values{
        bounded(goes_on, logical_not(goes_on) | less(own.back(), step_number(*bound)), *bound)};
  };
  TG_ASSIGN_OR_RETURN(const Values all,
                      while_loop(concat(loop.carries, Values{step_number(0)}), bound, step, test));
  const Value known = countdown_of(loop);
  return Counted{first_of(all, count), known ? known : all.back()};
}

Value within_bound(Value trips, int64_t max_trips) {
  return bounded(trips, logical_not(greater(trips, step_number(max_trips))), max_trips);
}

absl::StatusOr<Values> repeat(Value trips, const Values& carries, std::optional<int64_t> max_trips,
                              Body step) {
  const auto counting_step = [&](const Values& own) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(const Values next, step(all_after(own, 1)));
    return concat(Values{own[0] - 1}, next);
  };
  TG_ASSIGN_OR_RETURN(const Values all,
                      while_loop(concat(Values{trips}, carries), max_trips, counting_step,
                                 [](const Values& own) { return Values{greater(own[0], 0)}; }));
  return all_after(all, 1);
}

BodyForOutputs::BodyForOutputs(const Control& loop, Function body, const Ints& zeros)
    : body_(body) {
  // An op with regions needs all its operands: on stand-ins for some it might fail, or never end.
  Flow flow;
  for (Op op : body.ops()) {
    const Values results = op.results();
    for (Value operand : op.operands()) flow.link(operand, results[0]);
    for (Value result : results) flow.link(results[0], result);
  }
  const Values arguments = values_of(body.arguments());
  const Values results = values_of(body.results());
  const int64_t first_carry = std::ssize(loop.invariants);
  const Ints varying = other_axes(std::ssize(arguments), zeros);
  for (int64_t i : varying) {
    if (i >= first_carry) flow.link(results[i - first_carry], arguments[i]);
  }

  const ValueSet needed = flow.upstream(all_after(results, loop.carries.size()));
  arguments_ = pick(varying, positions_among(pick(arguments, varying), needed));
  for (int64_t i : arguments_) {
    if (i < first_carry) {
      operands_.invariants.push_back(loop.invariants[i]);
    } else {
      operands_.carries.push_back(loop.carries[i - first_carry]);
      results_.push_back(i - first_carry);
    }
  }
  results_ = concat(results_, axes_between(std::ssize(loop.carries), std::ssize(results)));
}

Values BodyForOutputs::call(const Values& invariants, const Values& carries) const {
  const Values given = concat(invariants, carries);
  Values arguments = map(values_of(body_.arguments()), zeros_like);
  for (size_t i = 0; i < given.size(); ++i) arguments[arguments_[i]] = given[i];
  return pick(Builder::current().inline_call(body_, arguments), results_);
}

}  // namespace tangram::ir
