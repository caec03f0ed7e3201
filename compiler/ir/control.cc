#include "compiler/ir/control.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/ir/effects.h"
#include "runtime/stack.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// Broadcasts, splats and iotas cost nothing to make again in a region, and much to pass to it.
// A bounded extent, though, may have no size outside its region.
bool is_free(Op op) {
  if (op.result().type().is_bounded()) return false;
  return op.kind() == BroadcastInDim || op.kind() == Iota ||
         (op.kind() == Constant && splat_of(op.result()));
}

// Null if `value` is free altogether.
Value source_of(Value value) {
  while (value.is(BroadcastInDim) && is_free(value.producer())) value = value.producer().input();
  return value.producer() && is_free(value.producer()) ? Value() : value;
}

// The mapped value of a value from outside, given that of its source.
Value remake(Value value, ValueMap<Value>& mapped) {
  std::vector<Op> chain;
  for (Value link = value; !mapped.contains(link); link = link.producer().input()) {
    chain.push_back(link.producer());
    if (!link.is(BroadcastInDim)) break;
  }
  for (Op op : std::views::reverse(chain))
    mapped[op.result()] = Builder::current().clone(op, lookup(mapped, op.operands()))[0];
  return mapped.at(value);
}

// The row that a scanned input repeats, if it is a broadcast along its first axis.
Value repeated_row(Value scanned_tensor) {
  if (const std::optional<Array> splat = splat_of(scanned_tensor))
    return full(all_after(scanned_tensor.shape(), 1), *splat);
  if (!scanned_tensor.is(BroadcastInDim) || contains(scanned_tensor.producer().get(attr::axes), 0))
    return {};
  const Ints axes =
      map(scanned_tensor.producer().get(attr::axes), [](int64_t axis) { return axis - 1; });
  return broadcast_in_dim(scanned_tensor.producer().input(), all_after(scanned_tensor.shape(), 1),
                          axes);
}

// A region is first drafted as a function whose ops use the values around it. Once it is known what
// the op has to take and give, the drafts are copied into regions with those values as arguments.
class ControlBuilder {
 public:
  ControlBuilder(OpSpec spec, Values carries, Values inputs)
      : spec_(std::move(spec)),
        operands_{{}, std::move(carries), std::move(inputs)},
        outer_(Builder::current()) {}

  absl::StatusOr<Values> build(int64_t regions, Bodies bodies) {
    const Roles<Type> types = operands_.cut(types_of(operands_.all()));
    std::vector<Types> yields;
    for (int64_t region = 0; region < regions; ++region) {
      TG_ASSIGN_OR_RETURN(const Types own,
                          own_arguments(spec_, types, region, region == 0 ? Types() : yields[0]));
      TG_RETURN_IF_ERROR(add_draft(own, bodies));
      yields.push_back(types_of(drafts_.back().results));
    }
    TG_ASSIGN_OR_RETURN(types_, infer_results(spec_, types, yields));
    if (!types_.empty() || spec_.kind == While || has_rule(spec_.kind) || !runs_effects())
      return finish();
    // An op needs a result, even if it is there for its effects alone.
    const Value filler = full({DType::boolean, {}}, 0);
    for (Draft& draft : drafts_) draft.results = {filler};
    yields.assign(drafts_.size(), {filler.type()});
    TG_ASSIGN_OR_RETURN(types_, infer_results(spec_, types, yields));
    TG_RETURN_IF_ERROR(finish().status());
    return Values();
  }

 private:
  absl::StatusOr<Values> finish() {
    // A length of -1 would be lost with the inputs that go, and back ends read the number.
    if (spec_.kind == Scan && length().is_static())
      spec_.attributes = {{attr::length, length().size()},
                          {attr::reverse, spec_.get(attr::reverse)}};
    results_.resize(types_.size());
    if (is_empty_scan())
      return concat(operands_.carries, map(all_after(types_, carries()),
                                           [](const Type& type) { return full(type, 0); }));

    forward_carries();
    for (const Draft& draft : drafts_) move_free_ops(draft.graph.entry());
    forward_carries();
    const Ints twins = forward_outputs();
    Ints kept = positions_where(all_axes(std::ssize(types_)),
                                [&](int64_t i) { return !results_[i] && twins[i] == i; });
    if (kept.empty()) {
      if (results_.empty() || !runs_effects()) return results_;
      kept = {0};
      results_[0] = Value();
    }

    TG_ASSIGN_OR_RETURN(const Values made, create(kept));
    for (size_t i = 0; i < kept.size(); ++i) results_[kept[i]] = made[i];
    return pick(results_, twins);
  }

  bool runs_effects() const {
    return std::ranges::any_of(drafts_,
                               [](const Draft& draft) { return has_effects(draft.graph.entry()); });
  }

  struct Draft {
    Graph graph;
    Values own;
    Values results;
  };

