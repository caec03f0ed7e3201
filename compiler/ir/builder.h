#ifndef COMPILER_IR_BUILDER_H_
#define COMPILER_IR_BUILDER_H_

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/support/status.h"

namespace mlir {
struct OperationState;
}

namespace tangram::ir {

// Appends ops to an empty function. An op that the function already has is reused.
//
// So that `a * b + c` needs no checks, an op that breaks its shape rule gives a stand-in value,
// and the first such error is kept for take_failure() or finish().
class Builder {
 public:
  // While one lives, this thread's op builders (op_builders.h) build with the given builder.
  class Scope {
   public:
    explicit Scope(Builder& builder);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Builder* outer_;
  };

  explicit Builder(Function function) : function_(function), location_(function.location()) {}
  static Builder& current();

  Function function() const { return function_; }
  Location location() const { return location_; }
  void set_location(Location location) { location_ = location; }

  Value add_argument(const Type& type, std::string name = {}, bool linear = false);
  // Adds arguments with the types and names of `parameters`.
  Values add_arguments(const std::vector<Parameter>& parameters);

  Value create(const OpSpec& spec, std::span<const Value> operands);
  // A custom_call. It has no stand-in: an error reads on from its callee's name.
  absl::StatusOr<Values> create_call(const OpSpec& spec, const Values& operands);
  // An op with copies of `regions`, which have been checked. control.h builds them.
  Values create(const OpSpec& spec, const Roles<Value>& operands,
                const std::vector<Function>& regions, const std::vector<Type>& results);
  Value constant(const Array& elements);
  // `op`, at its own location, on other operands of the same types.
  Values clone(Op op, std::span<const Value> operands);
  // Clones the ops of `function`, and returns its results.
  Values inline_call(Function function, std::span<const Value> arguments);

  // The op that failed, and why: see infer_type().
  struct Failure {
    OpKind kind;
    absl::Status cause;
    Location location;

    // With the op's name and place.
    absl::Status status() const {
      return at(location.place(),
                reworded(cause, fmt::format("tg.{} {}", info(kind).name, cause.message())));
    }
  };
  std::optional<Failure> take_failure() { return std::exchange(failure_, std::nullopt); }

  // Ends the function.
  absl::Status finish(const std::vector<Parameter>& results);
  absl::Status finish_unnamed(const Values& results) {
    return finish(with_values(std::vector<Parameter>(results.size()), results));
  }

 private:
  mlir::OperationState state_for(const OpSpec& spec, std::span<const Value> operands) const;
  Op insert(mlir::OperationState& state, const std::vector<Function>& regions = {});

  Function function_;
  Location location_;
  std::vector<Parameter> arguments_;
  // By name, attributes, types and operands, and by the regions' fingerprints.
  absl::flat_hash_map<std::pair<std::vector<const void*>, std::string>, mlir::Operation*> existing_;
  std::optional<Failure> failure_;
};

// A function, and the values of its last arguments.
struct Bound {
  Function function;
  Values captured;

  // Inlines it with the current builder.
  Values operator()(const Values& arguments) const {
    return Builder::current().inline_call(function, concat(arguments, captured));
  }
};

// The mapped values of `values` in `mapping`, which has them all.
template <typename T>
std::vector<T> lookup(const ValueMap<T>& mapping, std::span<const Value> values) {
  std::vector<T> mapped;
  mapped.reserve(values.size());
  for (Value value : values) mapped.push_back(mapping.at(value));
  return mapped;
}

template <typename T>
void assign(ValueMap<T>& mapping, const Values& values, const std::vector<T>& mapped) {
  for (size_t i = 0; i < values.size(); ++i) mapping.insert_or_assign(values[i], mapped[i]);
}

// Runs `function` on mapped values of its values, of any type. `step` gives those of an op's
// results from those of its operands. An error gets the op's place.
template <typename T, typename Step>
absl::StatusOr<std::vector<T>> interpret(Function function, const std::vector<T>& arguments,
                                         Step step) {
  ValueMap<T> mapped;
  assign(mapped, values_of(function.arguments()), arguments);
  for (Op op : function.ops()) {
    const absl::StatusOr<std::vector<T>> results = step(op, lookup(mapped, op.operands()));
    if (!results.ok()) return at(op.location().place(), results.status());
    assign(mapped, op.results(), *results);
  }
  return lookup(mapped, values_of(function.results()));
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_BUILDER_H_
