#include "frontends/cpp/solvers/iteration.h"

#include <functional>
#include <iterator>
#include <numeric>
#include <ranges>

#include "compiler/support/status.h"
#include "frontends/cpp/state.h"

namespace tangram::detail::solvers {

Tensor verdict(std::initializer_list<std::pair<Tensor, SolveStatus>> reasons) {
  Tensor status = full({}, -1, DType::i32);
  for (const auto& [holds, reason] : std::views::reverse(reasons))
    status = select(holds, static_cast<int>(reason), status);
  return status;
}

Attempt after(const Tensor& iterations, int64_t most, const Tensor& x, const Tensor& status) {
  Attempt attempt{x, status, iterations};
  attempt.status = select(attempt.is_running() & (iterations >= most),
                          static_cast<int>(SolveStatus::out_of_iterations), status);
  return attempt;
}

Attempt at_once(const Tensor& x, const Tensor& is_good, SolveStatus otherwise) {
  return {x, verdict({{is_good, SolveStatus::converged}, {~is_good, otherwise}}), counter()};
}

double least_normal(DType dtype) {
  return dtype == DType::f32 ? std::numeric_limits<float>::min()
                             : std::numeric_limits<double>::min();
}

Tensor irregular(const Shape& shape, DType dtype, int64_t first) {
  const int64_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return reshape(sin(square(convert(first + arange(size), dtype))), shape);
}

double tolerance_or(std::optional<double> given, double otherwise, std::string_view name,
                    Site site) {
  const double tolerance = given.value_or(otherwise);
  if (tolerance >= 0) return tolerance;
  fail(error("`{}` has to be at least 0, not {}", name, tolerance), site);
}

int64_t at_least(int64_t least, int64_t given, std::string_view name, Site site) {
  if (given >= least) return given;
  fail(error("`{}` has to be at least {}, not {}", name, least, given), site);
}

}  // namespace tangram::detail::solvers
