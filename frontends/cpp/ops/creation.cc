#include <algorithm>
#include <cmath>
#include <optional>
#include <variant>

#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"

namespace tangram {
namespace {

using detail::apply;
using detail::Built;
using detail::Call;
using detail::common_shape;
using detail::resolve_axis;
using detail::stretch;
using detail::with;
using ir::Value;
using ir::Values;

// No tensor could have more elements.
constexpr double kTooMany = 2.0 * ir::kMaxElements;

absl::StatusOr<long double> number_in(const Operand& operand) {
  return std::visit(
      []<typename T>(const T& value) -> absl::StatusOr<long double> {
        if constexpr (std::is_arithmetic_v<T>) return static_cast<long double>(value);
        return error("needs real C++ numbers, which its shape depends on");
      },
      operand.value);
}

}  // namespace

Tensor full(const Shape& shape, const Operand& value, DType dtype) {
  return Call("full", {detail::as_tensor(value, dtype)}, value.site)
      .typed()
      .one(with(shape, dtype), [](const Values& values, const Shape& shape, DType dtype) {
        return broadcast_in_dim(convert(values[0], dtype), ir::shape_of(shape), {});
      });
}

Tensor zeros(const Shape& shape, DType dtype, Site site) { return full(shape, {0, site}, dtype); }
Tensor ones(const Shape& shape, DType dtype, Site site) { return full(shape, {1, site}, dtype); }
Tensor zeros_like(const Operand& x) {
  return apply("zeros_like", x, [](Value v) { return full_like(v, 0); });
}
Tensor ones_like(const Operand& x) {
  return apply("ones_like", x, [](Value v) { return full_like(v, 1); });
}

Tensor iota(const Shape& shape, int64_t axis, DType dtype, Site site) {
  const auto build = [](const Values&, const Shape& shape, int64_t axis, DType dtype) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, std::ssize(shape)));
    return ir::iota({dtype, ir::shape_of(shape)}, axis);
  };
  return Call("iota", {}, site).one(with(shape, axis, dtype), build);
}

Tensor eye(int64_t rows, const EyeOptions& options, Site site) {
  const auto build = [](const Values&, int64_t rows, const EyeOptions& options) {
    const ir::Type type{DType::i64, {rows, options.columns.value_or(rows)}};
    const Value row = iota(type, 0);
    const Value diagonal = iota(type, 1) - row;
    return convert(equal(diagonal, integer_like(row, options.offset)), options.dtype);
  };
  return Call("eye", {}, site).one(with(rows, options), build);
}

Tensor arange(const Operand& stop, std::optional<DType> dtype) {
  return arange({0, stop.site}, stop, 1, dtype);
}

Tensor arange(const Operand& start, const Operand& stop, const Operand& step,
              std::optional<DType> dtype) {
  return Call("arange", {start, stop, step}).typed().one([&](const Values& v) -> Built {
    TG_ASSIGN_OR_RETURN(const long double first, number_in(start));
    TG_ASSIGN_OR_RETURN(const long double limit, number_in(stop));
    TG_ASSIGN_OR_RETURN(const long double stride, number_in(step));
    // Rounded to double first, so that 0, 1 and 0.1 give ten elements.
    const double count = std::ceil(static_cast<double>((limit - first) / stride));
    if (!(count < kTooMany) || stride == 0)
      return error("cannot count from {} to {} in steps of {}", static_cast<double>(first),
                   static_cast<double>(limit), static_cast<double>(stride));
    const ir::Type type{v[0].dtype(), {static_cast<int64_t>(std::max(count, 0.0))}};
    const Value steps = iota(type, 0);
    const Value offsets = steps * stretch(v[2], type.shape);
    return convert(offsets + stretch(v[0], type.shape), dtype.value_or(type.dtype));
  });
}

Tensor linspace(const Operand& start, const Operand& stop, int64_t count,
                std::optional<DType> dtype) {
  const auto build = [](const Values& v, int64_t count, std::optional<DType> dtype) -> Built {
    if (dtype && is_complex(v[0].dtype()) && !is_complex(*dtype))
      return error(
          "cannot give complex numbers as {}; take tangram::real or tangram::abs of its result",
          name_of(*dtype));
    TG_ASSIGN_OR_RETURN(ir::Shape shape, common_shape(v[0].shape(), v[1].shape()));
    shape.insert(shape.begin(), count);
    const DType wide = accumulator_of(v[0].dtype());
    const Value first = stretch(convert(v[0], wide), shape);
    const Value last = stretch(convert(v[1], wide), shape);
    const Value position = ir::iota({DType::i64, shape}, 0);
    const auto steps = static_cast<double>(std::max<int64_t>(count, 2) - 1);
    const Value offset = convert(position, wide) * ((last - first) / steps);
    const Value is_last = equal(position, steps);
    return convert(select(is_last, last, first + offset), dtype.value_or(v[0].dtype()));
  };
  // The third operand makes integers floats.
  return Call("linspace", {start, stop, {0.0, start.site}}).typed().one(with(count, dtype), build);
}

}  // namespace tangram
