#include "tangram/quantize.h"

#include <limits>
#include <string>
#include <string_view>
#include <variant>

#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/tracer.h"
#include "runtime/float_format.h"

namespace tangram {
namespace {

using detail::Call;
using detail::resolve_axis;
using detail::stretch;
using ir::Value;
using ir::Values;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The scale and the zero point, if they are given. Only values that are known can be checked.
std::vector<Operand> parameters_in(const QuantizeOptions& options, DType real, Site site) {
  if (!options.scale) return {};
  // An Operand that std::optional has made has no line of the user's.
  const auto here = [&](Operand operand) {
    operand.site = site;
    return operand;
  };
  const Tensor scale = detail::as_tensor(here(*options.scale), accumulator_of(real));
  const Tensor zero_point = detail::as_tensor(here(options.zero_point.value_or(0)), DType::i32);
  const auto known = [&](const Tensor& x) {
    return x.state(site).array ? x.to_vector() : std::vector<double>();
  };
  for (double value : known(scale)) {
    if (value > 0 && value < kInfinity) continue;
    detail::fail(error("a quantization's scale has to be positive and finite, not {}", value),
                 site);
  }
  for (double value : known(zero_point)) {
    if (Array::scalar(options.dtype, value).real(0) == value) continue;
    detail::fail(error("the zero point {} is not a value of {}", value, name_of(options.dtype)),
                 site);
  }
  return {{scale, site}, {zero_point, site}};
}

// Whether `tensor` is the traced value `source`, or has been passed on from it to a nested trace.
bool stands_for(const Tensor::State* tensor, const Tensor::State& source) {
  while (tensor && (tensor->trace != source.trace || tensor->value != source.value))
    tensor = tensor->given.get();
  return tensor != nullptr;
}

// Whether `tensor`, or what it has been passed on from, is computed in a function that is being
// differentiated.
bool is_computed_under_derivative(const Tensor::State* tensor) {
  while (tensor->given) tensor = tensor->given.get();
  return detail::Trace::is_differentiating(*tensor) && tensor->value.producer();
}

// The scale and the zero point, with as many axes as the tensor, so that they still broadcast
// against it once vmap or a scan has stacked all three.
struct Parameters {
  Ints across = {};  // The axes that they are the same along.
  ir::Shape shape = {};
  bool has_axis = false;

  static absl::StatusOr<Parameters> of(Value x, const QuantizeOptions& options) {
    if (!is_integer(options.dtype) || size_of(options.dtype) > 2)
      return error("stores i8, u8, i16 or u16, not {}", name_of(options.dtype));
    if (!options.axis) return Parameters{ir::all_axes(x.rank()), ir::Shape(x.rank(), 1)};
    TG_ASSIGN_OR_RETURN(const int64_t axis, resolve_axis(*options.axis, x.rank()));
    Parameters parameters{ir::other_axes(x.rank(), Ints{axis}), ir::Shape(x.rank(), 1), true};
    parameters.shape[axis] = x.shape()[axis];
    return parameters;
  }

  absl::StatusOr<Values> given(Value scale, Value zero_point, DType real) const {
    if (!is_float(scale.dtype()) || !is_integer(zero_point.dtype()))
      return error("needs a floating-point scale and an integer zero point");
    Values both = {convert(scale, accumulator_of(real)), convert(zero_point, DType::i32)};
    const ir::Extent count = ir::count_of(shape).value();
    for (Value& each : both) {
      if (each.rank() > 0 && (!has_axis || each.shape() != ir::Shape{count})) {
        return error(
            "needs a scalar as its scale and its zero point or, with an `axis`, one for each of "
            "its indices ({}); not {}",
            has_axis ? format_as(count) : "it has no `axis`", each.type());
      }
      each = each.rank() == 0 ? stretch(each, shape) : reshape(each, shape);
    }
    return both;
  }

