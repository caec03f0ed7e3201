// From the template arguments of shaped ops to what the ops on Tensors take.

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "frontends/cpp/ops/apply.h"
#include "tangram/shaped_structure.h"
#include "tangram/shaped_windows.h"

namespace tangram::detail {

Tensor reshape_by_names(const Operand& x, const rules::Type& source, const rules::Type& target) {
  return apply("reshape", x, [&](ir::Value v) -> Built {
    ir::Shape rest = v.shape();  // Without the names that the target keeps.
    rules::Type unused = source;
    ir::Shape shape;
    Shape sizes;
    std::optional<int> open;
    for (int i = 0; i < target.rank; ++i) {
      if (target[i].is_name()) {
        const auto axis = std::ranges::find(unused.dims, target[i]) - unused.dims.begin();
        unused.dims[axis] = 1;
        shape.push_back(std::exchange(rest[axis], 1));
        continue;
      }
      if (target[i].is_dynamic()) open = i;
      sizes.push_back(target[i].is_dynamic() ? 1 : target[i].size);
      shape.emplace_back(sizes.back());
    }
    const std::optional<ir::Extent> count = ir::count_of(rest);
    std::optional<ir::Extent> left =
        count && product(sizes) != 0 ? count->divided_by(product(sizes)) : std::nullopt;
    if (open && left) {
      shape[*open] = *left;
    } else if (open || ir::count_of(shape) != ir::count_of(v.shape())) {
      if (open) shape[*open] = -1;
      return error("cannot fit the elements into the shape [{}]", fmt::join(shape, ", "));
    }
    return reshape(v, shape);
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
