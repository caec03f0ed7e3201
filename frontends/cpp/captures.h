#ifndef FRONTENDS_CPP_CAPTURES_H_
#define FRONTENDS_CPP_CAPTURES_H_

#include <absl/functional/function_ref.h>

#include "frontends/cpp/state.h"
#include "tangram/jit.h"

namespace tangram::detail {

// The closure's function, with a constant for each captured tensor that `is_chosen`. The others are
// still its last arguments.
ir::Graph with_captured_inside(
    const Closure& closure, Site site,
    absl::FunctionRef<bool(const Tensor&)> is_chosen = [](const Tensor&) { return true; });

// The same, as a closure that captures only the others.
Closure with_chosen_inside(const Closure& closure, Site site,
                           absl::FunctionRef<bool(const Tensor&)> is_chosen);

// As a constant, captured data has its checks and its other work done once, by the compiler.
Closure with_small_data_inside(const Closure& closure, const JitOptions& options, Site site);

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_CAPTURES_H_
