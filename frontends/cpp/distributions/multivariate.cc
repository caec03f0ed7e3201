#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "frontends/cpp/distributions/draws.h"
#include "frontends/cpp/distributions/masses.h"
#include "frontends/cpp/distributions/sets.h"
#include "tangram/control.h"
#include "tangram/distributions.h"
#include "tangram/linalg.h"
#include "tangram/nn.h"
#include "tangram/random.h"

namespace tangram::distributions {
namespace {

using namespace detail::probability;
using std::numbers::pi;

// A vector of `length` numbers, or a batch of them that broadcasts with `batch`.
Tensor vector_value(const Operand& value, int64_t length, const Tensor& batch) {
  const Tensor x = detail::vector_parameter(value);
  require_length(x, "the value", length, value.site);
  require_broadcast({named("the batch of values", sum(x, -1)), named("the batch", batch)},
                    value.site);
  return x;
}

Shape followed_by(Shape shape, const Shape& more) {
  shape.insert(shape.end(), more.begin(), more.end());
  return shape;
}

const Tensor& tensor_in(const Operand& key) { return std::get<Tensor>(key.value); }

class MultinomialLaw {
 public:
  MultinomialLaw(const Tensor& trials, Amount shares, const Tensor& are_shares_valid, Site site)
      : trials_(stop_gradient(widened(trials))), shares_(std::move(shares)) {
    require_broadcast({named("trials", trials), named("the batch", are_shares_valid)}, site);
    is_valid_ = is_count(trials_) & are_shares_valid;
  }

  Tensor log_prob(const Operand& value, std::vector<Tensor> parameters) const {
    parameters.push_back(vector_value(value, shares_.log.extent(-1, value.site), is_valid_));
    const Tensor k = stop_gradient(widened(parameters.back()));
    // Independent Poisson counts, given their sum. Only the powers vary with the shares.
    const Tensor n = select(trials_ == 0, 1, trials_);
    const Tensor each = expand_dims(n, -1);
    const Tensor masses = log_poisson_mass(k, {each * shares_.value, log(each) + shares_.log});
    const Tensor mass = sum(masses, -1) - log_poisson_mass(trials_, Amount::of(n));
    const Tensor inside = with_tangent(mass, sum(log_power(shares_.log, k), -1));
    const Tensor is_outside = ~all(is_count(k), -1) | (sum(k, -1) != trials_);
    return convert(on_support(inside, is_outside, is_valid_ & ~any(is_nan(k), -1)),
                   common_type(parameters, value.site));
  }

  // Each category takes a binomial share of the trials that those before it have left.
  Tensor sample(const Operand& key, const Shape& shape) const {
    const Shape whole = shape_of_draws(key, shape, is_valid_);
    const Tensor shares = einsum("...k->k...", stop_gradient(shares_.value));
    const Tensor from_here = cumsum(shares, 0, {.reverse = true});
    const Tensor index = iota({shares.extent(0, key.site)});
    const Tensor after = roll(from_here, -1, 0);
    const auto take_share = [&](const Tensor& left, const std::tuple<Tensor, Tensor, Tensor>& row) {
      const auto& [i, share, next] = row;
      const Tensor rest = select(i + 1 == index.size(), 0, next);
      const Tensor total = select(share + rest == 0, 1, share + rest);
      const Tensor count = draw_binomial(random::fold_in(key, i), whole, left, share / total,
                                         select(share == 0, 1, rest / total));
      return std::pair(left - count, count);
    };
    const Tensor counts =
        scan(take_share, broadcast_to(trials_, whole), std::tuple(index, shares, after)).second;
    return as_counts(einsum("k...->...k", counts), expand_dims(is_valid_, -1), key.site);
  }

