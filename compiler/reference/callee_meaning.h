#ifndef COMPILER_REFERENCE_CALLEE_MEANING_H_
#define COMPILER_REFERENCE_CALLEE_MEANING_H_

#include <vector>

#include "compiler/ir/callee.h"

namespace tangram::reference {

// What the evaluator needs of a callee (ir/callee.h).
class CalleeMeaning {
 public:
  virtual ~CalleeMeaning() = default;

  // The results, which have the static types `call.results`.
  virtual absl::StatusOr<std::vector<Array>> evaluate(const ir::OpSpec& call,
                                                      const std::vector<Array>& operands) const = 0;
  // The element operations that this takes. With many, even a single call is compiled.
  virtual double evaluation_cost(ir::Op call) const = 0;
};

}  // namespace tangram::reference

#endif  // COMPILER_REFERENCE_CALLEE_MEANING_H_
