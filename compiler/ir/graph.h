// Handles on MLIR's IR that need none of its headers, which take ten times as long to compile as
// a file without them.

#ifndef COMPILER_IR_GRAPH_H_
#define COMPILER_IR_GRAPH_H_

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/op_spec.h"
#include "compiler/support/status.h"

namespace mlir {
class Block;
class Operation;
}  // namespace mlir

namespace tangram::ir {

// Where an op came from: a line of the user's source, and a label that a pass has put on it.
class Location {
 public:
  Location() = default;
  explicit Location(const void* attribute) : attribute_(attribute) {}
  static Location at(std::string_view file, unsigned line, unsigned column);

  // With `label` in place of any that it has.
  Location labelled(std::string_view label) const;
  std::string label() const;
  Place place() const;

  const void* opaque() const { return attribute_; }

 private:
  const void* attribute_ = nullptr;
};

class Op;
class Function;

class Value {
 public:
  Value() = default;
  explicit Value(void* value) : value_(value) {}

  Type type() const;
  DType dtype() const;
  Shape shape() const { return type().shape; }
  int64_t rank() const;
  // Null for an argument.
  Op producer() const;
  bool is(OpKind kind) const;
  bool has_uses() const;
  bool has_one_use() const;

  explicit operator bool() const { return value_ != nullptr; }
  bool operator==(const Value&) const = default;
  void* opaque() const { return value_; }

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Value value) {
    return Hash::combine(std::move(hash), value.value_);
  }

 private:
  void* value_ = nullptr;
};

using Values = std::vector<Value>;
template <typename T>
using ValueMap = absl::flat_hash_map<Value, T>;
using ValueSet = absl::flat_hash_set<Value>;

inline std::vector<Type> types_of(const Values& values) { return map(values, &Value::type); }

class Op {
 public:
  explicit Op(mlir::Operation* op) : op_(op) {}

  OpKind kind() const;
  // With its dialect: "tg.add".
  std::string_view name() const;
  OpSpec spec() const;
  template <typename T>
  T get(Key<T> key) const {
    return spec().get(key);
  }
  Location location() const;

  Values operands() const;
  Value operand(int64_t position) const;
  Value input() const { return operand(0); }
  Value lhs() const { return operand(0); }
  Value rhs() const { return operand(1); }
  Values results() const;
  // The first result: the only one, but for a custom_call or an op with regions.
  Value result() const;
  // Only for an op with regions.
  Roles<Value> roles() const;
  std::vector<Function> regions() const;
  // The function or the region that it is in.
  Function parent() const;

  // The elements of a constant.
  Array elements() const;

  explicit operator bool() const { return op_ != nullptr; }
  mlir::Operation* mlir() const { return op_; }

 private:
  mlir::Operation* op_;
};

// The one value of all elements, as a scalar, if `value` is a constant or a broadcast that has one.
std::optional<Array> splat_of(Value value);
bool is_splat(Value value, double number);

// An argument or result of a function.
struct Parameter {
  Value value;
  std::string name = {};
  // Whether the function is linear in this argument, jointly with the others so marked.
  bool linear = false;
};

Values values_of(const std::vector<Parameter>& parameters);
// `parameters`, with the first of `values` in place of their own.
std::vector<Parameter> with_values(std::vector<Parameter> parameters, const Values& values);

// A func.func of one block, or a region of an op, whose parameters have no names.
class Function {
 public:
  explicit Function(mlir::Operation* owner, unsigned region = 0)
      : function_(owner), region_(region) {}

  std::string name() const;
  Location location() const;
  std::vector<Parameter> arguments() const;
  std::vector<Parameter> results() const;
  // In order, without the return.
  std::vector<Op> ops() const;
  // With those of their regions, each after the op that has it.
  std::vector<Op> nested_ops() const;
  bool has_nested(OpKind kind) const;
  // The arguments and the results of ops, of the regions too.
  Values values() const;
  // Whether `value` is one of its own arguments or ops' results.
  bool defines(Value value) const;

  void erase();
  void erase_unused_ops() const;
  // Equal for functions that compute the same thing in the same way, whatever their names.
  std::string fingerprint() const;

  // The func.func, or the op that has the region.
  mlir::Operation* mlir() const { return function_; }
  mlir::Block& block() const;

 private:
  mlir::Operation* function_;
  unsigned region_;
};

// "argument 1", or "argument 1 (weights)".
std::string describe_argument(const std::vector<Parameter>& arguments, int64_t position);

// Refuses a function with symbolic or bounded extents.
absl::Status require_static(Function function);

// Owns a module of functions.
class Graph {
 public:
  // Empty, in the process's MLIR context.
  Graph();
  // Empty, in the context of `function`.
  static Graph beside(Function function);
  // Takes ownership.
  explicit Graph(mlir::Operation* module);

  Function add_function(std::string_view name, Location location = {});
  std::vector<Function> functions() const;
  // The first function.
  Function entry() const { return functions().front(); }

  mlir::Operation* mlir() const { return module_.get(); }

 private:
  struct Erase {
    void operator()(mlir::Operation* module) const;
  };
  std::unique_ptr<mlir::Operation, Erase> module_;
};

}  // namespace tangram::ir

#endif  // COMPILER_IR_GRAPH_H_
