#include "tangram/random.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

#include "compiler/composites/ordering.h"
#include "compiler/composites/random_bits.h"
#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"

namespace tangram::random {
namespace {

using detail::apply;
using detail::Built;
using detail::Call;
using detail::with;
using ir::concat;
using ir::Value;
using ir::Values;

using Words = ir::TwoWords;

// On each element of `counters`, which are u64.
Words threefry(Value key, Value counters) {
  const auto key_word = [&](int64_t i) {
    return broadcast_in_dim(reshape(slice_axis(key, 0, i, i + 1), {}), counters.shape(), {});
  };
  const Words halves = ir::halves_of(counters);
  return ir::threefry({key_word(0), key_word(1)}, {halves[1], halves[0]});
}

Words words_for(Value key, const ir::Shape& shape) {
  const ir::Type type{DType::u64, shape};
  return threefry(key, reshape(ir::iota({DType::u64, {type.element_count()}}, 0), shape));
}

Value as_key(const Words& words) {
  const ir::Shape shape = concat(words[0].shape(), ir::Shape{1});
  return ir::concatenate({reshape(words[0], shape), reshape(words[1], shape)}, words[0].rank());
}

Value bits_for(Value key, const ir::Shape& shape, int64_t bytes) {
  const Words words = words_for(key, shape);
  if (bytes < 8) return words[0] ^ words[1];
  return ir::from_halves({words[1], words[0]});
}

// Multiples in [0, 1) of the gap above 1 in `dtype`, which is f32 or f64.
Value unit_interval(Value key, const ir::Shape& shape, DType dtype) {
  const Value bits = bits_for(key, shape, size_of(dtype));
  const Value fraction = bits >> (FloatFormat::of(dtype).exponent_bits + 1);
  return bitcast(fraction | bitcast(ir::full({dtype, shape}, 1), bits.dtype()), dtype) - 1;
}

// Symmetric about 0, and never at either end.
Value normal_for(Value key, const ir::Shape& shape, DType dtype) {
  const double gap = std::ldexp(1.0, -FloatFormat::of(dtype).fraction_bits);
  return ir::apply(ir::OpKind::ErfInv, {2 * unit_interval(key, shape, dtype) + (gap - 1)});
}

absl::Status check_key(Value key) {
  return key.type() == ir::Type{DType::u32, {2}}
             ? absl::OkStatus()
             : error("needs a key, the u32[2] that tangram::random::key gives");
}

// `build` takes the key, the shape and the options.
template <typename Build, typename Options>
Tensor draw(std::string_view name, const Operand& key, const Shape& shape, Options options,
            Build build) {
  const auto checked = [](Value v, const Shape& shape, Options options, Build build) -> Built {
    TG_RETURN_IF_ERROR(check_key(v));
    if (!validate(ir::Type{DType::u64, ir::shape_of(shape)}).ok())
      return error("cannot make a tensor of shape {}", shape);
    return build(v, ir::shape_of(shape), options);
  };
  return apply(name, key, with(shape, options, build), checked);
}

}  // namespace

Tensor key(uint64_t seed, Site site) {
  return tensor({static_cast<uint32_t>(seed >> 32), static_cast<uint32_t>(seed)}, {2}, site);
}

std::vector<Tensor> split(const Operand& key, int64_t count) {
  const auto build = [](Value v, const ir::Shape& shape, int64_t count) -> Built {
    TG_RETURN_IF_ERROR(detail::require_few_parts(count));
    return as_key(words_for(v, shape));
  };
  const Tensor keys = draw("random::split", key, {count}, count, build);
  return unstack({keys, key.site});
}

Tensor fold_in(const Operand& key, const Operand& number) {
  return Call("random::fold_in", {key}, {number}).one([](const Values& v) -> Built {
    TG_RETURN_IF_ERROR(check_key(v[0]));
    if (!is_integer(v[1].dtype()) || v[1].rank() != 0)
      return error("needs an integer scalar to fold in");
    return as_key(threefry(v[0], convert(v[1], DType::u64)));
  });
}

Tensor uniform(const Operand& key, const Shape& shape, const UniformOptions& options) {
  const auto build = [](Value v, const ir::Shape& extents, const UniformOptions& options) -> Built {
    const auto [low, high, dtype] = options;
    if (!is_float(dtype)) return error("makes floats, not {}", name_of(dtype));
    const auto rounded = [&](double value) { return Array::scalar(dtype, value).real(0); };
    if (!(rounded(low) < rounded(high)) || !std::isfinite(rounded(high - low)))
      return error("finds no finite range of {} from {} to {}", name_of(dtype), low, high);
    const DType wide = accumulator_of(dtype);
    const Value x = convert(unit_interval(v, extents, wide) * (high - low) + low, dtype);
    // Rounding may reach the upper end and, in f16 or bf16, pass either.
    const auto beside = [&](double end, double other) {
      return ir::apply(ir::OpKind::NextAfter, {full_like(x, end), full_like(x, other)});
    };
    const auto falls = [&](double end) { return rounded(end) < Array::scalar(wide, end).real(0); };
    const Value raised = falls(low) ? maximum(x, beside(low, high)) : x;
    return falls(high) ? raised : minimum(raised, beside(high, low));
  };
  return draw("random::uniform", key, shape, options, build);
}

Tensor normal(const Operand& key, const Shape& shape, DType dtype) {
  const auto build = [](Value v, const ir::Shape& extents, DType dtype) -> Built {
    if (!is_inexact(dtype)) return error("makes floats or complex numbers, not {}", name_of(dtype));
    if (is_float(dtype))
      return convert(std::numbers::sqrt2 * normal_for(v, extents, accumulator_of(dtype)), dtype);
    const ir::Type both{real_of(dtype), concat(ir::Shape{2}, extents)};
    TG_RETURN_IF_ERROR(detail::require_possible(both));
    const Value parts = normal_for(v, both.shape, both.dtype);
    return ir::apply(ir::OpKind::Complex, {reshape(slice_axis(parts, 0, 0, 1), extents),
                                           reshape(slice_axis(parts, 0, 1, 2), extents)});
  };
  return draw("random::normal", key, shape, dtype, build);
}

Tensor bits(const Operand& key, const Shape& shape, DType dtype) {
  const auto build = [](Value v, const ir::Shape& extents, DType dtype) -> Built {
    if (dtype != DType::u32 && dtype != DType::u64)
      return error("makes u32 or u64, not {}", name_of(dtype));
    return bits_for(v, extents, size_of(dtype));
  };
  return draw("random::bits", key, shape, dtype, build);
}

Tensor permutation(const Operand& key, int64_t count) {
  return draw("random::permutation", key, {count}, count,
              [](Value v, const ir::Shape& shape, int64_t count) {
                return ir::sorting_order({bits_for(v, shape, 8)}, 0, count);
              });
}

}  // namespace tangram::random
