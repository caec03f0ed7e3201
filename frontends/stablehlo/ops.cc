#include "frontends/stablehlo/ops.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/composites/bits.h"
#include "compiler/composites/fourier.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/ordering.h"
#include "compiler/composites/special.h"
#include "compiler/ir/op_builders.h"
#include "compiler/support/status.h"
#include "frontends/stablehlo/precision.h"

namespace tangram::stablehlo {

bool SourceOp::has(Names names) const {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return attributes.contains(name); });
}

absl::Status SourceOp::check_all_read() const {
  // Whatever these say, the op is computed in a way that they allow.
  constexpr auto kHarmless = std::to_array<std::string_view>(
      {"allow_imprecise_accumulation", "api_version", "backend_config", "called_computations",
       "has_side_effect", "indices_are_sorted", "is_stable", "result_layout", "sharding",
       "xla_shape", "output_operand_aliases", "precision", "precision_config", "result_layouts",
       "result_tilings", "known_expanding_dimensions", "known_nonexpanding_dimensions"});
  TG_ASSIGN_OR_RETURN(const auto accuracy, get_or<std::string>({"result_accuracy"}, "DEFAULT"));
  if (accuracy != "DEFAULT") return error("is supported only with the default `result_accuracy`");
  for (const std::string& name : unread) {
    if (std::ranges::count(kHarmless, name) == 0)
      return error("is not supported with the attribute `{}`", name);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> SourceOp::is_set(std::string_view name) const {
  TG_ASSIGN_OR_RETURN(const int64_t flag, get_or<int64_t>({name}, 0));
  return flag != 0;
}

absl::StatusOr<Ints> SourceOp::list(Names names, int64_t count, int64_t usual) const {
  if (!has(names)) return Ints(count, usual);
  Ints values = list(names).value_or(Ints());
  if (const absl::StatusOr<Array> dense = get<Array>(names); dense.ok()) {
    const bool is_splat = dense->shape().empty();
    for (int64_t i = 0; i < (is_splat ? count : dense->size()); ++i)
      values.push_back(dense->integer(is_splat ? 0 : i));
  }
  if (std::ssize(values) == count) return values;
  return error("needs {} entries of `{}`, not {}", count, *names.begin(), values.size());
}

absl::StatusOr<ir::Values> Import::apply(const SourceOp& op) const {
  if (const auto* build_all = std::get_if<BuildAll>(&build)) return (*build_all)(op);
  TG_ASSIGN_OR_RETURN(const ir::Value value, std::get<BuildOne>(build)(op));
  return ir::Values{value};
}

ir::Extent unknown_extent() { return *ir::Extent::symbolic("_"); }

bool fits(const ir::Type& declared, const ir::Type& actual) {
  return declared.dtype == actual.dtype &&
         std::ranges::equal(declared.shape, actual.shape, [](const auto& written, const auto& own) {
           return written == own || written == unknown_extent();
         });
}

namespace {

using ir::OpKind;
using ir::Value;
using Built = absl::StatusOr<Value>;
using enum ir::OpKind;

// On bools, StableHLO's add and multiply are or and and.
Value combine(OpKind kind, const ir::Values& operands) {
  const bool on_bools = operands[0].dtype() == DType::boolean;
  if (on_bools && (kind == Add || kind == Mul)) kind = kind == Add ? Or : And;
  return ir::apply(kind, operands);
}

Import elementwise(OpKind kind) {
  return {ir::info(kind).form == ir::Form::Binary ? 2 : 1,
          [kind](const SourceOp& op) { return combine(kind, op.operands); }};
}

Import unary(Value (*function)(Value)) {
  return {1, [function](const SourceOp& op) { return function(op.operands[0]); }};
}

Import binary(Value (*function)(Value, Value)) {
  return {2, [function](const SourceOp& op) { return function(op.operands[0], op.operands[1]); }};
}

Built import_constant(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Array elements, op.get<Array>({"value"}));
  return elements.shape().empty() ? ir::full(op.result.shape, elements) : ir::constant(elements);
}

Built import_iota(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"iota_dimension", "dim"}));
  return ir::iota(op.result, axis);
}

