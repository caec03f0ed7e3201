#include "frontends/stablehlo/precision.h"

#include <algorithm>

#include "compiler/ir/op_builders.h"
#include "runtime/float_format.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;

DType holding_all(const std::vector<DType>& dtypes) {
  const DType last = dtypes.back();
  // Integers wrap, so the low bits of a result need only those of the operands.
  if (std::ranges::none_of(dtypes, is_inexact)) return last == DType::boolean ? DType::i64 : last;
  if (std::ranges::count(dtypes, last) == std::ssize(dtypes)) return last;
  const bool is_wide = std::ranges::any_of(
      dtypes, [](DType dtype) { return size_of(real_of(dtype)) >= (is_inexact(dtype) ? 8 : 4); });
  const DType real = is_wide ? DType::f64 : DType::f32;
  return std::ranges::any_of(dtypes, is_complex) ? complex_of(real) : real;
}

absl::StatusOr<FloatFormat> format_in(const SourceOp& op, std::string_view attribute) {
  TG_ASSIGN_OR_RETURN(const std::string name, op.get<std::string>({attribute}));
  if (name == "tf32") return FloatFormat{8, 10};
  for (DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    if (name == name_of(dtype)) return FloatFormat::of(dtype);
  }
  return error("is not supported with an `algorithm` whose {} is {}", attribute, name);
}

Value rounded(Value x, FloatFormat format) {
  if (is_complex(x.dtype())) {
    const Value first = rounded(real(x), format);
    return complex(first, rounded(imag(x), format));
  }
  const FloatFormat own = FloatFormat::of(x.dtype());
  if (own.exponent_bits <= format.exponent_bits && own.fraction_bits <= format.fraction_bits)
    return x;
  // Unlike reduce_precision, a conversion keeps the subnormal numbers of f16.
  if (format.exponent_bits == FloatFormat::of(DType::f16).exponent_bits)
    return convert(convert(x, DType::f16), x.dtype());
  return reduce_precision(x, format.exponent_bits, format.fraction_bits);
}

}  // namespace

absl::StatusOr<ir::Values> factors_of(const SourceOp& op) {
  ir::Values factors = op.operands;
  std::vector<DType> dtypes = ir::map(factors, &Value::dtype);
  if (op.has({"algorithm"})) {
    if (!std::ranges::all_of(dtypes, is_inexact))
      return error("is supported with an `algorithm` only on floating-point operands");
    TG_ASSIGN_OR_RETURN(const FloatFormat sum, format_in(op, "accumulation_type"));
    TG_ASSIGN_OR_RETURN(const int64_t passes, op.get<int64_t>({"num_primitive_operations"}));
    TG_ASSIGN_OR_RETURN(const int64_t left, op.get<int64_t>({"lhs_component_count"}));
    TG_ASSIGN_OR_RETURN(const int64_t right, op.get<int64_t>({"rhs_component_count"}));
    for (size_t i = 0; i < factors.size(); ++i) {
      TG_ASSIGN_OR_RETURN(const FloatFormat format,
                          format_in(op, i == 0 ? "lhs_precision_type" : "rhs_precision_type"));
      // Several passes over the operands' parts are there to come near their full precision.
      if (passes == 1 && left == 1 && right == 1) factors[i] = rounded(factors[i], format);
    }
    if (sum.fraction_bits == FloatFormat::of(DType::f64).fraction_bits)
      dtypes.push_back(DType::f64);
  }
  dtypes.push_back(op.result.dtype);
  for (Value& factor : factors) factor = convert(factor, holding_all(dtypes));
  return factors;
}

}  // namespace tangram::stablehlo
