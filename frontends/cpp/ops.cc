#include "tangram/ops.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/ir/status.h"
#include "compiler/ir/vocabulary.h"
#include "frontends/cpp/state.h"
#include "frontends/cpp/tracer.h"

namespace tangram {
namespace {

using detail::resolve_axis;
using detail::Tensors;
using ir::OpKind;
using ir::Value;
using ir::Values;
using Built = absl::StatusOr<Value>;

// ---- From operands to values, and from failures to messages

// The type that numbers take: that of the first tensor among `peers`, or else the widest of theirs.
DType dtype_for_numbers(std::span<const Operand> peers) {
  size_t widest = 0;
  for (const Operand& peer : peers) {
    if (const auto* tensor = std::get_if<Tensor>(&peer.value)) return tensor->dtype(peer.site);
    widest = std::max(widest, peer.value.index());
  }
  return std::array{DType::f64, DType::boolean, DType::i64, DType::f64}[widest];
}

Tensor as_tensor(const Operand& operand, DType dtype) {
  if (const auto* tensor = std::get_if<Tensor>(&operand.value)) return *tensor;
  Array scalar = Array::uninitialized(dtype, {});
  if (const auto* real = std::get_if<double>(&operand.value)) {
    scalar.set_real(0, *real);
    if (is_float(dtype)) return detail::tensor_of(scalar, /*is_literal=*/true);
    detail::fail(error("the floating-point number {} cannot be used as {}\n"
                       "help: tangram::convert the tensor beside it, or write an integer",
                       *real, name_of(dtype)),
                 operand.site);
  }
  const auto* flag = std::get_if<bool>(&operand.value);
  const int64_t integer = flag ? *flag : std::get<int64_t>(operand.value);
  scalar.set_integer(0, integer);
  if (is_float(dtype) || scalar.integer(0) == integer)
    return detail::tensor_of(scalar, /*is_literal=*/true);
  detail::fail(error("the number {} does not fit {}\nhelp: tangram::convert the tensor beside it",
                     integer, name_of(dtype)),
               operand.site);
}

Tensors as_tensors(std::initializer_list<Operand> operands) {
  const DType dtype = dtype_for_numbers(operands);
  Tensors tensors;
  for (const Operand& operand : operands) tensors.push_back(as_tensor(operand, dtype));
  return tensors;
}

std::string list_operands(const Tensors& operands, Site site) {
  std::string text;
  for (size_t i = 0; i < operands.size(); ++i) {
    std::string role = operands.size() == 1 ? "input:" : fmt::format("operand {}:", i);
    if (operands.size() == 2) role = i == 0 ? "left: " : "right:";
    text += fmt::format("\n  {} {}", role, detail::describe(operands[i].state(site)));
  }
  return text;
}

// `build` fails, as shape rules do, with words that read on from the op's name.
Tensor apply(std::string_view name, const Tensors& operands, Site site,
             absl::FunctionRef<Built(const Values&)> build) {
  return detail::record(operands, site, [&](const Values& values) {
    Built result = build(values);
    if (const auto failure = ir::Builder::current().take_failure()) result = failure->cause;
    if (result.ok()) return Values{*result};
    const std::string_view cause = result.status().message();
    const bool is_mixed = cause.find("one element type") != std::string_view::npos;
    detail::fail(error("{} {}{}{}", name, cause, list_operands(operands, site),
                       is_mixed ? "\nhelp: tangram::convert one of them" : ""),
                 site);
  })[0];
}

Tensor apply(std::string_view name, const Operand& x, absl::FunctionRef<Built(Value)> build) {
  return apply(name, as_tensors({x}), x.site,
               [&](const Values& values) { return build(values[0]); });
}

// ---- NumPy's conventions

absl::StatusOr<Ints> resolve_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, rank));
  }
  return axes;
}

absl::StatusOr<ir::Shape> common_shape(ir::Shape a, ir::Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t i = 1; i <= b.size(); ++i) {
    ir::Extent& extent = a[a.size() - i];
    const ir::Extent& other = b[b.size() - i];
    if (extent == 1) extent = other;
    if (other != 1 && other != extent) {
      return error("cannot broadcast an axis of size {} with one of size {}", extent, other);
    }
  }
  return a;
}

// Aligns the last axes. `shape` has at least as many as `x`.
Value stretch(Value x, const ir::Shape& shape) {
  Ints axes = ir::all_axes(x.rank());
  for (int64_t& axis : axes) axis += std::ssize(shape) - x.rank();
  return broadcast_in_dim(x, shape, axes);
}

Tensor elementwise(std::string_view name, OpKind kind, const Tensors& operands, Site site) {
  return apply(name, operands, site, [&](Values values) -> Built {
    ir::Shape shape;
    for (Value value : values) {
      TG_ASSIGN_OR_RETURN(shape, common_shape(shape, value.shape()));
    }
    for (Value& value : values) value = stretch(value, shape);
    return ir::apply(kind, values);
  });
}

