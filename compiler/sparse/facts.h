// What is known of a value while compiling, and how the ops without regions pass that on.

#ifndef COMPILER_SPARSE_FACTS_H_
#define COMPILER_SPARSE_FACTS_H_

#include <memory>
#include <optional>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/sparse/index_sets.h"

namespace tangram::sparse {

using Sets = std::vector<IndexSets::Set>;

// It has at most one of the two.
struct Fact {
  std::optional<Array> elements = std::nullopt;
  // For each element of a tangent, the columns that it may depend on.
  std::shared_ptr<Sets> sets = nullptr;
};
using Facts = std::vector<Fact>;

Fact fact_of(Sets sets);
// Whether the op's result has the elements of its first operand.
bool passes_on(ir::OpKind kind);

// One op, ready to run many times.
class PlainRule {
 public:
  explicit PlainRule(ir::Op op);

  // It may update the sets of an operand that nothing else holds.
  Facts apply(Facts operands, IndexSets& pool);
  // About how many elements that took, the last time.
  int64_t work() const { return work_; }

 private:
  double cost_to_evaluate() const;
  Fact of_tangents(Facts& operands, IndexSets& pool);
  Fact elementwise(const Facts& operands, IndexSets& pool) const;
  Sets moved(const Facts& operands);
  Sets gathered(const Facts& operands, IndexSets& pool);
  Fact scattered(Facts& operands, IndexSets& pool);
  Sets accumulated(Sets sets, IndexSets& pool) const;
  Sets contracted(const Facts& operands, IndexSets& pool);
  Facts mixed(const Facts& operands, const Ints& batch_axes, IndexSets& pool) const;

  ir::Op op_;
  ir::OpSpec spec_;
  ir::Types operands_;
  ir::Types results_;
  int64_t count_;  // Of the first result's elements.
  int64_t work_ = 0;
  std::optional<Ints> sources_;  // Of an op that only moves.
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_FACTS_H_
