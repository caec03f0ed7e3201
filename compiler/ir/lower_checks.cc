#include "compiler/ir/lower_checks.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <ranges>

#include "compiler/ir/callee.h"
#include "compiler/ir/checks.h"
#include "compiler/ir/control.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"
#include "compiler/ir/integer_ranges.h"
#include "compiler/ir/needs.h"
#include "compiler/ir/ranks.h"
#include "runtime/float_format.h"

namespace tangram::ir {
namespace {

using enum OpKind;

constexpr std::string_view kNeverSeen = "an earlier check failed";

Value truth(bool is_true) { return full({DType::boolean, {}}, is_true); }
Value both(Value a, Value b) { return is_splat(a, 1) ? b : a & b; }

Value either(Value a, Value b) {
  if (is_splat(b, 0)) return a;
  return is_splat(a, 0) ? b : a | b;
}

Value without_broadcasts(Value x) {
  while (x.is(BroadcastInDim)) x = x.producer().input();
  return x;
}

bool in_any_region(Op op, absl::FunctionRef<bool(Op)> is_wanted) {
  return std::ranges::any_of(op.regions(), [&](Function region) {
    return std::ranges::any_of(region.nested_ops(), is_wanted);
  });
}

bool lacks_token(Op op) { return is_collective(op) && op.operands().size() == 1; }
bool is_check(Op op) { return op.kind() == CheckIndex || is_effect(op.kind()) || lacks_token(op); }

absl::StatusOr<Graph> rebuilt(Function function, Body body) {
  Graph graph = Graph::beside(function);
  Builder builder(graph.add_function(function.name(), function.location()));
  const Builder::Scope scope(builder);
  TG_ASSIGN_OR_RETURN(const Values results, body(builder.add_arguments(function.arguments())));
  TG_RETURN_IF_ERROR(builder.finish(with_values(function.results(), results)));
  graph.entry().erase_unused_ops();
  return graph;
}

// ---- Before the analysis

// Nothing if it cannot fail. A size that is known becomes a constant.
Value simplified_check(Op op, const Values& operands, const IntegerRanges& ranges) {
  const IntegerRange index = ranges.of(op.operand(1));
  const IntegerRange size = ranges.of(op.operand(2));
  const long double lowest = op.get(attr::from_end) != 0 ? -size.low : 0;
  if (is_empty(op.result().shape()) || (index.low >= lowest && index.high < size.low))
    return operands[0];
  const Value known = integer_like(full({DType::i64, {}}, 0), static_cast<int64_t>(size.low));
  return Builder::current().create(
      op.spec(), Values{operands[0], operands[1], size.low == size.high ? known : operands[2]});
}

// Leaves out those checks, and what only a derivative would run.
absl::StatusOr<Values> pruned(Function function, const Values& arguments,
                              const IntegerRanges& ranges) {
  return interpret(
      function, arguments, [&](Op op, const Values& operands) -> absl::StatusOr<Values> {
        Builder::current().set_location(op.location());
        if (op.kind() == CheckIndex) return Values{simplified_check(op, operands, ranges)};
        if (op.kind() == WithTangent) return Values{operands[0]};
        if (has_rule(op.kind())) return pruned(op.regions()[0], operands, ranges);
        if (!is_control(op.kind())) return Builder::current().clone(op, operands);
        const Control control(op, operands);
        return control.with_regions([&](int64_t region, const Values& own) {
          return pruned(control.regions[region], concat(control.invariants, own), ranges);
        });
      });
}

// ---- One op

// The indices of a check_index, and which of them are out of range.
class Verdict {
 public:
  // `need`, unless it is null, marks the elements that count.
  Verdict(Op op, const Values& operands, Value need = {}) : spec_(op.spec()), index_(operands[1]) {
    Value size = operands[2];
    const bool are_all_alike = !need && size.rank() == 0;
    if (are_all_alike) index_ = without_broadcasts(index_);
    if (const std::optional<Array> splat = splat_of(size)) known_size_ = splat->integer(0);
    // Vectors hold twice as many of the narrower type.
    if (known_size_.value_or(INT64_MAX) > INT32_MAX) index_ = convert(index_, DType::i64);
    if (const int64_t known = known_size_.value_or(0); are_all_alike && known > 0)
      index_ = farthest(index_, known);
    size = broadcast_in_dim(convert(size, index_.dtype()), index_.shape(), all_axes(size.rank()));
    const Value is_low = less(index_, from_end() ? -size : zeros_like(size));
    is_outside_ = is_low | logical_not(less(index_, size));
    if (need) is_outside_ = is_outside_ & need;
  }

  Value any_outside() const { return any_of(is_outside_); }

