// Outside a trace, each thread remembers how it has computed small ops, so that a repeat builds no
// graph.

#ifndef FRONTENDS_CPP_REMEMBERED_H_
#define FRONTENDS_CPP_REMEMBERED_H_

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "frontends/cpp/op_key.h"
#include "frontends/cpp/state.h"

namespace tangram::detail {

// The elements that `record` in tracer.h would give. `key` has all that `build` depends on but for
// the operands, which this adds. An op that is large or that fails as it runs gives nothing, as any
// does in a trace, and is left to `record`.
std::optional<std::vector<Array>> compute_remembered(
    OpKey& key, const Tensors& operands, Site site,
    absl::FunctionRef<ir::Values(const ir::Values&)> build);

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_REMEMBERED_H_
