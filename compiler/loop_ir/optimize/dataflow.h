// The nodes of a block's nests as one graph, in which a load is the node that was stored there.

#ifndef COMPILER_LOOP_IR_OPTIMIZE_DATAFLOW_H_
#define COMPILER_LOOP_IR_OPTIMIZE_DATAFLOW_H_

#include <vector>

#include "compiler/loop_ir/program.h"

namespace tangram::loop_ir {

// An element flows to the same iteration of a nest with the same loops or, if no loop moves it, to
// all iterations. Any other use is an escape.
struct Dataflow {
  struct Value {
    const Node* node;
    Ints operands;  // Earlier values.
    bool escapes = false;
  };

  // `block` is not fused yet, and outlives this.
  explicit Dataflow(const Block& block);

  std::vector<Value> values;
  // For each statement, the value of each of its nodes. Only independent nests have any.
  std::vector<Ints> of_nodes;
};

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_DATAFLOW_H_
