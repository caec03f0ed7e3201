// Which values are the same on all ranks, and the errors that follow from that.

#ifndef COMPILER_IR_SPREADS_H_
#define COMPILER_IR_SPREADS_H_

#include <string>

#include "compiler/ir/flow.h"
#include "compiler/ir/ranks.h"

namespace tangram::ir {

class Spreads {
 public:
  explicit Spreads(Function function);

  Spread of(Value value) const;
  // For a value that is not replicated, a note that says why, from a new line.
  std::string why(Value value) const;

 private:
  void add(Function function);

  Function function_;
  Flow flow_;
  Values local_sources_;
  Values undeclared_sources_;
  ValueSet local_;
  ValueSet undeclared_;
};

// Refuses a loop or a branch around a collective if the ranks may take different ways through it,
// and a local value that is declared replicated. With `trusts_arguments`, only what is sure to be
// local counts.
absl::Status check_spreads(Function function, bool trusts_arguments);

}  // namespace tangram::ir

#endif  // COMPILER_IR_SPREADS_H_