 private:
  Tensor trials_;
  Amount shares_;
  Tensor is_valid_;
};

MultinomialLaw law_of(const Multinomial& given, Site site) {
  return {given.trials, Amount::of(widened(given.probs)), is_simplex(given.probs), site};
}

MultinomialLaw law_of(const MultinomialLogit& given, Site site) {
  return {given.trials, Amount::of_log(log_shares(widened(given.logits))), are_logits(given.logits),
          site};
}

class NormalLaw {
 public:
  // `factor` is in f64.
  NormalLaw(const Tensor& loc, const Tensor& factor, const Tensor& is_factor_valid, Site site)
      : size_(factor.extent(-1, site)), factor_(factor) {
    loc_ = loc.rank(site) == 0 ? broadcast_to(widened(loc), {size_}) : widened(loc);
    require_length(loc_, "`loc`", size_, site);
    const Tensor is_loc_valid = all(is_finite(loc_), -1);
    require_broadcast({named("the batch of `loc`", is_loc_valid),
                       named("the batch of matrices", is_factor_valid)},
                      site);
    is_valid_ = is_loc_valid & is_factor_valid;
  }

  Tensor log_prob(const Operand& value, std::vector<Tensor> parameters) const {
    parameters.push_back(vector_value(value, size_, is_valid_));
    const Tensor x = widened(parameters.back());
    const Tensor z = on_rows(x - loc_, [&](const Tensor& rows) {
      return triangular_solve(factor_, rows, {.left = false, .transpose = true});
    });
    const Tensor log_volume = sum(log(extract_diag(factor_)), -1) + 0.5 * size_ * std::log(2 * pi);
    return convert(on_support(-0.5 * sum(square(z), -1) - log_volume, ~all(is_finite(x), -1),
                              is_valid_ & ~any(is_nan(x), -1)),
                   common_type(parameters, value.site));
  }

  Tensor sample(const Operand& key, const Shape& shape,
                const std::vector<Tensor>& parameters) const {
    const Tensor z =
        random::normal(key, followed_by(shape_of_draws(key, shape, is_valid_), {size_}));
    const Tensor spread =
        on_rows(z, [&](const Tensor& rows) { return einsum("...nj,...ij->...ni", rows, factor_); });
    return convert(or_nan(loc_ + spread, expand_dims(is_valid_, -1)),
                   common_type(parameters, key.site));
  }

 private:
  // `f` takes matrices of rows. All the vectors that share one factor make one such matrix.
  Tensor on_rows(const Tensor& vectors, const auto& f) const {
    if (factor_.rank() == 2 && vectors.rank() >= 2) return f(vectors);
    return squeeze(f(expand_dims(vectors, -2)), -2);
  }