Built import_compare(const SourceOp& op) {
  static const auto* const directions = new absl::flat_hash_map<std::string_view, OpKind>{
      {"EQ", Eq}, {"NE", Ne}, {"LT", Lt}, {"LE", Le}, {"GT", Gt}, {"GE", Ge}};
  TG_ASSIGN_OR_RETURN(const auto direction,
                      op.get<std::string>({"comparison_direction", "keyword0"}));
  if (!directions->contains(direction)) return error("has the unknown direction {}", direction);
  TG_ASSIGN_OR_RETURN(const auto order, op.get_or<std::string>({"compare_type", "keyword1"}, ""));
  constexpr auto kOrders =
      std::to_array<std::string_view>({"", "NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"});
  if (std::ranges::count(kOrders, order) == 0) return error("has the unknown type {}", order);
  ir::Values operands = op.operands;
  for (Value& operand : operands) {
    const DType dtype = operand.dtype();
    if (order == "TOTALORDER") operand = total_order_key(operand);
    if (order == "UNSIGNED" && is_integer(dtype))
      operand = convert(operand, unsigned_of(size_of(dtype)));
    if (order == "SIGNED" && is_integer(dtype))
      operand = convert(operand, signed_of(size_of(dtype)));
  }
  return ir::apply(directions->at(direction), operands);
}

// Some operands may be scalars.
Value spread(const SourceOp& op, int64_t position) {
  const Value x = op.operands[position];
  return x.rank() == 0 ? broadcast_in_dim(x, op.result.shape, {}) : x;
}

Built import_select(const SourceOp& op) {
  const Value condition = spread(op, 0);
  return without_unread_triangle(
      select(condition, op.operands[1], without_unread_reflectors(condition, op.operands[2])));
}

Built import_clamp(const SourceOp& op) {
  const Value raised = maximum(op.operands[1], spread(op, 0));
  return minimum(raised, spread(op, 2));
}

Value round_ties_away(Value x) {
  const Value size = abs(x);
  const Value below = floor(size);
  const Value is_below = less(size - below, 0.5);
  const Value rounded = select(is_below, below, below + 1);
  return sign(x) * rounded;
}

Built import_reduce_precision(const SourceOp& op) {
  if (const absl::StatusOr<std::string> format = op.get<std::string>({"format"}); format.ok()) {
    const std::pair<std::string_view, std::string_view> fields =
        absl::StrSplit(absl::StripPrefix(*format, "e"), absl::MaxSplits('m', 1));
    int exponent_bits = 0;
    int fraction_bits = 0;
    if (!absl::SimpleAtoi(fields.first, &exponent_bits) ||
        !absl::SimpleAtoi(fields.second, &fraction_bits)) {
      return error("has the unknown format {}", *format);
    }
    return reduce_precision(op.operands[0], exponent_bits, fraction_bits);
  }
  TG_ASSIGN_OR_RETURN(const int64_t exponent_bits, op.get<int64_t>({"exponent_bits"}));
  TG_ASSIGN_OR_RETURN(const int64_t fraction_bits, op.get<int64_t>({"mantissa_bits"}));
  return reduce_precision(op.operands[0], exponent_bits, fraction_bits);
}

// Ours take floats alone.
Import special(int operands, Value (*function)(const ir::Values&)) {
  return {operands, [function](const SourceOp& op) -> Built {
            for (const Value x : op.operands) {
              if (!is_float(x.dtype()) || x.type() != op.operands[0].type())
                return error("needs floats of one type, not {}",
                             fmt::join(types_of(op.operands), ", "));
            }
            return function(op.operands);
          }};
}

