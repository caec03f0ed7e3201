// From the template arguments of shaped ops to what the ops on Tensors take.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "frontends/cpp/ops/regrouping.h"
#include "tangram/shaped_structure.h"
#include "tangram/shaped_windows.h"

namespace tangram::detail {

Tensor reshape_by_names(const Operand& x, const rules::Type& source, const rules::Type& target) {
  return apply("reshape", x, [&](ir::Value v) -> Built {
    ir::Shape rest = v.shape();  // Without the names that the target keeps.
    rules::Type unused = source;
    std::vector<std::pair<int, ir::Extent>> named;
    Shape sizes;
    for (int i = 0; i < target.rank; ++i) {
      if (target[i].is_name()) {
        const auto axis = std::ranges::find(unused.dims, target[i]) - unused.dims.begin();
        unused.dims[axis] = 1;
        named.emplace_back(i, std::exchange(rest[axis], 1));
      } else {
        sizes.push_back(target[i].is_dynamic() ? -1 : target[i].size);
      }
    }
    TG_ASSIGN_OR_RETURN(ir::Shape shape, regrouped(rest, sizes));
    for (const auto& [axis, extent] : named) shape.insert(shape.begin() + axis, extent);
    return with_shape(v, 0, v.rank() - 1, shape);
  });
}

ConvOptions unshaped(const ShapedConvOptions& options, const std::optional<Tensor>& bias) {
  return {.bias = bias,
          .stride = options.stride.list(),
          .padding = options.padding.list(),
          .padding_after = options.padding_after.list(),
          .same = options.same,
          .dilation = options.dilation.list(),
          .input_dilation = options.input_dilation.list(),
          .groups = options.groups,
          .channels_last = options.channels_last};
}

WindowOptions unshaped(const ShapedWindowOptions& options) {
  return {.stride = options.stride.list(),
          .padding = options.padding.list(),
          .padding_after = options.padding_after.list(),
          .same = options.same,
          .dilation = options.dilation.list(),
          .channels_last = options.channels_last};
}

}  // namespace tangram::detail
