// Functions whose derivatives their users give.

#ifndef COMPILER_AD_CUSTOM_H_
#define COMPILER_AD_CUSTOM_H_

#include <absl/status/statusor.h>

#include "compiler/ir/builder.h"

namespace tangram::ad {

// These build y… = f(x…) with the vocabulary. What a rule gives for an integer or a bool is
// ignored.

// The rule is (x…, y…, dx…) -> (dy…), and has to be linear in dx….
absl::StatusOr<ir::Values> custom_jvp(const ir::Values& x, const ir::Bound& f,
                                      const ir::Bound& rule);

// The pullback is (x…, y…, ȳ…) -> (x̄…). Forward mode takes its transpose; if it has none, a
// run that needs one fails.
absl::StatusOr<ir::Values> custom_vjp(const ir::Values& x, const ir::Bound& f,
                                      const ir::Bound& pullback);

// Fails if the function has such a pullback.
absl::Status check_forward_mode(ir::Function function);

// The arguments of a custom_jvp's rule that are tangents, and the check that it is linear in them.
ir::Values rule_tangents(ir::Op op);
absl::Status check_rule(ir::Function rule, const ir::Values& tangents);

}  // namespace tangram::ad

#endif  // COMPILER_AD_CUSTOM_H_
