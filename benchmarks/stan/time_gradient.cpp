// Prints the seconds that Stan takes for a model's gradient, and then the gradient. Its arguments
// are the model's name and how long to time it. ../python/hierarchical.py builds it with the
// classes that stanc writes.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <stan/io/empty_var_context.hpp>
#include <string>

#include "models.hpp"

template <typename Model>
void time_gradient(double seconds) {
  stan::io::empty_var_context no_data;
  const Model model(no_data);
  Eigen::VectorXd x(model.num_params_r());
  for (long i = 0; i < x.size(); ++i) x[i] = (i * i * 7919 + i) % 10007 / 10007.0 - 0.5;
  const auto log_density = [&](auto& free) { return model.template log_prob<true, true>(free); };

  double value = 0;
  Eigen::VectorXd gradient;
  std::array<double, 5> times{};
  for (double& each : times) {
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> elapsed{};
    long calls = 0;
    for (; elapsed.count() < seconds / times.size(); calls += 50) {
      for (int i = 0; i < 50; ++i) stan::math::gradient(log_density, x, value, gradient);
      elapsed = std::chrono::steady_clock::now() - start;
    }
    each = elapsed.count() / calls;
  }
  std::sort(times.begin(), times.end());
  std::printf("%g", times[times.size() / 2]);
  for (const double slope : gradient) std::printf(" %.17g", slope);
}

int main(int, char** arguments) {
  const std::string name = arguments[1];
  const double seconds = std::stod(arguments[2]);
  if (name == "schools") time_gradient<schools_model_namespace::schools_model>(seconds);
  if (name == "radon") time_gradient<radon_model_namespace::radon_model>(seconds);
  if (name == "responses") time_gradient<responses_model_namespace::responses_model>(seconds);
}