Tensor reduction(std::string_view name, const Operand& x, const Axes& axes, ReduceOptions options,
                 absl::FunctionRef<Built(Value, const Ints&)> reduce) {
  return apply(name, x, [&](Value input) -> Built {
    TG_ASSIGN_OR_RETURN(const Ints list,
                        resolve_axes(axes.list.value_or(ir::all_axes(input.rank())), input.rank()));
    TG_ASSIGN_OR_RETURN(const Value result, reduce(input, list));
    if (!options.keep_dims) return result;
    ir::Shape shape = input.shape();
    for (int64_t axis : list) shape[axis] = 1;
    return reshape(result, shape);
  });
}

Built matrix_product(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) return error("needs operands with at least one axis");
  // With a plain matrix or vector on the right, the left's leading axes are just more rows.
  if (b.rank() <= 2) return dot_general(a, b, {{}, {}, {a.rank() - 1}, {0}});
  if (a.rank() == 1) return dot_general(a, b, {{}, {}, {0}, {b.rank() - 2}});
  const auto split = [](Value x) {
    const ir::Shape shape = x.shape();
    return std::pair(ir::Shape(shape.begin(), shape.end() - 2),
                     ir::Shape(shape.end() - 2, shape.end()));
  };
  TG_ASSIGN_OR_RETURN(const ir::Shape batch, common_shape(split(a).first, split(b).first));
  const int64_t count = std::ssize(batch);
  a = stretch(a, ir::join(batch, split(a).second));
  b = stretch(b, ir::join(batch, split(b).second));
  return dot_general(a, b, {ir::all_axes(count), ir::all_axes(count), {count + 1}, {count}});
}

}  // namespace

Tensor full(const Shape& shape, const Operand& value, DType dtype) {
  return apply("full", {as_tensor(value, dtype)}, value.site, [&](const Values& values) {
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
  return apply("iota", {}, site, [&](const Values&) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, std::ssize(shape)));
    return ir::iota({dtype, ir::shape_of(shape)}, axis);
  });
}