Value any_polygamma(const ir::Values& operands) {
  const std::optional<Array> order = splat_of(operands[0]);
  if (order && order->real(0) == static_cast<double>(order->integer(0)) && order->integer(0) >= 0 &&
      order->integer(0) <= ir::kMaxPolygammaOrder)
    return polygamma(order->integer(0), operands[1]);
  return polygamma_of_orders(operands[0], operands[1]);
}

Built import_high_product(const SourceOp& op) {
  if (is_integer(op.operands[0].dtype()) && op.operands[0].type() == op.operands[1].type())
    return high_product(op.operands[0], op.operands[1]);
  return error("needs integers of one type");
}

Built import_dot_general(const SourceOp& op) {
  ir::DotAxes axes;
  TG_ASSIGN_OR_RETURN(axes.lhs_batch, op.list({"lhs_batching_dimensions", "lhs_batching_dims"}));
  TG_ASSIGN_OR_RETURN(axes.rhs_batch, op.list({"rhs_batching_dimensions", "rhs_batching_dims"}));
  TG_ASSIGN_OR_RETURN(axes.lhs_contracting,
                      op.list({"lhs_contracting_dimensions", "lhs_contracting_dims"}));
  TG_ASSIGN_OR_RETURN(axes.rhs_contracting,
                      op.list({"rhs_contracting_dimensions", "rhs_contracting_dims"}));
  TG_ASSIGN_OR_RETURN(const ir::Values factors, factors_of(op));
  return convert(dot_general(factors[0], factors[1], axes), op.result.dtype);
}

// It only asks a compiler not to move work across it.
absl::StatusOr<ir::Values> import_barrier(const SourceOp& op) { return op.operands; }

Built import_reverse(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints axes, op.list({"dimensions", "dims"}));
  return reverse(op.operands[0], axes);
}

Built import_transpose(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints permutation, op.get<Ints>({"permutation", "dims"}));
  return transpose(op.operands[0], permutation);
}

Built import_broadcast_in_dim(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints axes, op.get<Ints>({"broadcast_dimensions", "dims"}));
  return broadcast_in_dim(op.operands[0], op.result.shape, axes);
}

Built import_slice(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints start, op.get<Ints>({"start_indices"}));
  TG_ASSIGN_OR_RETURN(const Ints limit, op.get<Ints>({"limit_indices"}));
  TG_ASSIGN_OR_RETURN(const Ints stride, op.get<Ints>({"strides"}));
  Value x = op.operands[0];
  const size_t rank = x.rank();
  if (x.type().is_static() || start.size() != rank || limit.size() != rank || stride.size() != rank)
    return slice(x, start, limit, stride);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (start[axis] < 0 || limit[axis] < start[axis] || stride[axis] < 1)
      return error("cannot take {}:{}:{} from axis {}", start[axis], limit[axis], stride[axis],
                   axis);
    TG_ASSIGN_OR_RETURN(const ir::Extent count,
                        ir::count_of_steps(limit[axis] - start[axis], stride[axis]));
    x = part_of(with_room(x, axis, limit[axis]), axis, start[axis], count, stride[axis]);
  }
  return x;
}

Built import_pad(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints low, op.get<Ints>({"edge_padding_low", "low"}));
  TG_ASSIGN_OR_RETURN(const Ints high, op.get<Ints>({"edge_padding_high", "high"}));
  TG_ASSIGN_OR_RETURN(const Ints interior, op.get<Ints>({"interior_padding", "interior"}));
  return pad(op.operands[0], op.operands[1], low, high, interior);
}

Built import_concatenate(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"dimension", "dim"}));
  return concatenate(op.operands, axis);
}

