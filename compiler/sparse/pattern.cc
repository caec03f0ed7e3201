#include "compiler/sparse/pattern.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "compiler/ir/control.h"
#include "compiler/sparse/positions.h"

namespace tangram::sparse {
namespace {

using enum ir::OpKind;

// In elements. This is some tens of seconds.
constexpr int64_t kMostWork = 32 * kMostElements;
constexpr int64_t kWorkOfAnOp = 16;
// A scan is followed step by step only if that leaves some work for the rest.
constexpr int64_t kMostExactWork = kMostWork - kMostWork / 16;
// Past this, a scan whose sets have settled is not followed for the sake of its known values.
constexpr int64_t kLongWork = kMostWork / 64;

Fact row_of(const Fact& all, const ir::Type& row, int64_t number) {
  const int64_t count = row.element_count();
  if (all.sets) {
    const auto first = all.sets->begin() + number * count;
    return fact_of({first, first + count});
  }
  if (!all.elements) return {};
  return {Array::copy_of(row.dtype, row.sizes(), all.elements->data() + number * row.byte_size())};
}

bool have_same_sets(const Fact& a, const Fact& b) {
  return a.sets && b.sets ? *a.sets == *b.sets : a.sets == b.sets;
}

bool have_same_elements(const Fact& a, const Fact& b) {
  const auto bytes = [](const Array& x) { return std::span(x.data(), x.byte_size()); };
  if (!a.elements || !b.elements) return !a.elements && !b.elements;
  return std::ranges::equal(bytes(*a.elements), bytes(*b.elements));
}

// A result of a scan, as its rows come in.
class Stack {
 public:
  explicit Stack(ir::Type type) : type_(std::move(type)) {}

  void set(int64_t number, const Fact& row) {
    if (row.sets) {
      if (!all_.sets) all_ = fact_of(Sets(type_.element_count(), IndexSets::kEmpty));
      std::ranges::copy(*row.sets, all_.sets->begin() + number * std::ssize(*row.sets));
    }
    is_known_ = is_known_ && row.elements;
    if (!is_known_ || !row.elements) return all_.elements.reset();
    if (!all_.elements) all_.elements = Array::uninitialized(type_.dtype, type_.sizes());
    const int64_t bytes = row.elements->byte_size();
    std::copy_n(row.elements->data(), bytes, all_.elements->data() + number * bytes);
  }
  Fact fact() const { return all_; }

