// Chooses the order in which an einsum contracts its operands.

#ifndef COMPILER_PASSES_LEGALIZE_CONTRACTION_ORDER_H_
#define COMPILER_PASSES_LEGALIZE_CONTRACTION_ORDER_H_

#include <vector>

#include "runtime/array.h"

namespace tangram::passes {

// Tensors that share labels, numbered from 0. The result counts as one of them.
struct ClosedNetwork {
  std::vector<Ints> terms;  // Each has distinct labels, in ascending order.
  Ints extents;             // Of each label.
};

// A tree whose leaves are the terms, and whose other nodes have three neighbours each. Whichever
// leaf is the result, each of those nodes is one product of the same cost; so one tree serves an
// einsum and all its cotangents, and they meet in the same partial products.
struct ContractionTree {
  struct Edge {
    int64_t neighbour;
    Ints labels;  // Those that occur on both sides of it, in ascending order.
  };

  std::vector<std::vector<Edge>> nodes;  // The leaves come first.
  double multiplies = 0;
};

// The cheapest tree for up to kMostForOptimalOrder operands, and a greedy one for more.
ContractionTree plan_contraction(const ClosedNetwork& network);

inline constexpr int64_t kMostForOptimalOrder = 10;

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_LEGALIZE_CONTRACTION_ORDER_H_
