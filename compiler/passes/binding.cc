#include "compiler/passes/binding.h"

#include <fmt/ranges.h>

#include <set>

#include "compiler/passes/rewrite.h"

namespace tangram::passes {

absl::Status Binding::take(const ir::Type& type, const Ints& shape) {
  if (std::ssize(shape) != type.rank()) return error("its shape is {}", shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const ir::Extent& extent = type.shape[axis];
    if (extent.is_static() ? shape[axis] != extent.size()
                           : shape[axis] > extent.bound().value_or(INT64_MAX))
      return error("its shape is {}", shape);
    if (extent.is_static()) continue;
    const int64_t known = sizes_.try_emplace(extent.name(), shape[axis]).first->second;
    if (known != shape[axis])
      return error("its shape is {}, and {} is {} already", shape, extent.name(), known);
  }
  return absl::OkStatus();
}

ir::Type Binding::bound(ir::Type type) const {
  for (ir::Extent& extent : type.shape) {
    if (!extent.is_static()) extent = sizes_.at(extent.name());
  }
  return type;
}

absl::StatusOr<ir::Graph> Binding::apply(ir::Function function) const {
  std::set<std::string> names;
  for (const ir::Type& type : types_of(values_of(function.arguments()))) {
    for (const ir::Extent& extent : type.shape) {
      if (extent.is_static()) continue;
      names.insert(extent.name());
      const auto size = sizes_.find(extent.name());
      if (size == sizes_.end())
        return error("the extent {0} has no size\nhelp: give inputs, or --extent {0}=N",
                     extent.name());
      if (size->second > extent.bound().value_or(INT64_MAX))
        return error("the extent {} cannot be {}", extent, size->second);
    }
    TG_RETURN_IF_ERROR(validate(bound(type)));
  }
  for (const auto& [name, size] : sizes_) {
    if (!names.contains(name)) return error("the graph has no extent called `{}`", name);
  }

  const auto enter = [&](int64_t, const ir::Port& port) {
    return ir::Builder::current().add_argument(bound(port.value.type()), port.name, port.linear);
  };
  const auto bind_op = [&](ir::Op op, const ir::Values& operands) -> absl::StatusOr<ir::Value> {
    if (op.kind() == ir::OpKind::Constant) return ir::Value();
    ir::OpSpec spec = op.spec();
    spec.result = bound(spec.result);
    TG_RETURN_IF_ERROR(validate(spec.result));
    return ir::Builder::current().create(spec, operands);
  };
  return rewrite(function, bind_op, {enter}, [](ir::Control op, CopyRegion copy) {
    if (op.spec.kind == ir::OpKind::Scan)
      op.spec.attributes = {{"length", op.length().size()},
                            {"reverse", op.spec.integer("reverse")}};
    return keep_control(op, copy);
  });
}

}  // namespace tangram::passes
