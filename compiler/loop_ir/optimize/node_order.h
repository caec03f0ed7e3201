#ifndef COMPILER_LOOP_IR_OPTIMIZE_NODE_ORDER_H_
#define COMPILER_LOOP_IR_OPTIMIZE_NODE_ORDER_H_

#include <vector>

#include "compiler/loop_ir/nest.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// An order of the nodes in which few values are live, and few wait for the one before them. It
// leaves out those that are remade wherever they are used, unless they are outputs.
Ints order_nodes(const Nest& nest, const std::vector<bool>& is_remade, const LongCode& tuning);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_NODE_ORDER_H_
