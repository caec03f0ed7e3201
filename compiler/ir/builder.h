#ifndef COMPILER_IR_BUILDER_H_
#define COMPILER_IR_BUILDER_H_

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/graph.h"

namespace mlir {
struct OperationState;
}

namespace tangram::ir {

// Appends ops to an empty function. An op that the function already has is reused; that, clone()
// and Function::fingerprint() rely on every op having one result and no region.
//
// So that `a * b + c` needs no checks, an op that breaks its shape rule gives a stand-in value,
// and the first such error is kept for take_failure() or finish().
class Builder {
 public:
  // While one lives, this thread's vocabulary (vocabulary.h) builds with the given builder.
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

  Location location() const { return location_; }
  void set_location(Location location) { location_ = location; }
  int64_t op_count() const { return std::ssize(existing_); }

  Value add_argument(const Type& type, std::string name = {}, bool linear = false);
  // Adds arguments with the types and names of `ports`.
  Values add_arguments(const std::vector<Port>& ports);

  Value create(const OpSpec& spec, std::span<const Value> operands);
  Value constant(const Array& elements);
  // `op`, at its own location, on other operands of the same types.
  Value clone(Op op, std::span<const Value> operands);
  // Clones the ops of `function`, and returns its results.
  Values inline_call(Function function, std::span<const Value> arguments);

  // The op that failed, and why: see infer_type().
  struct Failure {
    OpKind kind;
    absl::Status cause;
    Location location;
  };
  std::optional<Failure> take_failure() { return std::exchange(failure_, std::nullopt); }

  // Ends the function.
  absl::Status finish(const std::vector<Port>& results);

 private:
  Value insert(const mlir::OperationState& state);

  Function function_;
  Location location_;
  std::vector<Port> arguments_;
  absl::flat_hash_map<std::vector<const void*>, Value> existing_;
  std::optional<Failure> failure_;
};

// The images of `values` under `map`, which has them all.
template <typename T>
std::vector<T> lookup(const ValueMap<T>& map, std::span<const Value> values) {
  std::vector<T> images;
  images.reserve(values.size());
  for (Value value : values) images.push_back(map.at(value));
  return images;
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_BUILDER_H_