  int64_t size_;
  Tensor loc_, factor_, is_valid_;
};

NormalLaw law_of(const MultivariateNormal& given, Site site) {
  const Tensor factor = cholesky({widened(given.covariance), site});
  return {given.loc, factor, is_symmetric(given.covariance) & all(is_finite(factor), {-2, -1}),
          site};
}

NormalLaw law_of(const MultivariateNormalCholesky& given, Site site) {
  return {given.loc, widened(given.factor), is_cholesky_factor(given.factor), site};
}

// The rows of an LKJ factor are independent. That numbered i, from 0, is the direction of i normal
// variates and the root of a chi-square one, whose degrees of freedom are twice these.
Tensor row_concentrations(const LkjCholesky& given) {
  const Tensor rows_below = given.dimension - 1 - iota({given.dimension}, 0, DType::f64);
  return expand_dims(widened(given.concentration), -1) + 0.5 * rows_below;
}

}  // namespace

Tensor Multinomial::log_prob(const Operand& x) const {
  return law_of(*this, x.site).log_prob(x, tensors_of(*this));
}

Tensor Multinomial::sample(const Operand& key, const Shape& shape) const {
  return law_of(*this, key.site).sample(key, shape);
}

Tensor MultinomialLogit::log_prob(const Operand& x) const {
  return law_of(*this, x.site).log_prob(x, tensors_of(*this));
}

Tensor MultinomialLogit::sample(const Operand& key, const Shape& shape) const {
  return law_of(*this, key.site).sample(key, shape);
}

Tensor MultivariateNormal::log_prob(const Operand& x) const {
  return law_of(*this, x.site).log_prob(x, tensors_of(*this));
}

Tensor MultivariateNormal::sample(const Operand& key, const Shape& shape) const {
  return law_of(*this, key.site).sample(key, shape, tensors_of(*this));
}

Tensor MultivariateNormalCholesky::log_prob(const Operand& x) const {
  return law_of(*this, x.site).log_prob(x, tensors_of(*this));
}

Tensor MultivariateNormalCholesky::sample(const Operand& key, const Shape& shape) const {
  return law_of(*this, key.site).sample(key, shape, tensors_of(*this));
}

Tensor Dirichlet::log_prob(const Operand& x) const {
  const Tensor batch = all(is_positive(concentration), -1);
  const Tensor given = vector_value(x, concentration.extent(-1), batch);
  const Tensor shares = widened(given);
  const Tensor a = widened(concentration);
  const Tensor total = sum(a, -1);
  const Tensor textbook = sum(special::xlogy(a - 1, shares) - lgamma(a), -1) + lgamma(total);
  // Independent gamma variates, given that their sum is 1, have no large terms to cancel.
  const Tensor density = sum(log_gamma_density(shares, a, expand_dims(total, -1)), -1) -
                         log_gamma_density(tensor(1.0), total, total);
  return convert(on_support(with_tangent(density, textbook), ~is_simplex(given),
                            batch & ~any(is_nan(given), -1)),
                 common_type({concentration, given}, x.site));
}

Tensor Dirichlet::sample(const Operand& key, const Shape& shape) const {
  const Tensor batch = all(is_positive(concentration), -1);
  const Shape whole = followed_by(shape_of_draws(key, shape, batch), {concentration.extent(-1)});
  const Tensor shares = softmax(draw_log_gamma(tensor_in(key), whole, widened(concentration)));
  return above(convert(shares, concentration.dtype()), 0);
}

LkjCholesky::LkjCholesky(int64_t dimension, const Operand& concentration)
    : dimension(dimension), concentration(detail::real_parameter(concentration)) {
  if (dimension < 1) {
    detail::fail(fmt::format("the dimension has to be at least 1, not {}", dimension),
                 concentration.site);
  }
}

Tensor LkjCholesky::log_prob(const Operand& x) const {
  const Tensor batch = is_positive(concentration);
  const Tensor factor = detail::matrix_parameter(x);
  const Tensor diagonal = widened(vector_value({extract_diag(factor), x.site}, dimension, batch));
  const Tensor b = row_concentrations(*this);
  const Tensor half_row = 0.5 * iota({dimension}, 0, DType::f64);
  const auto below_first = [](const Tensor& rows) { return slice(rows, {.axis = -1, .start = 1}); };
  const Tensor half = below_first(half_row);
  const Tensor log_volumes =
      half * std::log(pi) + special::betaln(below_first(b), half) - lgamma(half);
  const Tensor rows = 2 * (below_first(b) - 1) * log(below_first(diagonal)) - log_volumes;
  return convert(on_support(sum(rows, -1), ~is_correlation_factor(factor),
                            batch & ~any(is_nan(factor), {-2, -1})),
                 common_type({concentration, factor}, x.site));
}

Tensor LkjCholesky::sample(const Operand& key, const Shape& shape) const {
  const Tensor batch = is_positive(concentration);
  const Shape rows = followed_by(shape_of_draws(key, shape, batch), {dimension});
  const std::vector<Tensor> keys = random::split(key);
  const Tensor log_gammas = draw_log_gamma(keys[0], rows, row_concentrations(*this));
  // The first row is the same for any variate, even one that underflows.
  const Tensor roots =
      select(iota({dimension}) == 0, 1, std::numbers::sqrt2 * exp(0.5 * log_gammas));
  const Tensor spread =
      tril(random::normal(keys[1], followed_by(rows, {dimension})), -1) + embed_diag(roots);
  const Tensor unit = spread / sqrt(sum(square(spread), -1, {.keep_dims = true}));
  const Tensor factor = convert(or_nan(unit, expand_dims(batch, {-2, -1})), concentration.dtype());
  return select(eye(dimension) == 1, above(factor, 0), factor);
}

}  // namespace tangram::distributions
