#include "tests/support/random_support.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/ir/type.h"
#include "tests/support/target.h"

namespace tangram {

testing::AssertionResult agree(const std::vector<Array>& actual,
                               const std::vector<Array>& expected) {
  for (size_t k = 0; k < expected.size(); ++k) {
    double scale = 1;
    for (int64_t i = 0, size = expected[k].size(); i < size; ++i) {
      if (std::isfinite(expected[k].real(i)))
        scale = std::max(scale, std::abs(expected[k].real(i)));
    }
    for (int64_t i = 0, size = expected[k].size(); i < size; ++i) {
      const double got = actual[k].real(i);
      const double want = expected[k].real(i);
      if (got == want || (std::isnan(got) && std::isnan(want)) ||
          std::abs(got - want) <= 1e-9 * scale)
        continue;
      return testing::AssertionFailure()
             << "result " << k << ", element " << i << ": " << got << " is not " << want;
    }
  }
  return testing::AssertionSuccess();
}

std::vector<Array> run_compiled(ir::Function function, TargetChoices choices,
                                const std::vector<Array>& arguments) {
  if (is_testing_gpu()) choices = {.kind = TargetKind::kCuda};
  return driver::Executable::load(function, TargetInfo::of(choices).value())
      .value()
      .run(arguments)
      .value();
}

Array stacked(const Array& first, const Array& second) {
  Array both = Array::uninitialized(first.dtype(), ir::concat(Ints{2}, first.shape()));
  std::copy_n(second.data(), second.byte_size(),
              std::copy_n(first.data(), first.byte_size(), both.data()));
  return both;
}

int program_count(int usual) {
  const char* text = std::getenv("TANGRAM_RANDOM_PROGRAMS");
  int count = 0;
  return text && absl::SimpleAtoi(text, &count) ? count : usual;
}

}  // namespace tangram
