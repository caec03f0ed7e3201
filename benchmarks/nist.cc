// Levenberg-Marquardt, with its default options, on NIST's 27 Statistical Reference Datasets for
// nonlinear regression. It prints how many digits of the certified parameters it reaches.
//
// usage: nist FOLDER [PROBLEM…], where FOLDER has NIST's .dat files.

#include <tangram/solvers.h>
#include <tangram/tangram.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <numbers>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Tensor;
using Tensors = std::vector<Tensor>;

struct Dataset {
  std::array<Tensor, 2> starts;  // The far one, and the near one.
  Tensor certified;
  Tensors columns;  // The response, and then the predictors.
};

Dataset read_dataset(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<double> parameters;
  std::vector<double> data;
  std::int64_t rows = 0;
  bool is_in_data = false;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    if (is_in_data) {
      const size_t before = data.size();
      for (double number = 0; words >> number;) data.push_back(number);
      rows += data.size() > before ? 1 : 0;
      continue;
    }
    std::string first;
    std::string second;
    words >> first >> second;
    is_in_data = first == "Data:" && second == "y";
    if (!first.starts_with('b') || second != "=") continue;
    for (double number = 0; words >> number;) parameters.push_back(number);
  }
  if (rows == 0) throw std::runtime_error("cannot read a dataset from " + path.string());
  const Tensors table = tg::unstack(tg::tensor(parameters, {-1, 4}), 1);
  return {{table[0], table[1]}, table[2], tg::unstack(tg::tensor(data, {rows, -1}), 1)};
}

// From the parameters and the columns.
using Residuals = std::function<Tensor(const Tensors&, const Tensors&)>;

template <typename Curve>
Residuals fitting(Curve curve) {
  return [curve](const Tensors& b, const Tensors& data) { return curve(b, data[1]) - data[0]; };
}

// A quotient of polynomials of one degree, whose denominator starts with 1.
Tensor rational(const Tensors& b, const Tensor& x) {
  const size_t degree = b.size() / 2;
  Tensor above = b[degree];
  Tensor below = b.back();
  for (size_t i = degree - 1; i > 0; --i) {
    above = above * x + b[i];
    below = below * x + b[degree + i];
  }
  return (above * x + b[0]) / (below * x + 1);
}

std::map<std::string, Residuals> problems() {
  using B = const Tensors&;
  using X = const Tensor&;
  constexpr double kPi = std::numbers::pi;
  const Residuals saturation = fitting([](B b, X x) { return b[0] * (1 - exp(-b[1] * x)); });
  const Residuals chwirut = fitting([](B b, X x) { return exp(-b[0] * x) / (b[1] + b[2] * x); });
  const Residuals lanczos = fitting([](B b, X x) {
    return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x);
  });
  const Residuals gauss = fitting([](B b, X x) {
    return b[0] * exp(-b[1] * x) + b[2] * exp(-square((x - b[3]) / b[4])) +
           b[5] * exp(-square((x - b[6]) / b[7]));
  });
  const Residuals enso = fitting([](B b, X x) {
    const auto wave = [&](const tg::Operand& period, size_t i) {
      return b[i] * cos(2 * kPi * x / period) + b[i + 1] * sin(2 * kPi * x / period);
    };
    return b[0] + wave(12, 1) + wave(b[3], 4) + wave(b[6], 7);
  });
  return {
      {"Bennett5", fitting([](B b, X x) { return b[0] * pow(b[1] + x, -1 / b[2]); })},
      {"BoxBOD", saturation},
      {"Chwirut1", chwirut},
      {"Chwirut2", chwirut},
      {"DanWood", fitting([](B b, X x) { return b[0] * pow(x, b[1]); })},
      {"ENSO", enso},
      {"Eckerle4",
       fitting([](B b, X x) { return b[0] / b[1] * exp(-0.5 * square((x - b[2]) / b[1])); })},
      {"Gauss1", gauss},
      {"Gauss2", gauss},
      {"Gauss3", gauss},
      {"Hahn1", fitting(rational)},
      {"Kirby2", fitting(rational)},
      {"Lanczos1", lanczos},
      {"Lanczos2", lanczos},
      {"Lanczos3", lanczos},
      {"MGH09", fitting([](B b, X x) { return b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]); })},
      {"MGH10", fitting([](B b, X x) { return b[0] * exp(b[1] / (x + b[2])); })},
      {"MGH17",
       fitting([](B b, X x) { return b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]); })},
      {"Misra1a", saturation},
      {"Misra1b", fitting([](B b, X x) { return b[0] * (1 - 1 / square(1 + b[1] * x / 2)); })},
      {"Misra1c", fitting([](B b, X x) { return b[0] * (1 - rsqrt(1 + 2 * b[1] * x)); })},
      {"Misra1d", fitting([](B b, X x) { return b[0] * b[1] * x / (1 + b[1] * x); })},
      {"Nelson",
       [](B b, B data) { return b[0] - b[1] * data[1] * exp(-b[2] * data[2]) - log(data[0]); }},
      {"Rat42", fitting([](B b, X x) { return b[0] / (1 + exp(b[1] - b[2] * x)); })},
      {"Rat43", fitting([](B b, X x) { return b[0] / pow(1 + exp(b[1] - b[2] * x), 1 / b[3]); })},
      {"Roszman1",
       fitting([](B b, X x) { return b[0] - b[1] * x - atan(b[2] / (x - b[3])) / kPi; })},
      {"Thurber", fitting(rational)},
  };
}

// Of the worst parameter. NIST certifies 11.
double digits_of(const Tensor& found, const Tensor& certified) {
  const double error = tg::max(tg::abs(found / certified - 1)).item();
  return std::isnan(error) ? 0 : std::clamp(-std::log10(error), 0., 11.);
}

void report(const std::filesystem::path& folder, const std::vector<std::string>& wanted) {
  std::array<int, 2> reached = {};
  int count = 0;
  std::printf("%-10s%28s%28s\n", "", "far: digits, steps, status", "near: digits, steps, status");
  for (const auto& problem : problems()) {
    const std::string& name = problem.first;
    if (!wanted.empty() && std::ranges::count(wanted, name) == 0) continue;
    const Dataset dataset = read_dataset(folder / (name + ".dat"));
    const auto fit = tg::jit([&](const Tensor& start) {
      return tg::levenberg_marquardt(
          [&](const Tensor& b) { return problem.second(tg::unstack(b), dataset.columns); }, start);
    });
    std::printf("%-10s", name.c_str());
    for (size_t i = 0; i < reached.size(); ++i) {
      const tg::Solution<Tensor> solution = fit(dataset.starts[i]);
      const double digits = digits_of(solution.value, dataset.certified);
      reached[i] += digits >= 6 ? 1 : 0;
      std::printf("%13.1f%7d%8d", digits, solution.iterations.item<int>(),
                  solution.status.item<int>());
    }
    std::printf("\n");
    ++count;
  }
  std::printf("6 digits on %d of %d from the far start, and on %d from the near one\n", reached[0],
              count, reached[1]);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw std::runtime_error("usage: nist FOLDER [PROBLEM...]");
    report(argv[1], {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
