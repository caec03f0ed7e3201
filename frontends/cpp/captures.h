#ifndef FRONTENDS_CPP_CAPTURES_H_
#define FRONTENDS_CPP_CAPTURES_H_

#include <absl/functional/function_ref.h>

#include "frontends/cpp/state.h"

namespace tangram::detail {

// The closure's function, with a constant for each captured tensor that `is_chosen`. The others are
// still its last arguments.
ir::Graph with_captured_inside(
    const Closure& closure, Site site,
    absl::FunctionRef<bool(const Tensor&)> is_chosen = [](const Tensor&) { return true; });

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_CAPTURES_H_
