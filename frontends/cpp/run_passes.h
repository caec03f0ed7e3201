#ifndef FRONTENDS_CPP_RUN_PASSES_H_
#define FRONTENDS_CPP_RUN_PASSES_H_

#include "frontends/cpp/state.h"
#include "runtime/stack.h"

namespace tangram::detail {

// The value in the StatusOr that `passes` returns, which has the stack that the compiler needs.
template <typename Passes>
auto run_passes(Site site, Passes passes) {
  return guard_memory(
      site, [&] { return unwrap(runtime::with_stack(runtime::kStackToCompile, passes), site); });
}

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_RUN_PASSES_H_