  size_t carries() const { return operands_.carries.size(); }
  Extent length() const { return scan_length(spec_, types_of(operands_.inputs)); }
  bool is_empty_scan() const { return spec_.kind == Scan && length() == 0; }

  absl::Status add_draft(const Types& own, Bodies bodies) {
    Draft draft{Graph::beside(outer_.function()), {}, {}};
    Builder builder(draft.graph.add_function("region", outer_.location()));
    for (const Type& type : own) draft.own.push_back(builder.add_argument(type));
    Values given = draft.own;
    for (size_t i = 0; spec_.kind == Scan && i < operands_.inputs.size(); ++i) {
      if (const Value row = repeated_row(operands_.inputs[i])) given[carries() + i] = row;
    }
    const Builder::Scope scope(builder);
    TG_ASSIGN_OR_RETURN(draft.results, bodies(std::ssize(drafts_), given));
    TG_RETURN_IF_ERROR(builder.finish_unnamed(draft.results));
    draft.graph.entry().erase_unused_ops();
    drafts_.push_back(std::move(draft));
    return absl::OkStatus();
  }

  // What stands for a value of `draft` outside the op, if anything does.
  Value outside(Function draft, Value value) const {
    if (!draft.defines(value)) return value;
    const auto found = moved_.find(value);
    return found == moved_.end() ? Value() : found->second;
  }

  void forward_carries() {
    for (size_t i = 0; i < carries(); ++i) {
      const Draft& body = drafts_[0];
      const Value start = operands_.carries[i];
      if (body.results[i] != body.own[i] && outside(body.graph.entry(), body.results[i]) != start)
        continue;
      results_[i] = start;
      for (const Draft& draft : drafts_) moved_[draft.own[i]] = start;
    }
  }

  // So that equal constants, in the regions and around them, are one value.
  void move_free_ops(Function draft) {
    for (Op op : draft.ops()) {
      if (!is_free(op)) continue;
      const Values operands = map(op.operands(), [&](Value x) { return outside(draft, x); });
      if (std::ranges::count(operands, Value()) == 0)
        moved_[op.result()] = outer_.clone(op, operands)[0];
    }
  }

  // Returns, for each result, the position of the first that equals it.
  Ints forward_outputs() {
    Ints twins = all_axes(std::ssize(types_));
    if (has_rule(spec_.kind)) return twins;
    absl::flat_hash_map<Values, int64_t> firsts;
    ValueMap<Value> input_of_row;
    if (spec_.kind == Scan)
      assign(input_of_row, all_after(drafts_[0].own, carries()), operands_.inputs);
    for (size_t i = carries(); i < types_.size(); ++i) {
      const Values shared = map(drafts_, [&](const Draft& draft) {
        return outside(draft.graph.entry(), draft.results[i]);
      });
      const auto row = input_of_row.find(drafts_[0].results[i]);
      if (shared[0] && std::ranges::count(shared, shared[0]) == std::ssize(shared)) {
        results_[i] = spec_.kind == Scan ? unreduce(shared[0], types_[i].shape, {0}) : shared[0];
      } else if (row != input_of_row.end()) {
        results_[i] = row->second;
      } else {
        twins[i] =
            firsts
                .try_emplace(map(drafts_, [&](const Draft& draft) { return draft.results[i]; }),
                             twins[i])
                .first->second;
      }
    }
    return twins;
  }

  std::vector<Op> remaining_ops(const Draft& draft) const {
    std::vector<Op> ops = draft.graph.entry().ops();
    std::erase_if(ops, [&](Op op) { return moved_.contains(op.result()); });
    return ops;
  }

  Values remaining_results(const Draft& draft, const Ints& kept) const {
    const bool has_own_results =
        &draft != drafts_.data() && (spec_.kind == While || spec_.kind == LinearMap);
    return has_own_results ? draft.results : pick(draft.results, kept);
  }

  absl::StatusOr<Values> create(const Ints& kept) {
    Roles<Value> operands;
    ValueSet used;
    for (const Draft& draft : drafts_) {
      Values uses;
      for (Op op : remaining_ops(draft)) uses = concat(std::move(uses), op.operands());
      for (Value use : concat(uses, remaining_results(draft, kept))) {
        const Value outer = outside(draft.graph.entry(), use);
        const Value source = outer ? source_of(outer) : use;
        if (source && used.insert(source).second && outer) operands.invariants.push_back(source);
      }
    }

    // Of a loop's own arguments, these stay.
    Ints own = positions_where(first_of(results_, carries()), [](Value result) { return !result; });
    operands.carries = pick(operands_.carries, own);
    const bool has_static_length = spec_.kind == Scan && length().is_static();
    for (size_t i = 0; i < operands_.inputs.size(); ++i) {
      const bool may_go =
          spec_.kind == Scan &&
          (has_static_length || i + 1 < operands_.inputs.size() || !operands.inputs.empty());
      if (may_go && !used.contains(drafts_[0].own[carries() + i])) continue;
      operands.inputs.push_back(operands_.inputs[i]);
      own.push_back(static_cast<int64_t>(carries() + i));
    }

    Graph graph = Graph::beside(outer_.function());
    for (const Draft& draft : drafts_) {
      TG_RETURN_IF_ERROR(close(draft, operands.invariants,
                               is_loop(spec_.kind) ? pick(draft.own, own) : draft.own, kept,
                               graph));
    }
    return emit(operands, graph.functions(), pick(types_, kept));
  }

