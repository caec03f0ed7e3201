// The shape rules of the ops with regions. Errors read on from the op's name.

#ifndef COMPILER_IR_CONTROL_RULES_H_
#define COMPILER_IR_CONTROL_RULES_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/ir/op_spec.h"

namespace tangram::ir {

// The number of a scan's steps. Its inputs have been checked.
Extent scan_length(const OpSpec& scan, const Types& inputs);

// What a region takes after the invariants. `first_results` are those of the first region.
//   scan                the carries, and a row of each input
//   while               the carries
//   switch, checkpoint  nothing
//   custom_jvp          the inputs; the rule also takes the results and the inputs' tangents
//   linear_map          the inputs; the transpose takes the results' cotangents instead
absl::StatusOr<Types> own_arguments(const OpSpec& spec, const Roles<Type>& operands, int64_t region,
                                    const Types& first_results);

// The op's results, from those of each region.
absl::StatusOr<Types> infer_results(const OpSpec& spec, const Roles<Type>& operands,
                                    const std::vector<Types>& yielded);

}  // namespace tangram::ir

#endif  // COMPILER_IR_CONTROL_RULES_H_