Built import_fft(const SourceOp& op) {
  using enum ir::Fourier;
  static const std::map<std::string, ir::Fourier> kinds = {
      {"FFT", kFft}, {"IFFT", kIfft}, {"RFFT", kRfft}, {"IRFFT", kIrfft}};
  TG_ASSIGN_OR_RETURN(const std::string name, op.get<std::string>({"fft_type", "type"}));
  TG_ASSIGN_OR_RETURN(const Ints sizes, op.get<Ints>({"fft_length", "length"}));
  if (!kinds.contains(name)) return error("has an unknown type, {}", name);
  const ir::Fourier kind = kinds.at(name);
  const Value x = op.operands[0];
  const ir::Shape lengths = ir::shape_of(sizes);
  const ir::Shape whole = kind == kIrfft ? op.result.shape : x.shape();
  if (sizes.empty() || std::ssize(sizes) > x.rank() || op.result.rank() != x.rank() ||
      all_after(whole, whole.size() - sizes.size()) != lengths)
    return error("has the lengths {}, which are not those of its last axes", sizes);
  if (is_empty(op.result.shape)) return full(op.result, 0);
  TG_ASSIGN_OR_RETURN(
      const Value y,
      fourier(kind, x, ir::all_after(ir::all_axes(x.rank()), x.rank() - sizes.size()), lengths));
  return normalized(y, lengths, kind == kIfft || kind == kIrfft ? 1 : 0);
}

