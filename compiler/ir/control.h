// Loops, branches and the other ops with regions. A region is built by a C++ function, with the
// op builders. It may use any value from around it, which then becomes one of the op's invariants.

#ifndef COMPILER_IR_CONTROL_H_
#define COMPILER_IR_CONTROL_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <optional>
#include <vector>

#include "compiler/ir/control_rules.h"
#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// Builds a region from its own arguments (see control_rules.h).
using Body = absl::FunctionRef<absl::StatusOr<Values>(const Values& own)>;
using Bodies = absl::FunctionRef<absl::StatusOr<Values>(int64_t region, const Values& own)>;

// Any op with regions; an error of its shape rule reads on from its name. No work moves into or out
// of a region, which could change a derivative, but the op takes and gives no more than it has to:
// - a carry that never changes is an invariant, and so is an input whose rows are all one;
// - a result that is a value from outside, an input or another result is not made again;
// - a scan of no step or one, and a switch on a constant, leave no op.
absl::StatusOr<Values> control(const OpSpec& spec, const Values& carries, const Values& inputs,
                               int64_t regions, Bodies build);

// `body` takes the carries and a row of each input. It gives the carries, and rows to stack.
absl::StatusOr<Values> scan(const Values& carries, Values inputs, const Extent& length,
                            bool reverse, Body body);
absl::StatusOr<Values> while_loop(const Values& carries, std::optional<int64_t> max_trips,
                                  Body step, Body test);
// The index is a scalar of bool or of any integer type.
absl::StatusOr<Values> switch_on(Value index, int64_t branches,
                                 absl::FunctionRef<absl::StatusOr<Values>(int64_t branch)> build);
absl::StatusOr<Values> checkpoint(bool recomputes,
                                  absl::FunctionRef<absl::StatusOr<Values>()> build);
// A custom_jvp or a linear_map.
absl::StatusOr<Values> with_rule(OpKind kind, const Values& inputs, Body function, Body rule);

// An op with regions, taken apart.
struct Control : Roles<Value> {
  // With `operands` in place of the op's own.
  Control(Op source, const Values& operands)
      : Roles(source.roles().cut(operands)),
        op(source),
        spec(source.spec()),
        regions(source.regions()) {}
  explicit Control(Op source) : Control(source, source.operands()) {}

  // Of a scan.
  Extent length() const { return scan_length(spec, types_of(inputs)); }
  bool is_reversed() const { return spec.get(attr::reverse) != 0; }
  // Of a while.
  std::optional<int64_t> max_trips() const;

  // Inlines a region, on the invariants and `own`.
  Values call(int64_t region, const Values& own) const {
    return Builder::current().inline_call(regions[region], concat(invariants, own));
  }
  // The same op on the same carries and inputs, with other regions.
  absl::StatusOr<Values> with_regions(Bodies build) const {
    return control(spec, carries, inputs, std::ssize(regions), build);
  }

  Op op;
  OpSpec spec;
  std::vector<Function> regions;
};

// A region's arguments after the invariants, and what it yields.
Values own_arguments(Op op, int64_t region);
inline Values yielded(Op op, int64_t region) { return values_of(op.regions()[region].results()); }

}  // namespace tangram::ir

#endif  // COMPILER_IR_CONTROL_H_
