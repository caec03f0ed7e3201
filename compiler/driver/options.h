#ifndef COMPILER_DRIVER_OPTIONS_H_
#define COMPILER_DRIVER_OPTIONS_H_

#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

namespace tangram::driver {

struct Options {
  // These two write to standard error, and bypass the code cache.
  std::vector<std::string> print_after = {};  // Names of passes, or "all".
  bool time_passes = false;

  bool may_use_cache = true;  // See code_cache.h.
  bool debugs_nans = false;   // A NaN in a result is an error, which names the op that made it.
  bool verifies_loops = std::getenv("TANGRAM_VERIFY") != nullptr;  // After each pass.

  // Another thread sets it, to end the compilation after its current pass.
  const std::atomic<bool>* is_cancelled = nullptr;
};

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_OPTIONS_H_
