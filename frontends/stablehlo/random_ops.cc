// StableHLO leaves the bits of rng_bit_generator open. These are XLA's on the CPU, so that a key of
// JAX's gives the same numbers here.

#include <algorithm>

#include "compiler/composites/random_bits.h"
#include "frontends/stablehlo/ops.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;

Value element(Value state, int64_t position) {
  return reshape(slice_axis(state, 0, position, position + 1), {});
}

Value spread(Value scalar, const ir::Shape& shape) { return broadcast_in_dim(scalar, shape, {}); }

Value counters(Value first, const ir::Shape& shape) {
  const ir::Type type{DType::u64, shape};
  return spread(first, shape) + reshape(ir::iota({DType::u64, {type.element_count()}}, 0), shape);
}

// The parts take turns along `axis`, up to the size that `shape` has there.
Value interleaved(const Values& parts, int64_t axis, const ir::Shape& shape) {
  ir::Shape apart = parts[0].shape();
  ir::Shape joined = apart;
  apart.insert(apart.begin() + axis + 1, 1);
  joined[axis] = joined[axis].size() * std::ssize(parts);
  const Value all =
      concatenate(ir::map(parts, [&](Value part) { return reshape(part, apart); }), axis + 1);
  return slice_axis(reshape(all, joined), axis, 0, shape[axis].size());
}

// Each gives the next state, and bits of at least the type's width.

Values by_philox(Value state, const ir::Type& type) {
  const bool is_short = state.shape()[0] == 2;
  const Value low = element(state, 1);
  const Value high = element(state, is_short ? 0 : 2);
  const int64_t per_block = type.dtype == DType::u64 ? 2 : 4;
  const int64_t blocks = (type.element_count() + per_block - 1) / per_block;
  const auto carried = [&](Value sum) {
    return spread(high, sum.shape()) + convert(less(sum, spread(low, sum.shape())), DType::u64);
  };
  const Value places = counters(low, {blocks});
  const ir::TwoWords first = ir::halves_of(places);
  const ir::TwoWords second = ir::halves_of(carried(places));
  const ir::FourWords words = ir::philox(ir::halves_of(spread(element(state, 0), {blocks})),
                                         {first[0], first[1], second[0], second[1]});
  const Values parts = per_block == 4 ? Values(words.begin(), words.end())
                                      : Values{ir::from_halves({words[0], words[1]}),
                                               ir::from_halves({words[2], words[3]})};
  const Value next = low + integer_like(low, blocks);
  Values after = {element(state, 0), next};
  if (!is_short) after.push_back(carried(next));
  return {concatenate(ir::map(after, [](Value x) { return reshape(x, {1}); }), 0),
          reshape(interleaved(parts, 0, {type.element_count()}), type.shape)};
}

Values by_threefry(Value state, const ir::Type& type) {
  // Narrower bits come in pairs, along the first even axis, or else the longest.
  const bool has_pairs = type.dtype != DType::u64;
  Ints sizes = type.rank() == 0 ? Ints{1} : type.sizes();
  const ir::Shape whole = ir::shape_of(sizes);
  auto paired = std::ranges::find_if(sizes, [](int64_t size) { return size % 2 == 0; });
  if (paired == sizes.end()) paired = std::ranges::max_element(sizes);
  if (has_pairs) *paired = (*paired + 1) / 2;
  const ir::Shape shape = ir::shape_of(sizes);
  const ir::TwoWords words = ir::threefry(ir::halves_of(spread(element(state, 0), shape)),
                                          ir::halves_of(counters(element(state, 1), shape)));
  const Value bits = has_pairs ? interleaved({words[0], words[1]}, paired - sizes.begin(), whole)
                               : ir::from_halves(words);
  const Value counter = slice_axis(state, 0, 1, 2);
  return {ir::concatenate(
              {slice_axis(state, 0, 0, 1), counter + integer_like(counter, product(sizes))}, 0),
          reshape(bits, type.shape)};
}

absl::StatusOr<Values> import_bit_generator(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const auto algorithm, op.get<std::string>({"rng_algorithm", "algorithm"}));
  const bool is_philox = algorithm == "DEFAULT" || algorithm == "PHILOX";
  if (!is_philox && algorithm != "THREE_FRY")
    return error("has an unknown algorithm, {}", algorithm);
  const Value state = op.operands[0];
  if (state.type() != ir::Type{DType::u64, {2}} &&
      (!is_philox || state.type() != ir::Type{DType::u64, {3}}))
    return error("is not supported with a state of {}", state.type());
  const ir::Type type = op.results.back();
  if (!is_unsigned(type.dtype) || !type.is_static())
    return error("gives only unsigned integers, of static extents, and not {}", type);
  if (!is_philox && size_of(type.dtype) < 4)
    return error("is supported with THREE_FRY only for u32 and u64");
  const Values both = is_philox ? by_philox(state, type) : by_threefry(state, type);
  return Values{both[0], convert(both[1], type.dtype)};
}

}  // namespace

Imports random_imports() { return {{"stablehlo.rng_bit_generator", {1, import_bit_generator}}}; }

}  // namespace tangram::stablehlo