  absl::Status close(const Draft& draft, const Values& invariants, const Values& own,
                     const Ints& kept, Graph& graph) const {
    Builder builder(graph.add_function("region", outer_.location()));
    const Builder::Scope scope(builder);
    ValueMap<Value> mapped;
    for (Value value : concat(invariants, own)) mapped[value] = builder.add_argument(value.type());
    const Function source = draft.graph.entry();
    const auto mapped_value = [&](Value value) {
      const Value outer = outside(source, value);
      return outer ? remake(outer, mapped) : mapped.at(value);
    };
    for (Op op : remaining_ops(draft))
      assign(mapped, op.results(), builder.clone(op, map(op.operands(), mapped_value)));
    return builder.finish_unnamed(map(remaining_results(draft, kept), mapped_value));
  }

  Values emit(const Roles<Value>& operands, const std::vector<Function>& regions,
              const Types& types) {
    if (const auto index = spec_.kind == Switch ? splat_of(operands.inputs[0]) : std::nullopt) {
      return outer_.inline_call(
          regions[std::clamp<int64_t>(index->integer(0), 0, std::ssize(regions) - 1)],
          operands.invariants);
    }
    if (spec_.kind != Scan || length() != 1) return outer_.create(spec_, operands, regions, types);
    const Values rows =
        map(operands.inputs, [](Value x) { return reshape(x, all_after(x.shape(), 1)); });
    Values results =
        outer_.inline_call(regions[0], concat(operands.invariants, operands.carries, rows));
    for (size_t i = 0; i < results.size(); ++i) results[i] = reshape(results[i], types[i].shape);
    return results;
  }

  OpSpec spec_;
  Roles<Value> operands_;
  Builder& outer_;
  std::vector<Draft> drafts_;
  ValueMap<Value> moved_;  // From the drafts' values to those outside that stand for them.
  Types types_;            // Of the results.
  Values results_;         // Null until they are known.
};

}  // namespace

absl::StatusOr<Values> control(const OpSpec& spec, const Values& carries, const Values& inputs,
                               int64_t regions, Bodies build) {
  // Each pass's recursion into regions comes through here.
  return runtime::with_stack(runtime::kStackToRun, [&] {
    return ControlBuilder(spec, carries, inputs).build(regions, build);
  });
}

absl::StatusOr<Values> scan(const Values& carries, Values inputs, const Extent& length,
                            bool reverse, Body body) {
  const size_t taken = carries.size() + inputs.size();
  if (!length.is_static() && inputs.empty()) inputs.push_back(iota({DType::i64, {length}}, 0));
  const OpSpec spec{
      Scan,
      {{attr::length, length.is_static() ? length.size() : -1}, {attr::reverse, int64_t{reverse}}}};
  return control(spec, carries, inputs, 1,
                 [&](int64_t, const Values& own) { return body(first_of(own, taken)); });
}

absl::StatusOr<Values> while_loop(const Values& carries, std::optional<int64_t> max_trips,
                                  Body step, Body test) {
  return control(
      {While, {{attr::max_trips, max_trips.value_or(-1)}}}, carries, {}, 2,
      [&](int64_t region, const Values& own) { return (region == 0 ? step : test)(own); });
}

absl::StatusOr<Values> switch_on(Value index, int64_t branches,
                                 absl::FunctionRef<absl::StatusOr<Values>(int64_t)> build) {
  if (index.dtype() == DType::boolean) index = convert(index, DType::i32);
  return control({Switch}, {}, {as_index(index)}, branches,
                 [&](int64_t branch, const Values&) { return build(branch); });
}

absl::StatusOr<Values> checkpoint(bool recomputes,
                                  absl::FunctionRef<absl::StatusOr<Values>()> build) {
  return control({Checkpoint, {{attr::recomputes, int64_t{recomputes}}}}, {}, {}, 1,
                 [&](int64_t, const Values&) { return build(); });
}

absl::StatusOr<Values> with_rule(OpKind kind, const Values& inputs, Body function, Body rule) {
  return control({kind}, {}, inputs, 2, [&](int64_t region, const Values& own) {
    return (region == 0 ? function : rule)(own);
  });
}

std::optional<int64_t> Control::max_trips() const {
  const int64_t bound = spec.get(attr::max_trips);
  return bound < 0 ? std::nullopt : std::optional(bound);
}

Values own_arguments(Op op, int64_t region) {
  return all_after(values_of(op.regions()[region].arguments()), op.roles().invariants.size());
}

}  // namespace tangram::ir
