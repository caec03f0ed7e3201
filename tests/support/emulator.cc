#include "tests/support/emulator.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

std::string emulated_library() { return testing::TempDir() + "/libtested.so"; }

void call_emulated(std::string_view cpu, const std::vector<std::span<const std::byte>>& inputs,
                   const std::vector<std::span<std::byte>>& outputs) {
  const auto file = [](size_t i) { return fmt::format("{}/array{}", testing::TempDir(), i); };
  const std::string log = testing::TempDir() + "/emulator.log";
  // Any AArch64 processor has what the oldest has.
  std::string command = fmt::format("exec >'{}' 2>&1 tests/arm/qemu -cpu {} tests/arm/call '{}'",
                                    log, cpu == "aarch64" ? "cortex-a53" : cpu, emulated_library());
  size_t count = 0;
  const auto pass = [&](std::string_view contents) {
    std::ofstream(file(count), std::ios::binary) << contents;
    command += fmt::format(" '{}'", file(count++));
  };
  for (const auto input : inputs) pass({reinterpret_cast<const char*>(input.data()), input.size()});
  // An element that is never written is a NaN.
  for (const auto output : outputs) pass(std::string(output.size(), '\xff'));

  // NOLINTNEXTLINE(bugprone-command-processor)
  if (const int status = std::system(command.c_str()); status != 0) {
    throw std::runtime_error(fmt::format(
        "status {}: {}", status, (std::ostringstream() << std::ifstream(log).rdbuf()).str()));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::ifstream(file(inputs.size() + i), std::ios::binary)
        .read(reinterpret_cast<char*>(outputs[i].data()), std::ssize(outputs[i]));
  }
}
