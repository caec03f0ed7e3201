#ifndef COMPILER_IR_FLOW_H_
#define COMPILER_IR_FLOW_H_

#include <utility>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::ir {

using Link = std::pair<Value, Value>;  // The second depends on the first.

// Those by which values enter and leave an op's regions. A carry's argument stands for it in every
// iteration, and for its result. Of an op with a rule, every result depends on everything.
std::vector<Link> links_of_regions(Op op);

// Which values depend on which, through regions and around loops. A search takes the place of a
// fixed point over each loop's carries, so nested loops cost no more than their size.
class Flow {
 public:
  Flow() = default;
  // Each result of a plain op depends on all its operands.
  explicit Flow(const std::vector<Op>& ops) { add(ops); }

  void link(Value from, Value to);
  // Both include the values given.
  ValueSet downstream(Values sources) const { return search(users_, std::move(sources)); }
  ValueSet upstream(Values targets) const { return search(sources_, std::move(targets)); }

 private:
  void add(const std::vector<Op>& ops);
  static ValueSet search(const ValueMap<Values>& links, Values pending);

  ValueMap<Values> users_;
  ValueMap<Values> sources_;
};

// The positions of those of `values` that are in `set`.
inline Ints positions_among(const Values& values, const ValueSet& set) {
  return positions_where(values, [&](Value value) { return set.contains(value); });
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_FLOW_H_
