// Runs libraries for AArch64 under qemu. A test that uses it needs //tests/arm:emulator as data.

#ifndef TESTS_SUPPORT_EMULATOR_H_
#define TESTS_SUPPORT_EMULATOR_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Where to save the library. Its one function has to be called `run`.
std::string emulated_library();

// Calls that on the processor that `--cpu` calls `cpu`. Throws what it printed if it fails.
void call_emulated(std::string_view cpu, const std::vector<std::span<const std::byte>>& inputs,
                   const std::vector<std::span<std::byte>>& outputs);

#endif  // TESTS_SUPPORT_EMULATOR_H_