  // The next token.
  Value enforce(Value token) const {
    std::string message = spec_.get(attr::message);
    if (const int64_t size = known_size_.value_or(0); size > 0) {
      message +=
          fmt::format(": it needs an index from {} to {}, not", from_end() ? -size : 0, size - 1);
    } else {
      message += ": it has the index";
    }
    Value culprit = index_;
    if (culprit.rank() > 0) {
      const Value least = full(culprit.shape(), identity_of(ReduceMax, culprit.dtype()));
      culprit = reduce(ReduceMax, select(is_outside_, culprit, least), all_axes(culprit.rank()));
    }
    return require(token, logical_not(any_outside()), message, convert(culprit, DType::i64));
  }

 private:
  bool from_end() const { return spec_.get(attr::from_end) != 0; }

  // An index that is out of range if any is, by one reduction: counted from the lowest in range,
  // and without a sign, those below it wrap around to the top.
  Value farthest(Value indices, int64_t size) const {
    if (indices.rank() == 0) return indices;
    const DType dtype = indices.dtype();
    const int64_t shift = from_end() ? size : 0;
    const Value counts =
        convert(indices + integer_like(indices, shift), unsigned_of(size_of(dtype)));
    const Value highest = convert(reduce(ReduceMax, counts, all_axes(counts.rank())), dtype);
    return highest - integer_like(highest, shift);
  }

  OpSpec spec_;
  Value index_;
  Value is_outside_;
  std::optional<int64_t> known_size_;
};

Value print_in_reals(Value token, std::string_view message, const Values& values) {
  std::string text;
  Values reals;
  size_t next = 0;
  for (const std::string_view words : absl::StrSplit(message, kPlaceholder)) {
    text += words;
    if (next == values.size()) break;
    const Value x = values[next++];
    if (is_complex(x.dtype())) {
      text += fmt::format("({0} + {0}j)", kPlaceholder);
      reals.push_back(real(x));
      reals.push_back(imag(x));
    } else {
      text += kPlaceholder;
      reals.push_back(is_half(x.dtype()) ? convert(x, DType::f32) : x);
    }
  }
  return print(token, text, reals);
}

// A collective that follows whatever gave `token`, which is updated.
Value in_turn(const OpSpec& call, Value x, Value& token) {
  const Values results = Builder::current().create_call(call, {x, token}).value();
  token = results[1];
  return results[0];
}

// ---- A function

class Lowering {
 public:
  explicit Lowering(Function function) {
    const Values roots = concat(values_of(function.results()), effect_inputs(function));
    const Flow flow(function.ops());
    live_ = flow.upstream(roots);
    whole_ = wholly_needed(function, roots, live_);
    Values doubtful;
    for (Op op : function.nested_ops()) {
      if (is_doubtful(op)) doubtful.push_back(op.result());
    }
    in_doubt_ = flow.downstream(doubtful);
  }

  // The results, once every check has been made. `token` is updated.
  absl::StatusOr<Values> run(Function function, const Values& arguments, Value& token) {
    State state{token, truth(false)};
    TG_ASSIGN_OR_RETURN(Values results, copy(function, arguments, &state));
    token = state.token;
    if (is_splat(state.flag, 0)) return results;
    // The sweep runs loops again, so the other ranks have to take part in theirs.
    if (std::ranges::any_of(function.ops(),
                            [](Op op) { return in_any_region(op, is_collective); })) {
      const Value count = in_turn(call_spec(kAllMax), convert(state.flag, DType::i32), token);
      state.flag = greater(count, 0);
    }
    const auto look_closer = [&](int64_t is_raised) -> absl::StatusOr<Values> {
      Needs needs;
      TG_ASSIGN_OR_RETURN(const Value last, is_raised ? sweep(function, needs) : truth(true));
      return Values{last};
    };
    TG_ASSIGN_OR_RETURN(const Values last, switch_on(state.flag, 2, look_closer));
    token = both(token, last[0]);
    return results;
  }

 private:
  struct State {
    Value token;
    Value flag;  // Whether an index that may be discarded has been out of range.
  };
  // From values of the source that are not needed whole, to masks.
  using Needs = ValueMap<Value>;

  bool is_doubtful(Op op) const {
    return op.kind() == CheckIndex && live_.contains(op.result()) && !whole_.contains(op.result());
  }
  bool wants_mask(Value x) const {
    return in_doubt_.contains(x) && live_.contains(x) && !whole_.contains(x);
  }

  // ---- Forwards

  // Without a state, it makes no checks and no prints.
  absl::StatusOr<Values> copy(Function function, const Values& arguments, State* state) {
    assign(mapped_, values_of(function.arguments()), arguments);
    for (Op op : function.ops()) {
      Builder::current().set_location(op.location());
      TG_ASSIGN_OR_RETURN(const Values results, copy(op, lookup(mapped_, op.operands()), state));
      assign(mapped_, op.results(), results);
    }
    return lookup(mapped_, values_of(function.results()));
  }