Imports make_table() {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Imports table = {
      // It stands between VHLO's types and the sharding's, which are the same here.
      {"builtin.unrealized_conversion_cast", unary([](Value x) { return x; })},
      {"chlo.acos", elementwise(Acos)},
      {"chlo.acosh", elementwise(Acosh)},
      {"chlo.asin", elementwise(Asin)},
      {"chlo.asinh", elementwise(Asinh)},
      {"chlo.atan", elementwise(Atan)},
      {"chlo.atanh", elementwise(Atanh)},
      {"chlo.bessel_i1e", special(1, [](const ir::Values& x) { return scaled_bessel_i(1, x[0]); })},
      {"chlo.conj", unary(ir::conj)},
      {"chlo.cosh", elementwise(Cosh)},
      {"chlo.digamma", unary([](Value x) { return polygamma(0, x); })},
      {"chlo.erf", elementwise(Erf)},
      {"chlo.erf_inv", elementwise(ErfInv)},
      {"chlo.erfc", elementwise(Erfc)},
      {"chlo.is_inf", unary([](Value x) { return equal(abs(x), kInfinity); })},
      {"chlo.is_neg_inf", unary([](Value x) { return equal(x, -kInfinity); })},
      {"chlo.is_pos_inf", unary([](Value x) { return equal(x, kInfinity); })},
      {"chlo.lgamma", elementwise(Lgamma)},
      {"chlo.mulhi", {2, import_high_product}},
      {"chlo.next_after", elementwise(NextAfter)},
      {"chlo.polygamma", special(2, any_polygamma)},
      {"chlo.sinh", elementwise(Sinh)},
      {"chlo.square", unary([](Value x) { return x * x; })},
      {"chlo.tan", elementwise(Tan)},
      {"chlo.zeta", special(2, [](const ir::Values& x) { return hurwitz_zeta(x[0], x[1]); })},
      {"sdy.sharding_constraint", unary([](Value x) { return x; })},
      {"stablehlo.abs", unary(ir::abs)},
      {"stablehlo.add", elementwise(Add)},
      {"stablehlo.and", elementwise(And)},
      {"stablehlo.atan2", elementwise(Atan2)},
      {"stablehlo.bitcast_convert",
       {1, [](auto& op) { return reinterpret(op.operands[0], op.result.dtype); }}},
      {"stablehlo.broadcast_in_dim", {1, import_broadcast_in_dim}},
      {"stablehlo.cbrt", elementwise(Cbrt)},
      {"stablehlo.ceil", elementwise(Ceil)},
      {"stablehlo.clamp", {3, import_clamp}},
      {"stablehlo.compare", {2, import_compare}},
      {"stablehlo.complex", binary(ir::complex)},
      {"stablehlo.concatenate", {Import::kAnyNumber, import_concatenate}},
      {"stablehlo.constant", {0, import_constant}},
      {"stablehlo.convert", {1, [](auto& op) { return convert(op.operands[0], op.result.dtype); }}},
      {"stablehlo.cosine", elementwise(Cos)},
      {"stablehlo.count_leading_zeros", elementwise(LeadingZeros)},
      {"stablehlo.divide", elementwise(Div)},
      {"stablehlo.dot_general", {2, import_dot_general}},
      {"stablehlo.exponential", elementwise(Exp)},
      {"stablehlo.exponential_minus_one", elementwise(Expm1)},
      {"stablehlo.fft", {1, import_fft}},
      {"stablehlo.floor", elementwise(Floor)},
      {"stablehlo.fma",
       special(3, [](const ir::Values& x) { return fused_multiply_add(x[0], x[1], x[2]); })},
      {"stablehlo.imag", unary(ir::imag)},
      {"stablehlo.iota", {0, import_iota}},
      {"stablehlo.is_finite", unary(ir::is_finite)},
      {"stablehlo.log", elementwise(Log)},
      {"stablehlo.log_plus_one", elementwise(Log1p)},
      {"stablehlo.logistic", elementwise(Logistic)},
      {"stablehlo.maximum", elementwise(Max)},
      {"stablehlo.minimum", elementwise(Min)},
      {"stablehlo.multiply", elementwise(Mul)},
      {"stablehlo.negate", elementwise(Neg)},
      {"stablehlo.not", elementwise(Not)},
      {"stablehlo.optimization_barrier", {Import::kAnyNumber, import_barrier}},
      {"stablehlo.or", elementwise(Or)},
      {"stablehlo.pad", {2, import_pad}},
      {"stablehlo.popcnt", elementwise(Popcount)},
      {"stablehlo.power", elementwise(Pow)},
      {"stablehlo.real", unary(ir::real)},
      {"stablehlo.reduce_precision", {1, import_reduce_precision}},
      {"stablehlo.remainder", elementwise(Rem)},
      {"stablehlo.reshape", {1, [](auto& op) { return reshape(op.operands[0], op.result.shape); }}},
      {"stablehlo.reverse", {1, import_reverse}},
      {"stablehlo.round_nearest_afz", unary(round_ties_away)},
      {"stablehlo.round_nearest_even", elementwise(Round)},
      {"stablehlo.rsqrt", elementwise(Rsqrt)},
      {"stablehlo.select", {3, import_select}},
      {"stablehlo.shift_left", elementwise(ShiftLeft)},
      {"stablehlo.shift_right_arithmetic", binary(ir::shift_right_arithmetic)},
      {"stablehlo.shift_right_logical", binary(ir::shift_right_logical)},
      {"stablehlo.sign", unary(ir::sign)},
      {"stablehlo.sine", elementwise(Sin)},
      {"stablehlo.slice", {1, import_slice}},
      {"stablehlo.sqrt", elementwise(Sqrt)},
      {"stablehlo.subtract", elementwise(Sub)},
      {"stablehlo.tan", elementwise(Tan)},
      {"stablehlo.tanh", elementwise(Tanh)},
      {"stablehlo.transpose", {1, import_transpose}},
      {"stablehlo.xor", elementwise(Xor)},
  };
  table.merge(call_imports());
  table.merge(control_imports());
  table.merge(indexing_imports());
  table.merge(matrix_imports());
  table.merge(random_imports());
  table.merge(reduction_imports());
  table.merge(symbolic_imports());
  return table;
}

}  // namespace

absl::StatusOr<const Import*> find_import(std::string_view name) {
  static const auto* const table = new auto(make_table());
  const auto found = table->find(name);
  if (found == table->end()) return error("the op {} is not supported; see docs/graphs.md", name);
  return &found->second;
}

}  // namespace tangram::stablehlo
