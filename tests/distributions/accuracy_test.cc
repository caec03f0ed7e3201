// Values and first derivatives against mpmath's, which make_expected.py has written to a table.

#include <tangram/distributions.h>

#include <map>
#include <string>
#include <vector>

#include "tests/special/table.h"

namespace {

namespace dist = tg::distributions;
using table::Tensors;
using tg::Tensor;

// As docs/numerics.md states them.
constexpr double kValueError = 1e-13;
constexpr double kSlopeError = 1e-12;

void expect_matches(const std::string& name, const table::Function& f) {
  const std::string path = "tests/distributions/expected.txt";
  std::map<std::vector<double>, std::vector<double>> scales;
  for (const table::Row& row : table::read(path, name + ".scales"))
    scales[row.arguments] = row.expected;
  const auto scale = [&](const table::Row& row, size_t i) { return scales.at(row.arguments)[i]; };
  table::expect_matches(path, name, f, {kValueError, kSlopeError, scale});
}

// Its parameters follow the value in a row.
template <typename Distribution>
Distribution from(const Tensors& v) {
  if constexpr (std::constructible_from<Distribution, Tensor>) {
    return Distribution(v[1]);
  } else if constexpr (std::same_as<Distribution, dist::StudentT>) {
    return {v[1], v[2], v[3]};
  } else {
    return {v[1], v[2]};
  }
}

Tensor vector_of(const Tensors& elements) { return tg::stack(elements, -1); }

template <>
dist::CategoricalLogit from(const Tensors& v) {
  return dist::CategoricalLogit(vector_of({v[1], v[2], v[3]}));
}

template <typename Distribution>
void expect_density(const std::string& name) {
  expect_matches(name + ".log_prob",
                 [](const Tensors& v) { return from<Distribution>(v).log_prob(v[0]); });
}

template <typename Distribution>
void expect_all(const std::string& name) {
  expect_density<Distribution>(name);
  expect_matches(name + ".log_tail", [](const Tensors& v) {
    const auto distribution = from<Distribution>({v.begin() + 1, v.end()});
    return tg::select(v[0] == 1, distribution.log_cdf(v[1]), distribution.log_ccdf(v[1]));
  });
}

#define TEST_ALL(Name) \
  TEST(Accuracy, Name) { expect_all<dist::Name>(#Name); }
// The tails of these are another's, or are masses. edges_test.cc has them.
#define TEST_DENSITY(Name) \
  TEST(Accuracy, Name) { expect_density<dist::Name>(#Name); }

TEST_ALL(Normal)
TEST_ALL(StudentT)
TEST_ALL(Cauchy)
TEST_ALL(Laplace)
TEST_ALL(Logistic)
TEST_ALL(Gumbel)
TEST_ALL(HalfNormal)
TEST_ALL(HalfCauchy)
TEST_ALL(LogNormal)
TEST_ALL(Exponential)
TEST_ALL(Gamma)
TEST_ALL(InverseGamma)
TEST_DENSITY(ChiSquare)
TEST_ALL(Weibull)
TEST_ALL(Pareto)
TEST_ALL(Beta)
TEST_ALL(Uniform)
TEST_DENSITY(Bernoulli)
TEST_DENSITY(BernoulliLogit)
TEST_ALL(Binomial)
TEST_ALL(BinomialLogit)
TEST_ALL(Poisson)
TEST_ALL(PoissonLog)
TEST_ALL(NegativeBinomial)
TEST_ALL(NegativeBinomialLog)
TEST_ALL(CategoricalLogit)

TEST(Accuracy, Multinomial) {
  expect_matches("Multinomial.log_prob", [](const Tensors& v) {
    return dist::Multinomial(v[0] + v[1] + v[2], vector_of({v[3], v[4], 1 - v[3] - v[4]}))
        .log_prob(vector_of({v[0], v[1], v[2]}));
  });
  expect_matches("MultinomialLogit.log_prob", [](const Tensors& v) {
    return dist::MultinomialLogit(v[0] + v[1] + v[2], vector_of({v[3], v[4], tg::zeros_like(v[4])}))
        .log_prob(vector_of({v[0], v[1], v[2]}));
  });
}

TEST(Accuracy, Dirichlet) {
  expect_matches("Dirichlet.log_prob", [](const Tensors& v) {
    return dist::Dirichlet(vector_of({v[2], v[3], v[4]}))
        .log_prob(vector_of({v[0], v[1], 1 - v[0] - v[1]}));
  });
}

TEST(Accuracy, MultivariateNormal) {
  expect_matches("MultivariateNormal.log_prob", [](const Tensors& v) {
    const Tensor covariance = tg::reshape(vector_of({v[4], v[5], v[5], v[6]}), {-1, 2, 2});
    return dist::MultivariateNormal(vector_of({v[2], v[3]}), covariance)
        .log_prob(vector_of({v[0], v[1]}));
  });
}

TEST(Accuracy, LkjCholesky) {
  expect_matches("LkjCholesky.log_prob", [](const Tensors& v) {
    const Tensor zero = tg::zeros_like(v[0]);
    const Tensor factor = vector_of({zero + 1, zero, zero, v[0], tg::sqrt(1 - v[0] * v[0]), zero,
                                     v[1], v[2], tg::sqrt(1 - v[1] * v[1] - v[2] * v[2])});
    return dist::LkjCholesky(3, v[3]).log_prob(tg::reshape(factor, {-1, 3, 3}));
  });
}

}  // namespace
