#include "tests/support/random_support.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "compiler/driver/library.h"
#include "compiler/ir/type.h"
#include "tests/support/emulator.h"
#include "tests/support/target.h"

namespace tangram {
namespace {

// Whether programs are compiled into libraries for AArch64, and run under qemu.
bool is_testing_arm() { return std::getenv("TANGRAM_TEST_ARM") != nullptr; }

std::vector<Array> run_on_arm(ir::Function function, int threads,
                              const std::vector<Array>& arguments) {
  constexpr std::array kProcessors = {"neoverse-n1", "cortex-a72", "aarch64"};
  const char* const cpu = kProcessors[threads % kProcessors.size()];
  const aot::Export only = {"run", function};
  std::ofstream(emulated_library(), std::ios::binary)
      << driver::compile_library({&only, 1}, {"tested", "libtested.so", aot::Form::kShared},
                                 TargetInfo::of({.threads = threads, .processor = cpu}).value(), {})
             .value()
             .binary;
  std::vector<Array> results = ir::map(function.results(), [](const ir::Parameter& result) {
    return Array::uninitialized(result.value.type().dtype, result.value.type().sizes());
  });
  std::vector<std::span<const std::byte>> inputs;
  std::vector<std::span<std::byte>> outputs;
  inputs.reserve(arguments.size());
  outputs.reserve(results.size());
  for (const Array& argument : arguments)
    inputs.emplace_back(argument.data(), argument.byte_size());
  for (Array& result : results) outputs.emplace_back(result.data(), result.byte_size());
  call_emulated(cpu, inputs, outputs);
  return results;
}

}  // namespace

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
  if (is_testing_arm()) return run_on_arm(function, choices.threads, arguments);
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
  if (text && absl::SimpleAtoi(text, &count)) return count;
  return is_testing_arm() ? usual / 10 : usual;
}

}  // namespace tangram