 private:
  ir::Type type_;
  Fact all_;
  bool is_known_ = true;
};

// Moves `own` after copies of `invariants`, so that a carry can be updated in place.
Facts arguments_of(Facts invariants, Facts own) {
  std::ranges::move(own, std::back_inserter(invariants));
  return invariants;
}

}  // namespace

constexpr std::string_view kTooDense = "tangram/too_dense";

absl::Status too_dense() {
  absl::Status status =
      error(ErrorKind::unsupported,
            "the derivative is not sparse enough: it has over {} entries, or they take too long "
            "to find\nhelp: a sum or a carry links all that goes into it, and an index that is not "
            "a constant may count as any index: see docs/sparse.md",
            kMostElements);
  status.SetPayload(kTooDense, {});
  return status;
}

bool is_too_dense(const absl::Status& status) { return status.GetPayload(kTooDense).has_value(); }

PatternFinder::Program& PatternFinder::program_of(ir::Function function) {
  const auto [entry, is_new] = programs_.try_emplace(&function.block());
  Program& program = entry->second;
  if (!is_new) return program;
  ir::ValueMap<int64_t> places;
  const auto place_of = [&](ir::Value x) {
    return places.try_emplace(x, std::ssize(places)).first->second;
  };
  map(values_of(function.arguments()), place_of);
  for (ir::Op op : function.ops()) {
    program.steps.push_back(
        {op,
         ir::is_control(op.kind()) ? std::nullopt : std::optional(PlainRule(op)),
         map(op.operands(), place_of),
         {},
         map(op.results(), place_of)});
  }
  program.results = map(values_of(function.results()), place_of);
  program.values = std::ssize(places);

  std::vector<bool> is_used_later(places.size());
  for (int64_t place : program.results) is_used_later[place] = true;
  for (Step& step : std::views::reverse(program.steps)) {
    step.is_last_use.resize(step.operands.size());
    for (int64_t i = std::ssize(step.operands) - 1; i >= 0; --i) {
      step.is_last_use[i] = !is_used_later[step.operands[i]];
      is_used_later[step.operands[i]] = true;
    }
  }
  return program;
}

absl::StatusOr<Facts> PatternFinder::run(ir::Function function, Facts arguments) {
  Program& program = program_of(function);
  Facts facts = std::move(arguments);
  facts.resize(program.values);
  work_ += kWorkOfAnOp;
  for (Step& step : program.steps) {
    Facts operands;
    for (size_t i = 0; i < step.operands.size(); ++i) {
      Fact& fact = facts[step.operands[i]];
      operands.push_back(step.is_last_use[i] ? std::exchange(fact, {}) : fact);
    }
    Facts results;
    if (std::optional<PlainRule>& rule = step.rule; rule) {
      results = rule->apply(std::move(operands), pool_);
      work_ += rule->work();
    } else {
      TG_ASSIGN_OR_RETURN(results, run_control(step.op, std::move(operands)));
    }
    for (size_t i = 0; i < results.size(); ++i) facts[step.results[i]] = std::move(results[i]);
    work_ += kWorkOfAnOp;
    if (work_ > kMostWork || pool_.is_full()) return too_dense();
  }
  if (work_ > kMostWork) return too_dense();
  return ir::pick(facts, program.results);
}

absl::StatusOr<Facts> PatternFinder::run_control(ir::Op op, Facts operands) {
  ir::Roles<Fact> roles = op.roles().cut(operands);
  operands.clear();
  switch (op.kind()) {
    case Scan: return run_scan(op, std::move(roles));
    case While: return run_while(op, std::move(roles));
    case Switch: return run_switch(op, roles);
    default: return run(op.regions()[0], roles.all());
  }
}

absl::StatusOr<Facts> PatternFinder::run_scan(ir::Op op, ir::Roles<Fact> operands) {
  const ir::Control scan(op);
  const int64_t length = scan.length().size();
  const size_t carries = scan.carries.size();
  const ir::Types rows = types_of(all_after(own_arguments(op, 0), carries));
  std::vector<Stack> stacks =
      map(all_after(op.results(), carries), [](ir::Value result) { return Stack(result.type()); });
  const bool is_reversed = scan.is_reversed();
  const ir::Function body = scan.regions[0];
  const auto number_of = [&](int64_t done) { return is_reversed ? length - 1 - done : done; };
  // `results` hold for every step that is not yet `done`.
  const auto finish = [&](const Facts& results, int64_t done) {
    for (size_t i = 0; i < stacks.size(); ++i) {
      for (int64_t step = done; step < length; ++step)
        stacks[i].set(number_of(step), results[carries + i]);
    }
    return concat(ir::first_of(results, carries), map(stacks, &Stack::fact));
  };
  const auto has_sets = [](const Fact& fact) { return fact.sets != nullptr; };
  const auto is_known = [](const Fact& fact) { return fact.elements.has_value(); };
  const bool may_settle = std::ranges::none_of(operands.inputs, has_sets);

  Facts state = std::move(operands.carries);
  int64_t least_work = kMostWork;  // Of one step.
  for (int64_t done = 0; done < length; ++done) {
    const int64_t left = length - done;
    const int64_t work_left = std::min(left, kMostWork) * least_work;
    // The first steps copy what later ones update in place, so they tell little.
    if (done > 2 && work_ + work_left > kMostExactWork) {
      const int64_t first = is_reversed ? 0 : done;
      Facts any_rows;
      for (size_t i = 0; i < rows.size(); ++i)
        any_rows.push_back(any_row_of(operands.inputs[i], rows[i], first, first + left));
      TG_ASSIGN_OR_RETURN(const Facts results,
                          run_widened(body, operands.invariants, state, any_rows, left));
      return finish(results, done);
    }

    // To keep the carries costs a copy, so it looks for their fixed point ever more rarely.
    const bool looks = may_settle && done > 2 && std::has_single_bit(static_cast<uint64_t>(done));
    const Facts before = looks ? state : Facts();
    const int64_t work_before = work_;
    for (size_t i = 0; i < rows.size(); ++i)
      state.push_back(row_of(operands.inputs[i], rows[i], number_of(done)));
    TG_ASSIGN_OR_RETURN(state, run(body, arguments_of(operands.invariants, std::move(state))));
    least_work = std::min(least_work, work_ - work_before);
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].set(number_of(done), state[carries + i]);

    if (looks && std::ranges::equal(before, ir::first_of(state, carries), have_same_sets)) {
      if (std::ranges::none_of(operands.inputs, is_known) &&
          std::ranges::equal(before, ir::first_of(state, carries), have_same_elements))
        return finish(state, done + 1);
      // What a step does with nothing known, such as its number, holds for all of them.
      if (work_left > kLongWork && std::ranges::any_of(before, has_sets)) {
        const Facts sets = map(before, [](const Fact& fact) { return Fact{.sets = fact.sets}; });
        TG_ASSIGN_OR_RETURN(const Facts any,
                            run(body, concat(operands.invariants, sets, Facts(rows.size()))));
        if (std::ranges::equal(any, state, have_same_sets)) return finish(any, done + 1);
      }
    }
    state.resize(carries);
  }
  return concat(state, map(stacks, &Stack::fact));
}