  absl::StatusOr<Values> copy(Op op, const Values& operands, State* state) {
    if (lacks_token(op)) {
      Value unordered = truth(true);
      return Values{in_turn(op.spec(), operands[0], state ? state->token : unordered)};
    }
    if (is_check(op)) {
      if (state) lower(op, operands, *state);
      return Values{operands[0]};
    }
    if (!in_any_region(op, is_check)) return Builder::current().clone(op, operands);
    const Control control(op, operands);
    if (state) return thread_through(control, *state);
    return control.with_regions([&](int64_t region, const Values& own) {
      return copy(control.regions[region], concat(control.invariants, own), nullptr);
    });
  }

  void lower(Op op, const Values& operands, State& state) const {
    const OpSpec spec = op.spec();
    if (op.kind() == Print) {
      state.token = print_in_reals(state.token, spec.get(attr::message), all_after(operands, 1));
    } else if (op.kind() == Check) {
      state.token = require(state.token, logical_not(any_of(operands[0])), spec.get(attr::message));
    } else if (whole_.contains(op.result()) && !made_ahead_.contains(op.result())) {
      state.token = Verdict(op, operands).enforce(state.token);
    } else if (is_doubtful(op)) {
      state.flag = either(state.flag, Verdict(op, operands).any_outside());
    }
  }

  // Indices that a scan takes from its scanned inputs are checked all at once, and not in each
  // step.
  void check_scanned_inputs(const Control& scan, State& state) {
    const Values rows = all_after(own_arguments(scan.op, 0), scan.carries.size());
    for (Op op : scan.regions[0].ops()) {
      if (op.kind() != CheckIndex || !whole_.contains(op.result())) continue;
      const auto row = std::ranges::find(rows, without_broadcasts(op.operand(1)));
      const std::optional<Array> size = splat_of(op.operand(2));
      if (row == rows.end() || !size) continue;
      Builder::current().set_location(op.location());
      const Verdict verdict(op, {Value(), scan.inputs[row - rows.begin()], constant(*size)});
      state.token = verdict.enforce(state.token);
      made_ahead_.insert(op.result());
    }
    Builder::current().set_location(scan.op.location());
  }

  // The token and the flag come first among the carries, or among the results.
  absl::StatusOr<Values> thread_through(const Control& op, State& state) {
    constexpr size_t kAdded = 2;
    // An early failure would silence the prints and the checks of the steps before it.
    if (op.spec.kind == Scan && !has_effects(op.op)) check_scanned_inputs(op, state);
    // A loop that takes another's token could not be merged with it, and checks need no order.
    const bool is_ordered = in_any_region(
        op.op, [](Op inner) { return inner.kind() == Print || is_collective(inner); });
    const Values start = {is_ordered ? state.token : truth(true), truth(false)};
    const bool loops = is_loop(op.spec.kind);
    const auto region_of = [&](int64_t region, const Values& given) -> absl::StatusOr<Values> {
      const Values own = loops ? given : start;
      const Values arguments = concat(op.invariants, all_after(own, kAdded));
      State inner{own[0], own[1]};
      // A while loop cannot leave a check for later: with a wrong index it might never end.
      TG_ASSIGN_OR_RETURN(Values results, op.spec.kind == While
                                              ? run(op.regions[region], arguments, inner.token)
                                              : copy(op.regions[region], arguments, &inner));
      if (op.spec.kind != While || region == 0)
        return concat(Values{inner.token, inner.flag}, results);
      if (inner.token == own[0]) return results;
      return Values{require(results[0], inner.token, std::string(kNeverSeen))};
    };
    TG_ASSIGN_OR_RETURN(const Values all,
                        control(op.spec, loops ? concat(start, op.carries) : Values(), op.inputs,
                                std::ssize(op.regions), region_of));
    state = {is_ordered ? all[0] : both(state.token, all[0]), either(state.flag, all[1])};
    return all_after(all, kAdded);
  }

  // ---- Backwards

  // Null if nothing of it is needed.
  Value need_of(Value x, const Needs& needs) const {
    if (whole_.contains(x)) return full(x.type().with(DType::boolean), 1);
    return needs.contains(x) ? needs.at(x) : Value();
  }

  void add_need(Value x, absl::FunctionRef<Value()> mask, Needs& needs) const {
    if (!wants_mask(x)) return;
    Value& so_far = needs[x];
    so_far = so_far ? so_far | mask() : mask();
  }