  Values fitted(Value x, DType stored) const {
    const double lowest = Array::scalar(stored, -kInfinity).real(0);
    const double levels = Array::scalar(stored, kInfinity).real(0) - lowest;
    x = stop_gradient(select(is_finite(x), x, 0));
    const Value low = reshape(minimum(reduce(ir::OpKind::ReduceMin, x, across), 0), shape);
    const Value high = reshape(maximum(reduce(ir::OpKind::ReduceMax, x, across), 0), shape);
    const Value step = high / levels - low / levels;
    const Value scale = select(equal(step, 0), 1, step);
    return {scale, convert(ir::apply(ir::OpKind::Round, {lowest - low / scale}), DType::i32)};
  }
};

}  // namespace

Operand::Operand(const Quantized& quantized, Site site)
    : value(dequantize(quantized, site)), site(site) {}

Quantized::Quantized(const Tensor& values, const QuantizeOptions& options, Site site)
    : values_(values) {
  QuantizeOptions own = options;
  own.dtype = values.dtype(site);
  const detail::Tensors parts =
      Call("Quantized", {{values, site}}, parameters_in(own, DType::f32, site))
          .all([&](const Values& v) -> absl::StatusOr<Values> {
            TG_ASSIGN_OR_RETURN(const Parameters parameters, Parameters::of(v[0], own));
            if (!own.scale) return error("needs a scale");
            dtype_ = v[1].dtype();
            return parameters.given(v[1], v[2], dtype_);
          });
  scale_ = parts[0];
  zero_point_ = parts[1];
}

Quantized quantize(const Operand& x, const QuantizeOptions& options) {
  const DType real = detail::as_tensor(x, DType::f64).dtype(x.site);
  const std::vector<Operand> given =
      parameters_in(options, is_float(real) ? real : DType::f64, x.site);
  const detail::Tensors parts =
      Call("quantize", {x}, given).typed().all([&](const Values& v) -> absl::StatusOr<Values> {
        if (!is_float(real)) return error("needs floating-point elements, not {}", name_of(real));
        if (options.zero_point && !options.scale)
          return error("needs a scale beside its zero point");
        TG_ASSIGN_OR_RETURN(const Parameters parameters, Parameters::of(v[0], options));
        const Value input = convert(v[0], accumulator_of(real));
        TG_ASSIGN_OR_RETURN(const Values both, given.empty()
                                                   ? parameters.fitted(input, options.dtype)
                                                   : parameters.given(v[1], v[2], real));

        const auto spread = [&](Value parameter) {
          return stretch(convert(parameter, input.dtype()), input.shape());
        };
        const Value steps = input / spread(both[0]);
        const Value level = ir::apply(ir::OpKind::Round, {steps}) + spread(both[1]);
        const Value values = convert(level, options.dtype);  // This saturates.
        // A fitted range holds every finite value, though rounding may put one of its ends a step
        // out.
        const Value is_inside =
            given.empty() ? is_finite(input) : equal(convert(values, level.dtype()), level);
        return Values{values, both[0], both[1], select(is_inside, steps, 0)};
      });

  Quantized quantized;
  quantized.values_ = parts[0];
  quantized.scale_ = parts[1];
  quantized.zero_point_ = parts[2];
  quantized.dtype_ = real;
  if (detail::is_tracing()) quantized.rounding_ = {parts[3], parts[0]};
  return quantized;
}

Tensor dequantize(const Quantized& x, Site site) {
  std::vector<Operand> others = {{x.values_, site}, {x.zero_point_, site}};
  if (x.rounding_) {
    const Tensor::State& values = x.values_.state(site);
    const bool is_at_hand = detail::Trace::is_open_for(x.rounding_->before.state(site));
    if (is_at_hand ? !stands_for(&values, x.rounding_->after.state(site))
                   : is_computed_under_derivative(&values)) {
      detail::fail(error("the values of this Quantized were replaced, or have passed through a "
                         "loop, a branch or vmap, so derivatives cannot pass through its rounding\n"
                         "help: do that to the tensor before quantize, or after dequantize"),
                   site);
    }
    if (is_at_hand) others.emplace_back(x.rounding_->before, site);
  }
  return Call("dequantize", {{x.scale_, site}}, others).elementwise([&](const Values& v) {
    const Value level = convert(v[1], v[0].dtype());
    Value steps = level - convert(v[2], v[0].dtype());
    if (v.size() > 3) steps = with_tangent(steps, v[3]);
    return convert(steps * v[0], x.dtype_);
  });
}

}  // namespace tangram
