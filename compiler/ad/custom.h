// Functions whose derivatives their users give.

#ifndef COMPILER_AD_CUSTOM_H_
#define COMPILER_AD_CUSTOM_H_

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "compiler/ir/control.h"

namespace tangram::ad {

// These build y… = f(x…) with the op builders. What a rule gives for an integer or a bool is
// ignored.

// The rule is (x…, y…, dx…) -> (dy…), and has to be linear in dx…. If it passes those to a function
// of the user's, that is taken on trust, and there is no reverse mode.
absl::StatusOr<ir::Values> custom_jvp(const ir::Values& x, const ir::Bound& f,
                                      const ir::Bound& rule);

// The pullback is (x…, y…, ȳ…) -> (x̄…). Forward mode takes its transpose; if it has none, its place
// is taken by an op that fails.
absl::StatusOr<ir::Values> custom_vjp(const ir::Values& x, const ir::Bound& f,
                                      const ir::Bound& pullback);

// With one of each, neither is transposed.
absl::StatusOr<ir::Values> custom_jvp_and_vjp(const ir::Values& x, const ir::Bound& f,
                                              const ir::Bound& rule, const ir::Bound& pullback);

// For the function of a custom_jvp: f(x…) or, in a derivative, `other`(x…), as a rule of JAX's
// gives the results too.
absl::StatusOr<ir::Values> unless_differentiated(const ir::Values& x, const ir::Bound& f,
                                                 const ir::Bound& other);
// The results of a custom_jvp in the primal function of a derivative.
absl::StatusOr<ir::Values> differentiated_results(const ir::Control& op);

// A rule without what it adds to the terms in its last `count` arguments. It fails unless those
// terms are linear.
absl::StatusOr<ir::Graph> linear_part(ir::Function rule, size_t count);

// For an `f` that is linear, on trust; `transpose` is (ȳ…) -> (x̄…). Without `f`, that is transposed
// in turn, as a pullback is. An error in the place of `transpose` is what reverse mode will report.
absl::StatusOr<ir::Values> linear_map(const ir::Values& x, const ir::Types& y,
                                      const std::optional<ir::Bound>& f,
                                      const absl::StatusOr<ir::Bound>& transpose);

// `x`. To differentiate through it is an error, which gives the reason.
ir::Value without_derivative(ir::Value x, const std::string& reason);
// That error, if the rule is such a one.
absl::Status check_rule_exists(ir::Function rule);

// These fail if the function has a pullback or a rule that lacks the other mode.
absl::Status check_forward_mode(ir::Function function);
absl::Status check_reverse_mode(ir::Function function);
// This fails only if running the function would take the missing forward mode.
absl::Status check_tangents_exist(ir::Function derivative);

// The arguments of a custom_jvp's rule that are tangents, and the check that it is linear in them.
ir::Values rule_tangents(ir::Op op);
absl::Status check_rule(ir::Function rule, const ir::Values& tangents);

}  // namespace tangram::ad

#endif  // COMPILER_AD_CUSTOM_H_