  // Makes the doubtful checks of a function that has been copied, and gives a token. `needs` has
  // those of its results, and gets those of its arguments.
  absl::StatusOr<Value> sweep(Function function, Needs& needs) {
    Value token = truth(true);
    const std::vector<Op> ops = function.ops();
    for (Op op : std::views::reverse(ops)) {
      const Values sources = op.operands();
      const auto is_in_doubt = [&](Op inner) { return is_doubtful(inner); };
      if (op.kind() == While ||
          (std::ranges::none_of(sources, [&](Value x) { return wants_mask(x); }) &&
           !is_doubtful(op) && !in_any_region(op, is_in_doubt)))
        continue;
      Builder::current().set_location(op.location());
      const Values operands = lookup(mapped_, sources);
      if (is_control(op.kind())) {
        TG_ASSIGN_OR_RETURN(const Value inner, sweep(Control(op, operands), needs));
        token = both(token, inner);
        continue;
      }
      for (Value result : op.results()) {
        const Value need = need_of(result, needs);
        if (!need) continue;
        if (is_doubtful(op)) token = Verdict(op, operands, need).enforce(token);
        for (int64_t i = 0; i < std::ssize(sources); ++i)
          add_need(sources[i], [&] { return need_of_operand(op, operands, i, need); }, needs);
      }
    }
    return token;
  }

  // Runs a scan or a branch again, with a sweep in each region. All else in them is then unused.
  absl::StatusOr<Value> sweep(const Control& op, Needs& needs) {
    const bool is_scan = op.spec.kind == Scan;
    const Values sources = op.op.operands();
    const Values masks = map(op.op.results(), [&](Value x) { return need_of(x, needs); });
    const size_t carries = op.carries.size();
    const Ints given = positions_where(all_axes(std::ssize(masks)), [&](int64_t i) {
      return std::cmp_greater_equal(i, carries) && masks[i];
    });
    const size_t taken = op.regions[0].arguments().size();
    const Ints wanted =
        positions_where(first_of(sources, taken), [&](Value x) { return wants_mask(x); });

    // A scan takes its token, its carries, its rows, and rows of the masks.
    const auto region_of = [&](int64_t number, const Values& own) -> absl::StatusOr<Values> {
      const Function region = op.regions[number];
      const Values rest = is_scan ? all_after(own, 1) : pick(masks, given);
      const size_t count = rest.size() - given.size();
      TG_ASSIGN_OR_RETURN(const Values results,
                          copy(region, concat(op.invariants, first_of(rest, count)), nullptr));
      Needs inner;
      const Values yields = values_of(region.results());
      for (size_t i = 0; i < given.size(); ++i)
        add_need(yields[given[i]], [&] { return rest[count + i]; }, inner);
      TG_ASSIGN_OR_RETURN(const Value token, sweep(region, inner));
      const Values needed = map(pick(values_of(region.arguments()), wanted), [&](Value x) {
        const Value need = need_of(x, inner);
        return need ? need : full(x.type().with(DType::boolean), 0);
      });
      return concat(Values{is_scan ? both(own[0], token) : token}, first_of(results, carries),
                    needed);
    };
    TG_ASSIGN_OR_RETURN(
        const Values all,
        control(op.spec, is_scan ? concat(Values{truth(true)}, op.carries) : Values(),
                is_scan ? concat(op.inputs, pick(masks, given)) : op.inputs, std::ssize(op.regions),
                region_of));
    for (size_t i = 0; i < wanted.size(); ++i)
      add_need(sources[wanted[i]], [&] { return all[1 + carries + i]; }, needs);
    for (Value mask : op.spec.kind == Switch ? pick(masks, given) : Values())
      add_need(sources.back(), [&] { return any_of(mask); }, needs);
    return all[0];
  }

  // Of the source.
  ValueSet live_;
  ValueSet whole_;
  ValueSet in_doubt_;    // What follows from a doubtful check.
  ValueSet made_ahead_;  // The checks that check_stacks() has made.
  ValueMap<Value> mapped_;
};

}  // namespace

bool has_checks(Function function) { return std::ranges::any_of(function.nested_ops(), is_check); }

absl::StatusOr<Graph> lower_checks(Function function) {
  TG_ASSIGN_OR_RETURN(Graph graph, rebuilt(function, [&](const Values& arguments) {
                        return pruned(function, arguments, IntegerRanges(function));
                      }));
  const Function source = graph.entry();
  if (!has_checks(source)) return graph;
  return rebuilt(source, [&](const Values& arguments) -> absl::StatusOr<Values> {
    Value token = truth(true);
    TG_ASSIGN_OR_RETURN(Values results, Lowering(source).run(source, arguments, token));
    // It never fails, but keeps the token, and so all that passed it on, from being dropped.
    fail_if(logical_not(token), std::string(kNeverSeen));
    return results;
  });
}

}  // namespace tangram::ir