absl::StatusOr<Facts> PatternFinder::run_widened(ir::Function body, const Facts& invariants,
                                                 Facts carries, const Facts& rows, int64_t steps) {
  while (true) {
    TG_ASSIGN_OR_RETURN(Facts results, run(body, concat(invariants, carries, rows)));
    bool has_grown = false;
    for (size_t i = 0; i < carries.size(); ++i) has_grown |= widen(carries[i], results[i]);
    if (!has_grown || --steps == 0) return results;
  }
}

Fact PatternFinder::any_row_of(const Fact& all, const ir::Type& row, int64_t first, int64_t end) {
  Fact any = row_of(all, row, first);
  for (int64_t number = first + 1; number < end && (any.sets || any.elements); ++number) {
    const Fact own = row_of(all, row, number);
    if (any.sets) {
      std::ranges::transform(
          *any.sets, *own.sets, any.sets->begin(),
          [&](IndexSets::Set a, IndexSets::Set b) { return pool_.united(a, b); });
    } else {
      widen(any, own);
    }
  }
  return any;
}

// It follows the loop for as long as its test is known, and then allows any number of steps.
absl::StatusOr<Facts> PatternFinder::run_while(ir::Op op, ir::Roles<Fact> operands) {
  const std::vector<ir::Function> regions = op.regions();
  Facts state = std::move(operands.carries);
  while (true) {
    TG_ASSIGN_OR_RETURN(const Facts test, run(regions[1], concat(operands.invariants, state)));
    const std::optional<Array>& goes_on = test[0].elements;
    if (!goes_on) break;
    if (goes_on->integer(0) == 0) return state;
    TG_ASSIGN_OR_RETURN(state,
                        run(regions[0], arguments_of(operands.invariants, std::move(state))));
  }
  for (bool has_grown = true; has_grown;) {
    TG_ASSIGN_OR_RETURN(const Facts next, run(regions[0], concat(operands.invariants, state)));
    has_grown = false;
    for (size_t i = 0; i < state.size(); ++i) has_grown |= widen(state[i], next[i]);
  }
  return state;
}

absl::StatusOr<Facts> PatternFinder::run_switch(ir::Op op, const ir::Roles<Fact>& operands) {
  const std::vector<ir::Function> branches = op.regions();
  if (const std::optional<Array>& index = operands.inputs[0].elements) {
    const double nearest =
        std::clamp<double>(index->real(0), 0, static_cast<double>(branches.size() - 1));
    return run(branches[static_cast<size_t>(nearest)], operands.invariants);
  }
  TG_ASSIGN_OR_RETURN(Facts any, run(branches[0], operands.invariants));
  for (ir::Function branch : ir::all_after(branches, 1)) {
    TG_ASSIGN_OR_RETURN(const Facts own, run(branch, operands.invariants));
    for (size_t i = 0; i < any.size(); ++i) widen(any[i], own[i]);
  }
  return any;
}

bool PatternFinder::widen(Fact& fact, const Fact& other) {
  if (!other.sets) {
    if (!fact.elements || have_same_elements(fact, other)) return false;
    fact = {};
    return true;
  }
  bool has_grown = !fact.sets;
  fact = fact_of(fact.sets ? *fact.sets : Sets(other.sets->size(), IndexSets::kEmpty));
  for (size_t e = 0; e < fact.sets->size(); ++e) {
    IndexSets::Set& own = (*fact.sets)[e];
    const IndexSets::Set both = pool_.united(own, (*other.sets)[e]);
    if (both == own) continue;
    const size_t before = pool_.members(own).size();
    work_ += static_cast<int64_t>(before);
    if (pool_.members(both).size() == before) continue;
    own = both;
    has_grown = true;
  }
  return has_grown;
}

}  // namespace tangram::sparse
