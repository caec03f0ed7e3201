#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "frontends/cpp/distributions/arguments.h"
#include "frontends/cpp/distributions/draws.h"
#include "frontends/cpp/distributions/law.h"

namespace tangram::distributions {
namespace {

using namespace detail::probability;
using Kind = Support::Kind;

struct Checked {
  Law law;
  std::vector<Tensor> parameters;
};

template <typename Distribution>
Checked checked(const Univariate<Distribution>& base, Site site) {
  const auto& distribution = static_cast<const Distribution&>(base);
  std::vector<Tensor> parameters = tensors_of(named("distribution", distribution, site));
  require_broadcast(parameters, site);
  return {law_of(distribution), std::move(parameters)};
}

// Only an end that is a real parameter can be rounded.
Tensor onto_ends(Tensor x, const Support& support, DType dtype) {
  if (support.kind == Kind::whole_numbers) return x;
  const auto parameter = [](const std::optional<Operand>& end) {
    return end ? std::get_if<Tensor>(&end->value) : nullptr;
  };
  if (const Tensor* low = parameter(support.low)) x = onto_low(x, *low, dtype);
  if (const Tensor* high = parameter(support.high)) x = onto_high(x, *high, dtype);
  return x;
}

// `formula` of the value in f64 and of where the result is to be a number.
Tensor evaluate(Checked distribution, const Operand& value, const auto& formula) {
  const Law& law = distribution.law;
  const Tensor x = detail::real_parameter(value);
  require_broadcast({x, named("the batch", law.is_valid)}, value.site);
  distribution.parameters.push_back(x);
  const DType dtype = common_type(distribution.parameters, value.site);
  return convert(formula(law, onto_ends(widened(x), law.support, dtype), law.is_valid & ~is_nan(x)),
                 dtype);
}

Tensor log_prob_of(const Law& law, const Tensor& x, const Tensor& is_valid) {
  const auto& [kind, low, high] = law.support;
  Tensor is_outside = ~is_finite(x);
  if (low) is_outside = is_outside | (kind == Kind::open ? x <= *low : x < *low);
  if (high) is_outside = is_outside | (kind == Kind::open ? x >= *high : x > *high);
  if (kind != Kind::whole_numbers) return on_support(law.log_prob(x), is_outside, is_valid);
  return on_support(law.log_prob(stop_gradient(x)), is_outside | (floor(x) != x), is_valid);
}

template <Tail kTail>
Tensor log_tail_at(const Law& law, const Tensor& x, const Tensor& is_valid) {
  const auto& [kind, low, high] = law.support;
  const bool is_discrete = kind == Kind::whole_numbers;
  const Tensor is_before = is_discrete ? x < low.value() : x <= low.value_or(-kInfinity);
  const Tensor is_after = x >= high.value_or(kInfinity);
  const Tensor& is_empty = kTail == Tail::lower ? is_before : is_after;
  const Tensor& is_whole = kTail == Tail::lower ? is_after : is_before;
  const Tensor within = law.log_tail(is_discrete ? floor(x) : x, kTail);
  return select(is_whole & is_valid, 0, on_support(within, is_empty, is_valid));
}

Tensor sample_of(const Checked& distribution, const Operand& key, const Shape& shape) {
  const Law& law = distribution.law;
  const Shape whole = shape_of_draws(key, shape, law.is_valid);
  const Tensor wide = law.draw(std::get<Tensor>(key.value), whole);
  const auto& [kind, low, high] = law.support;
  if (kind == Kind::whole_numbers) return as_counts(wide, law.is_valid, key.site);
  Tensor draws =
      convert(or_nan(wide, law.is_valid), common_type(distribution.parameters, key.site));
  if (low) draws = above(draws, *low);
  return high ? below(draws, *high) : draws;
}

}  // namespace

template <typename Distribution>
Tensor Univariate<Distribution>::log_prob(const Operand& x) const {
  return evaluate(checked(*this, x.site), x, log_prob_of);
}

template <typename Distribution>
Tensor Univariate<Distribution>::log_cdf(const Operand& x) const {
  return evaluate(checked(*this, x.site), x, log_tail_at<Tail::lower>);
}

template <typename Distribution>
Tensor Univariate<Distribution>::log_ccdf(const Operand& x) const {
  return evaluate(checked(*this, x.site), x, log_tail_at<Tail::upper>);
}

template <typename Distribution>
Tensor Univariate<Distribution>::sample(const Operand& key, const Shape& shape) const {
  return sample_of(checked(*this, key.site), key, shape);
}

#define TANGRAM_INSTANTIATE(Name) template class Univariate<Name>;
TANGRAM_EACH_UNIVARIATE(TANGRAM_INSTANTIATE)

}  // namespace tangram::distributions