#define TANGRAM_UNARY(function, kind)                                     \
  Tensor function(const Operand& x) {                                     \
    return elementwise(#function, OpKind::kind, as_tensors({x}), x.site); \
  }
#define TANGRAM_BINARY(function, kind)                                       \
  Tensor function(const Operand& a, const Operand& b) {                      \
    return elementwise(#function, OpKind::kind, as_tensors({a, b}), a.site); \
  }
#define TANGRAM_REDUCTION(function, expression)                                 \
  Tensor function(const Operand& x, const Axes& axes, ReduceOptions options) {  \
    return reduction(#function, x, axes, options,                               \
                     [](Value input, const Ints& list) { return expression; }); \
  }

TANGRAM_BINARY(operator+, Add)
TANGRAM_BINARY(operator-, Sub)
TANGRAM_BINARY(operator*, Mul)
TANGRAM_BINARY(operator/, Div)
TANGRAM_BINARY(operator==, Eq)
TANGRAM_BINARY(operator!=, Ne)
TANGRAM_BINARY(operator<, Lt)
TANGRAM_BINARY(operator<=, Le)
TANGRAM_BINARY(operator>, Gt)
TANGRAM_BINARY(operator>=, Ge)
TANGRAM_BINARY(operator&, And)
TANGRAM_BINARY(operator|, Or)
TANGRAM_BINARY(operator^, Xor)
TANGRAM_BINARY(maximum, Max)
TANGRAM_BINARY(minimum, Min)
TANGRAM_BINARY(pow, Pow)

TANGRAM_UNARY(operator-, Neg)
TANGRAM_UNARY(operator~, Not)
TANGRAM_UNARY(abs, Abs)
TANGRAM_UNARY(sign, Sign)
TANGRAM_UNARY(sqrt, Sqrt)
TANGRAM_UNARY(rsqrt, Rsqrt)
TANGRAM_UNARY(exp, Exp)
TANGRAM_UNARY(expm1, Expm1)
TANGRAM_UNARY(log, Log)
TANGRAM_UNARY(log1p, Log1p)
TANGRAM_UNARY(sin, Sin)
TANGRAM_UNARY(cos, Cos)
TANGRAM_UNARY(tanh, Tanh)
TANGRAM_UNARY(logistic, Logistic)
TANGRAM_UNARY(erf, Erf)
TANGRAM_UNARY(is_finite, IsFinite)
TANGRAM_UNARY(stop_gradient, StopGradient)

TANGRAM_REDUCTION(sum, reduce(OpKind::ReduceSum, input, list))
TANGRAM_REDUCTION(prod, reduce(OpKind::ReduceProd, input, list))
TANGRAM_REDUCTION(max, reduce(OpKind::ReduceMax, input, list))
TANGRAM_REDUCTION(min, reduce(OpKind::ReduceMin, input, list))
TANGRAM_REDUCTION(any, reduce(OpKind::ReduceMax, convert(input, DType::boolean), list))
TANGRAM_REDUCTION(all, reduce(OpKind::ReduceMin, convert(input, DType::boolean), list))

Tensor square(const Operand& x) {
  return apply("square", x, [](Value v) { return v * v; });
}

Tensor select(const Operand& condition, const Operand& on_true, const Operand& on_false) {
  return elementwise("select", OpKind::Select,
                     ir::join(as_tensors({condition}), as_tensors({on_true, on_false})),
                     condition.site);
}

Tensor convert(const Operand& x, DType dtype) {
  return apply("convert", x, [&](Value v) { return convert(v, dtype); });
}

Tensor mean(const Operand& x, const Axes& axes, ReduceOptions options) {
  return reduction("mean", x, axes, options, [](Value input, const Ints& list) -> Built {
    if (!is_float(input.dtype()))
      return error("needs floating-point elements, not {}", name_of(input.dtype()));
    const Value total = sum(input, list);
    Value count = ir::full({input.dtype(), {}}, 1);
    for (int64_t axis : list) count = count * extent_value(input.shape()[axis], input.dtype());
    return total / stretch(count, total.shape());
  });
}

Tensor matmul(const Operand& a, const Operand& b) {
  return apply("matmul", as_tensors({a, b}), a.site,
               [](const Values& v) { return matrix_product(v[0], v[1]); });
}

Tensor dot_general(const Operand& lhs, const Operand& rhs, const DotAxes& axes) {
  return apply("dot_general", as_tensors({lhs, rhs}), lhs.site, [&](const Values& v) -> Built {
    ir::DotAxes resolved;
    TG_ASSIGN_OR_RETURN(resolved.lhs_batch, resolve_axes(axes.lhs_batch, v[0].rank()));
    TG_ASSIGN_OR_RETURN(resolved.rhs_batch, resolve_axes(axes.rhs_batch, v[1].rank()));
    TG_ASSIGN_OR_RETURN(resolved.lhs_contracting, resolve_axes(axes.lhs_contracting, v[0].rank()));
    TG_ASSIGN_OR_RETURN(resolved.rhs_contracting, resolve_axes(axes.rhs_contracting, v[1].rank()));
    return dot_general(v[0], v[1], resolved);
  });
}

Tensor reshape(const Operand& x, const Shape& shape) {
  return apply("reshape", x, [&](Value v) -> Built {
    TG_ASSIGN_OR_RETURN(const Shape sizes, detail::resolve_shape(shape, v.type().element_count()));
    return reshape(v, ir::shape_of(sizes));
  });
}

Tensor transpose(const Operand& x, const Axes& permutation) {
  return apply("transpose", x, [&](Value v) -> Built {
    Ints reversed = ir::all_axes(v.rank());
    std::ranges::reverse(reversed);
    TG_ASSIGN_OR_RETURN(const Ints order,
                        resolve_axes(permutation.list.value_or(reversed), v.rank()));
    return transpose(v, order);
  });
}

Tensor broadcast_to(const Operand& x, const Shape& shape) {
  return apply("broadcast_to", x, [&](Value v) -> Built {
    if (v.rank() > std::ssize(shape)) return error("cannot drop axes to reach the shape {}", shape);
    return stretch(v, ir::shape_of(shape));
  });
}

Tensor broadcast_in_dim(const Operand& x, const Shape& shape, const std::vector<int64_t>& axes) {
  return apply("broadcast_in_dim", x, [&](Value v) -> Built {
    TG_ASSIGN_OR_RETURN(const Ints targets, resolve_axes(axes, std::ssize(shape)));
    return broadcast_in_dim(v, ir::shape_of(shape), targets);
  });
}

Tensor slice(const Operand& x, const Slice& range) {
  return apply("slice", x, [&](Value v) -> Built {
    TG_ASSIGN_OR_RETURN(const int64_t axis, resolve_axis(range.axis, v.rank()));
    const int64_t size = v.shape()[axis].size();
    const auto resolve = [&](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
    };
    Ints start(v.rank(), 0);
    Ints limit(v.rank(), ir::kToEnd);
    Ints stride(v.rank(), 1);
    start[axis] = resolve(range.start);
    limit[axis] = std::max(start[axis], resolve(range.stop.value_or(size)));
    stride[axis] = range.step;
    return slice(v, start, limit, stride);
  });
}

Tensor pad(const Operand& x, const std::vector<Padding>& padding, const Operand& fill) {
  Ints low;
  Ints high;
  Ints interior;
  for (const Padding& amounts : padding) {
    low.push_back(amounts.low);
    high.push_back(amounts.high);
    interior.push_back(amounts.interior);
  }
  return apply("pad", as_tensors({x, fill}), x.site,
               [&](const Values& v) { return pad(v[0], v[1], low, high, interior); });
}

Tensor concatenate(const std::vector<Tensor>& parts, int64_t axis, Site site) {
  return apply("concatenate", parts, site, [&](const Values& values) -> Built {
    if (values.empty()) return error("needs at least one tensor");
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, values[0].rank()));
    return concatenate(values, axis);
  });
}

}  // namespace tangram
