// A perfect nest of loops, and what it computes for one element. The planner works on these, and
// each target schedules them onto its own loops or threads.

#ifndef COMPILER_PASSES_NEST_H_
#define COMPILER_PASSES_NEST_H_

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/passes/index.h"

namespace tangram::passes {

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
  bool is_total = false;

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
  bool is_scattered_total() const { return update && update->is_total; }

  // Visits the number of each node that it needs.
  template <typename Visit>
  void for_each_node(Visit visit) {
    visit(node);
    if (update && update->offset) visit(*update->offset);
    if (update && update->condition) visit(*update->condition);
  }

  bool operator==(const Output&) const = default;
};

// Marks a nest as the sum of the products of its two nodes, which are loads. The second is the one
// that moves with the result's last axis.
struct Product {
  int64_t free_loops;  // So many outer loops may be tiled.

  bool operator==(const Product&) const = default;
};

// Marks a nest as a call to argsort for each row. Its node and its output are the rows' starts.
struct Sort {
  int64_t length;
  int64_t count;

  bool operator==(const Sort&) const = default;
};

// For a nest whose iterations meet in memory, as those of a scatter or a running total do.
struct Dependence {
  enum class Order {
    kAny,
    kRowMajor,  // The innermost loop may still be run in vectors.
    kOneByOne,
  };

  // So many outer loops never meet, and may be tiled.
  int64_t free_loops;
  Order order;

  bool operator==(const Dependence&) const = default;
};

struct Nest {
  Ints extents;  // Outermost first.
  std::vector<Node> nodes;
  std::vector<Output> outputs;
  std::optional<Product> product = std::nullopt;
  std::optional<Sort> sort = std::nullopt;
  std::optional<Dependence> dependence = std::nullopt;
  // Whether it writes over elements that an earlier nest wrote.
  bool overwrites = false;
  // Marks a nest that has no loops, and whose loads and outputs only name buffers. It stands for
  // one of the program's steps,
  std::optional<int64_t> step = std::nullopt;
  // or for the point from which the buffer that it writes has the memory of the one that it loads.
  bool hands_over = false;

  int64_t loops() const { return std::ssize(extents); }
  // Of the loops from `first` on. Those of a product may be more than 2^63, so it saturates.
  int64_t iterations(int64_t first = 0) const;
  bool is_call() const { return product || sort; }
  bool is_placeholder() const { return step || hands_over; }
  static Nest placeholder(const Ints& read, const Ints& written);
  // Sets the first `count` elements of buffer 0, by a flat index.
  static Nest fill(int64_t count, const Array& scalar);
  Dependence::Order order() const {
    return dependence ? dependence->order : Dependence::Order::kAny;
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

// Roughly, the instructions that an op takes.
int64_t cost_of(ir::OpKind kind);

// Appends nodes to a nest, reusing any that it has.
class NodeTable {
 public:
  explicit NodeTable(Nest& nest) : nest_(nest) {}
  int64_t add(Node node);

 private:
  Nest& nest_;
  absl::flat_hash_map<Node, int64_t> positions_;
};

enum class Home { kArgument, kResult, kConstant, kWorkspace };

// The elements of a stage, an argument or a constant.
struct Buffer {
  DType dtype;
  Ints shape;
  Ints order;  // Its axes, from the outermost in memory.
  Home home = Home::kWorkspace;
  int64_t position = 0;  // Among the arguments, the results or the constants.
  std::string_view reason = {};
  ir::Location location = {};
  // The buffer whose memory it uses, if not its own. See in_place.h.
  std::optional<int64_t> storage = std::nullopt;
  // For a result: the argument, by its buffer, in whose memory it has to end up.
  std::optional<int64_t> replaces = std::nullopt;

  int64_t byte_size() const { return product(shape) * size_of(dtype); }
  Ints strides() const;
};

// The elements of `buffer` in memory order, with the given flat index.
Access flat_access(int64_t id, const Buffer& buffer, const Index& index);

// A loop, a branch, a checkpoint, a require or a matrix op. The buffer of a carry is both an
// argument and a result of the regions.
struct Step {
  struct Slot {
    int64_t buffer = -1;    // None, for a tensor without elements.
    int64_t row_bytes = 0;  // How far it moves with each row of a scan.
  };

  ir::OpSpec spec;
  ir::Location location;
  std::vector<ir::Type> operands;
  std::vector<Slot> arguments = {};
  std::vector<Slot> results = {};
  Slot condition = {};  // A switch's index, a require's condition, or where a while has its own.
};

// A program as nests, in an order in which they can run.
struct Nests {
  std::vector<Buffer> buffers;
  std::vector<Array> constants;
  std::vector<Nest> nests;
  std::vector<Step> steps;
  std::vector<std::vector<Nests>> regions;  // Of each step.
};

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_NEST_H_
