#ifndef COMPILER_SPARSE_CONSTANTS_H_
#define COMPILER_SPARSE_CONSTANTS_H_

#include <optional>

#include "compiler/ir/graph.h"

namespace tangram::sparse {

// The elements of those values of a function that follow from none of its arguments. They are
// worked out when first asked for.
class Constants {
 public:
  std::optional<Array> of(ir::Value x);

 private:
  bool may_be_known(ir::Value x);
  void evaluate(ir::Op op);

  ir::ValueMap<bool> may_be_known_;
  ir::ValueMap<std::optional<Array>> elements_;
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_CONSTANTS_H_
