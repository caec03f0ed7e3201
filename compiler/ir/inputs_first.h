#ifndef COMPILER_IR_INPUTS_FIRST_H_
#define COMPILER_IR_INPUTS_FIRST_H_

#include "compiler/ir/graph.h"

namespace tangram::ir {

// Calls `finish` on `value` and on the `inputs` that it needs, each after its own, and only while
// it `is_pending`. Chains may be as long as the graph, so it does not recurse.
template <typename Inputs, typename IsPending, typename Finish>
void inputs_first(Value value, Inputs inputs, IsPending is_pending, Finish finish) {
  for (Values stack = {value}; !stack.empty();) {
    const Value next = stack.back();
    const size_t waiting = stack.size();
    for (Value input : is_pending(next) ? inputs(next) : Values()) {
      if (is_pending(input)) stack.push_back(input);
    }
    if (stack.size() > waiting) continue;
    if (is_pending(next)) finish(next);
    stack.pop_back();
  }
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_INPUTS_FIRST_H_
