// A perfect nest of loops, and what it computes for one element. Passes work on these, and
// each target schedules them onto its own loops or threads.

#ifndef COMPILER_LOOP_IR_NEST_H_
#define COMPILER_LOOP_IR_NEST_H_

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/loop_ir/index.h"

namespace tangram::loop_ir {

// An element of a buffer: an index on each of its axes or, once layouts are fixed, one flat index.
struct Access {
  int64_t buffer = -1;
  Indices indices;
  // From this axis on, data may move the element: a node gives a further offset, in elements of the
  // buffer, which is row-major.
  std::optional<int64_t> indexed_from = std::nullopt;

  // Whether the index on `axis` is the counter of `loop` and nothing else.
  bool follows(int64_t axis, int64_t loop) const {
    return axis < indexed_from.value_or(INT64_MAX) && indices[axis].is_counter(loop);
  }
  bool operator==(const Access&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Access& access) {
    return Hash::combine(std::move(hash), access.buffer, access.indices);
  }
};

struct Node {
  enum class Kind {
    kConstant,     // `bits`
    kIndex,        // `index()`, converted
    kNonNegative,  // index() >= 0: the seam of a pad or a concatenation
    kLoad,         // `access`, whose offset is the first operand; see guard()
    kOp,           // the elementwise `op` of the operands, with `bits` as its attribute
    kMultiplyAdd,  // a · b + c, rounded once
  };

  Kind kind;
  DType dtype;
  Ints operands = {};  // Earlier nodes.
  ir::OpKind op = ir::OpKind::Foreign;
  Access access = {};
  uint64_t bits = 0;

  static Node constant(const Array& scalar);
  Array scalar() const { return Array::copy_of(dtype, {}, &bits); }
  const Index& index() const { return access.indices[0]; }
  // The node outside of which a load must not touch memory, if it has one.
  std::optional<int64_t> guard() const;
  // A function that takes a polynomial, such as exp.
  bool is_transcendental() const;

  bool operator==(const Node&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Node& node) {
    return Hash::combine(std::move(hash), node.kind, node.dtype, node.operands, node.op,
                         node.access, node.bits);
  }
};

// Makes an output an update of what is in memory, where several may meet.
struct Update {
  ir::OpKind scatter;
  // Nodes: that of an indexed access, and the condition under which the update counts.
  std::optional<int64_t> offset = std::nullopt;
  std::optional<int64_t> condition = std::nullopt;
  // It adds to zeros, so each thread may add to its own.
  bool is_reduction = false;

  bool operator==(const Update&) const = default;
};

struct Output {
  int64_t node;
  Access access;
  // Combines the node's values over the loops that `access` does not depend on.
  std::optional<ir::OpKind> reduction = std::nullopt;
  // Set by scheduling: the reduction continues from what is in memory.
  bool accumulates = false;
  std::optional<Update> update = std::nullopt;

  bool is_plain() const { return !reduction && !update; }
  bool is_scatter_reduction() const { return update && update->is_reduction; }

  // Visits the number of each node that it needs.
  template <typename Visit>
  void for_each_node(Visit visit) {
    visit(node);
    if (update && update->offset) visit(*update->offset);
    if (update && update->condition) visit(*update->condition);
  }

  bool operator==(const Output&) const = default;
};

// ---- The forms of a nest: how its iterations relate

// They meet only in the nest's reductions.
struct Independent {
  bool operator==(const Independent&) const = default;
};

// They meet in memory, as those of a scatter or a prefix scan do.
struct Dependent {
  enum class Order {
    kAny,
    kRowMajor,  // The innermost loop may still be run in vectors.
    kOneByOne,
  };

  int64_t free_loops;  // So many outer loops never meet, and may be tiled.
  Order order;

  bool operator==(const Dependent&) const = default;
};

// The nodes are two loads and their product, which the one output sums. The second load is the one
// that moves with the result's last axis. A target may block it, or hand it to a library.
struct Matmul {
  int64_t free_loops;  // So many outer loops may be tiled.

  bool operator==(const Matmul&) const = default;
};

struct Nest {
  Ints extents;  // Outermost first.
  std::vector<Node> nodes;
  std::vector<Output> outputs;
  std::variant<Independent, Dependent, Matmul> form = {};
  // Whether it writes over elements that an earlier nest wrote.
  bool overwrites = false;
  // Whether the nodes are best computed in the order that they have: optimize/long_code.h.
  bool is_in_order = false;

  int64_t loops() const { return std::ssize(extents); }
  // Of the loops from `first` on. Those of a matmul may be more than 2^63, so it saturates.
  int64_t iterations(int64_t first = 0) const;
  bool is_matmul() const { return std::holds_alternative<Matmul>(form); }
  bool is_dependent() const { return std::holds_alternative<Dependent>(form); }
  // The outer loops that may be tiled.
  int64_t free_loops() const;
  // Sets the first `count` elements of buffer 0, by a flat index.
  static Nest fill(int64_t count, const Array& scalar);
  Dependent::Order order() const {
    return is_dependent() ? std::get<Dependent>(form).order : Dependent::Order::kAny;
  }
  // Whether a node's value changes along a loop.
  bool varies(int64_t node, int64_t loop) const;
  // Roughly, instructions for one element.
  int64_t cost() const;
  void drop_unused_nodes();
  void erase_loop(int64_t loop);
  // Of `outer` and the loop after it.
  bool can_merge_loops(int64_t outer) const;
  void merge_loops(int64_t outer);
  // What it computes, for a plan's listing.
  std::vector<std::string_view> op_names() const;

  // Visits what the nest loads and stores, and with `for_each_index` its other indices too.
  template <typename Self, typename Visit>
  static void for_each_access(Self& nest, Visit visit) {
    for (auto& node : nest.nodes) {
      if (node.kind == Node::Kind::kLoad) visit(node.access, node.dtype);
    }
    for (auto& output : nest.outputs) visit(output.access, nest.nodes[output.node].dtype);
  }
  template <typename Self, typename Visit>
  static void for_each_index(Self& nest, Visit visit) {
    for (auto& node : nest.nodes) {
      for (auto& index : node.access.indices) visit(index);
    }
    for (auto& output : nest.outputs) {
      for (auto& index : output.access.indices) visit(index);
    }
  }

  bool operator==(const Nest&) const = default;
};

// The axis of `access` that is exactly the counter of `loop`, or -1.
int64_t axis_of_loop(const Access& access, int64_t loop);

// Appends nodes to a nest, reusing any that it has.
class NodeTable {
 public:
  explicit NodeTable(Nest& nest) : nest_(nest) {}
  int64_t add(Node node);

 private:
  Nest& nest_;
  absl::flat_hash_map<Node, int64_t> positions_;
};

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_NEST_H_
