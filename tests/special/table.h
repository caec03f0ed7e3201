// Holds a function and its first derivatives against a table that tables.py has written.

#ifndef TESTS_SPECIAL_TABLE_H_
#define TESTS_SPECIAL_TABLE_H_

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/support.h"

namespace table {

using Tensors = std::vector<tg::Tensor>;
using Function = std::function<tg::Tensor(const Tensors&)>;

struct Row {
  std::vector<double> arguments;
  std::vector<double> expected;  // The value, and then each partial derivative.
};

// What the error of `row.expected[i]` is a fraction of.
using Measure = std::function<double(const Row& row, size_t i)>;

inline double relative(const Row& row, size_t i) { return std::abs(row.expected[i]); }
// For what is the exponential of something that has a small relative error.
inline double logarithmic(const Row& row, size_t i) {
  const double size = relative(row, i);
  return size == 0 ? 0 : size * std::max(1., std::abs(std::log(size)));
}

struct Bounds {
  double value;
  double slopes;
  Measure measure = relative;
};

// The rows under "# name". The variable TANGRAM_TABLE names a file to read in place of `path`.
inline std::vector<Row> read(const std::string& path, const std::string& name) {
  const char* other = std::getenv("TANGRAM_TABLE");
  std::ifstream file(other ? other : path);
  std::vector<Row> rows;
  std::string line;
  while (std::getline(file, line) && line != "# " + name) continue;
  while (std::getline(file, line) && !line.starts_with('#')) {
    std::istringstream words(line);
    std::vector<double> numbers;
    for (std::string word; words >> word;) numbers.push_back(std::strtod(word.c_str(), nullptr));
    const auto middle = numbers.begin() + std::ssize(numbers) / 2;
    rows.push_back({{numbers.begin(), middle}, {middle, numbers.end()}});
  }
  return rows;
}

// A vector for each argument.
inline Tensors arguments_of(const std::vector<Row>& rows) {
  Tensors columns;
  for (size_t i = 0; i < rows[0].arguments.size(); ++i) {
    std::vector<double> column;
    column.reserve(rows.size());
    for (const Row& row : rows) column.push_back(row.arguments[i]);
    columns.push_back(tg::tensor(column));
  }
  return columns;
}

// Of an elementwise function, in reverse mode.
inline Tensors value_and_slopes(const Function& f, const Tensors& x) {
  const auto [y, pullback] = tg::vjp(f, x);
  Tensors results = pullback(tg::ones_like(y));
  results.insert(results.begin(), y);
  return results;
}

// Prints the largest errors too.
inline void expect_matches(const std::string& path, const std::string& name, const Function& f,
                           const Bounds& bounds) {
  const std::vector<Row> rows = read(path, name);
  ASSERT_FALSE(rows.empty()) << "the table has no " << name;
  const Tensors results =
      compiled([&](const Tensors& x) { return value_and_slopes(f, x); })(arguments_of(rows));

  std::cout << name << " at " << rows.size() << " points:";
  for (size_t i = 0; i < results.size(); ++i) {
    const std::vector<double> actual = results[i].to_vector();
    std::vector<double> errors;
    for (size_t j = 0; j < rows.size(); ++j) {
      const double expected = rows[j].expected[i];
      // Results near underflow have lost digits.
      const double error =
          std::abs(actual[j] - expected) / std::max(bounds.measure(rows[j], i), 1e-290);
      const bool is_same = actual[j] == expected || (std::isnan(actual[j]) && std::isnan(expected));
      // Where the value overflows, a slope that does so too may be NaN.
      const bool is_excused = i > 0 && std::isinf(rows[j].expected[0]) && !std::isfinite(actual[j]);
      const double counted = std::isnan(error) ? HUGE_VAL : error;
      errors.push_back(is_same || is_excused ? 0 : counted);
    }
    const size_t worst = std::ranges::max_element(errors) - errors.begin();
    std::cout << " " << errors[worst];
    EXPECT_LE(errors[worst], i == 0 ? bounds.value : bounds.slopes)
        << name << testing::PrintToString(rows[worst].arguments) << ", column " << i << ": "
        << actual[worst] << " for " << rows[worst].expected[i];
  }
  std::cout << "\n";
}

}  // namespace table

#endif  // TESTS_SPECIAL_TABLE_H_
