#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "frontends/cpp/training/checker.h"
#include "runtime/float_format.h"
#include "tangram/layers.h"
#include "tangram/random.h"

namespace tangram {
namespace {

using detail::training::Checker;
using detail::training::static_extent;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kPositions = -3;

void check_operands(const Checker& require, const Tensor& queries, const Tensor& keys,
                    const Tensor& values) {
  require.floats("queries", queries);
  require.floats("keys", keys);
  require.floats("values", values);
  require.least_rank("queries", queries, 3);
  require.rank("keys", keys, queries.rank());
  require.rank("values", values, queries.rank());
  for (int64_t axis = -queries.rank(); axis < 0; ++axis) {
    if (axis != kPositions) require.same_extent("queries", queries, "keys", keys, axis);
    if (axis != -1) require.same_extent("keys", keys, "values", values, axis);
  }
}

// Counts down to 1 at the last position. It needs no static extent.
Tensor distances_from_end(const Tensor& x, Site site) {
  if (const std::optional<int64_t> count = static_extent(x, kPositions, site))
    return *count - iota({*count}, 0, DType::i32);
  std::vector<int64_t> others;
  for (int64_t axis = -x.rank(); axis < 0; ++axis) {
    if (axis != kPositions) others.push_back(axis);
  }
  return cumsum(convert(ones_like(sum(x, others)), DType::i32), 0, {.reverse = true});
}

// [queries, keys]
Tensor causal_mask(const Tensor& queries, const Tensor& keys, Site site) {
  return expand_dims(distances_from_end(queries, site), 1) <= distances_from_end(keys, site);
}

// Attention's operands, once they have been checked.
struct Operands {
  Tensor queries, keys, values;
  double scale;
  Dropout dropout;
  std::optional<Tensor> dropout_key;
  Site site;

  Tensor scores() const {
    const DType wide = accumulator_of(promote_types(queries.dtype(), keys.dtype()));
    return einsum("...qhd,...khd->...hqk", convert(queries, wide), convert(keys, wide)) * scale;
  }

  Tensor mixed_by(const Tensor& masked_scores) const {
    const Tensor weights = dropout(softmax(masked_scores), dropout_key, site);
    return convert(einsum("...hqk,...khd->...qhd", weights, values),
                   promote_types(promote_types(queries.dtype(), keys.dtype()), values.dtype()));
  }
};

// For at least as many keys as queries. Each band of queries leaves out the keys after its last,
// which saves up to 3/8 of the work. More bands gain little, and take longer to compile.
Tensor attend_causally(const Operands& all) {
  constexpr int64_t kNarrowestBand = 32;
  constexpr int64_t kMostBands = 4;
  const int64_t count = all.queries.extent(kPositions);
  const int64_t earlier_keys = all.keys.extent(kPositions) - count;
  const int64_t bands = std::clamp<int64_t>(count / kNarrowestBand, 1, kMostBands);
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < bands; ++i) {
    const int64_t stop = count * (i + 1) / bands;
    const Slice seen = {.axis = kPositions, .stop = earlier_keys + stop};
    Operands band = all;
    band.queries = slice(all.queries, {kPositions, count * i / bands, stop});
    band.keys = slice(all.keys, seen);
    band.values = slice(all.values, seen);
    if (all.dropout_key) band.dropout_key = random::fold_in({*all.dropout_key, all.site}, i);
    const Tensor scores = band.scores();
    const Tensor masked =
        select(causal_mask(band.queries, band.keys, all.site), scores, -kInfinity);
    // A hidden score's weight is 0, so its derivative needs no mask, which would cost time.
    parts.push_back(band.mixed_by(with_tangent(masked, scores)));
  }
  return concatenate(parts, kPositions);
}

// […, heads, positions] -> […, positions, heads, 1], for bools that broadcast.
Tensor by_position(const Tensor& x) {
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 2], order.back());
  return expand_dims(transpose(x, order), -1);
}

// A query that sees nothing gets even weights, and then zeros. What no query sees is cleared, since
// padding may hold anything, and a weight of 0 would not hide a NaN.
Tensor attend_where(Tensor sees, Operands operands) {
  while (sees.rank() < 3) sees = expand_dims(sees, 0);
  const Tensor sees_any = any(sees, -1);
  const Tensor is_seen = by_position(any(sees, -2));
  operands.queries = select(by_position(sees_any), operands.queries, 0);
  operands.keys = select(is_seen, operands.keys, 0);
  operands.values = select(is_seen, operands.values, 0);
  const Tensor hidden = select(expand_dims(sees_any, -1), -kInfinity, 0.0);
  return select(by_position(sees_any), operands.mixed_by(select(sees, operands.scores(), hidden)),
                0);
}

}  // namespace

Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values,
              const AttendOptions& options, Site site) {
  const Checker require{"attention", site};
  check_operands(require, queries, keys, values);
  require.fraction("dropout", options.dropout, /*may_be_one=*/false);
  const double scale = options.scale ? *options.scale : 1 / std::sqrt(queries.extent(-1, site));
  require.not_negative("scale", scale);
  const Operands operands = {queries, keys, values, scale, {options.dropout}, options.dropout_key,
                             site};

  if (options.mask) {
    const Tensor& mask = *options.mask;
    require.bools("mask", mask);
    require.broadcasts_to("mask", mask, "the scores […, heads, queries, keys]", operands.scores());
    return attend_where(options.causal ? mask & causal_mask(queries, keys, site) : mask, operands);
  }
  if (!options.causal) return operands.mixed_by(operands.scores());
  const std::optional<int64_t> query_count = static_extent(queries, kPositions, site);
  const std::optional<int64_t> key_count = static_extent(keys, kPositions, site);
  if (query_count && key_count && *query_count <= *key_count) return attend_causally(operands);
  return attend_where(causal_mask(queries, keys, site), operands);
}

Attention Attention::init(const Tensor& key, int64_t width, int64_t heads,
                          const LayerOptions& options, Site site) {
  const Checker require{"Attention", site};
  require.at_least(1, "width", width);
  require.at_least(1, "heads", heads);
  if (width % heads != 0)
    require.refuse(fmt::format("cannot divide a width of {} among {} heads", width, heads));
  const std::vector<Tensor> keys = random::split({key, site}, 4);
  const auto projection = [&](int i) { return Dense::init(keys[i], width, width, options, site); };
  return {projection(0), projection(1), projection(2), projection(3), heads};
}

Tensor Attention::operator()(const Tensor& x, const AttendOptions& options, Site site) const {
  return cross(x, x, options, site);
}

Tensor Attention::cross(const Tensor& x, const Tensor& memory, const AttendOptions& options,
                        Site site) const {
  const Checker require{"Attention", site};
  require.at_least(1, "heads", heads);
  require.least_rank("x", x, 2);
  require.rank("memory", memory, x.rank());
  const auto in_heads = [&](const Dense& projection, const Tensor& input) {
    return split_axis({projection(input, site), site}, -1, {heads, -1});
  };
  const Tensor mixed =
      attend(in_heads(query, x), in_heads(key, memory), in_heads(value, memory), options, site);
  return output(flatten(mixed, -2), site);
}

}  // namespace tangram
