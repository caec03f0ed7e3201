#include "tangram/shapes.h"

#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/tracer.h"

namespace tangram {

using detail::Built;
using detail::Call;
using detail::resolve_axis;
using ir::Value;
using ir::Values;

Tensor dynamic_truncate(const Operand& x, int64_t axis, const Operand& count) {
  const Tensor* const tensor = std::get_if<Tensor>(&count.value);
  const bool is_traced = tensor && !tensor->state(x.site).array;
  return Call("dynamic_truncate", {x}, {count}).one([&](const Values& v) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
    if (v[1].rank() != 0 || !is_integer(v[1].dtype()))
      return error("needs an integer scalar as its count, not {}{}", v[1].type(),
                   v[1].rank() > 0 ? "\nhelp: tangram::vmap gives each batch element its own" : "");
    const ir::Extent source = v[0].shape()[axis];
    if (source == 0) return v[0];
    const Value wanted = convert(as_index(v[1]), DType::i64);
    if (is_traced) {
      const ir::Extent extent = detail::Trace::current()->truncated(source, tensor->state(x.site));
      return extent == source ? v[0] : dynamic_truncate(v[0], axis, wanted, extent);
    }

    const double number =
        std::clamp<double>(detail::as_tensor(count, DType::f64).item(), 0, ir::kMaxElements);
    const ir::Extent extent = least(source, static_cast<int64_t>(number));
    if (extent == source) return v[0];
    if (source.is_static()) return slice_axis(v[0], axis, 0, extent.size());
    if (!source.is_bounded()) return pad_to(v[0], axis, extent);
    return dynamic_truncate(v[0], axis, ir::full({DType::i64, {}}, number), extent);
  });
}

Tensor pad_to_match(const Operand& x, const Operand& like, int64_t axis) {
  return Call("pad_to_match", {x}, {like}).one([&](const Values& v) -> Built {
    TG_ASSIGN_OR_RETURN(const int64_t own_axis, resolve_axis(axis, v[0].rank()));
    TG_ASSIGN_OR_RETURN(const int64_t other_axis, resolve_axis(axis, v[1].rank()));
    const ir::Extent from = v[0].shape()[own_axis];
    const ir::Extent to = v[1].shape()[other_axis];
    if (from.is_bounded() || to.is_bounded() || least(from, to) == from)
      return pad_to(v[0], own_axis, to);
    if (least(from, to) == to) return error("cannot shorten an axis of size {} to {}", from, to);
    const Value size = extent_value(from, DType::i64);
    const Value fits = ir::apply(ir::OpKind::Le, {size, extent_value(to, DType::i64)});
    return require(pad_to(v[0], own_axis, to), fits, "pad_to_match cannot shorten an axis of size",
                   size);
  });
}

Tensor shape_of(const Operand& x, int64_t axis) {
  return Call("shape_of", {x}).typed().one([&](const Values& v) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
    return extent_value(v[0].shape()[axis], DType::i64);
  });
}

Tensor placeholder(const std::vector<Extent>& shape, DType dtype, Site site) {
  ir::Type type{dtype, {}};
  for (const Extent& extent : shape) {
    const auto* name = std::get_if<std::string>(&extent.value);
    type.shape.push_back(name ? detail::unwrap(ir::Extent::symbolic(*name), site)
                              : std::get<int64_t>(extent.value));
  }
  if (std::ranges::count(type.shape, -1) > 0)
    detail::fail(
        error("a placeholder cannot have the extent -1\nhelp: give it a name, such as \"batch\""),
        site);
  detail::check(validate(type), site);
  return detail::example_like({.type = type, .shape = {}}, type.shape);
}

}  // namespace tangram
