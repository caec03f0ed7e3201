// What --print-after and --time-passes do.

#ifndef COMPILER_DRIVER_INSTRUMENTS_H_
#define COMPILER_DRIVER_INSTRUMENTS_H_

#include <absl/functional/function_ref.h>

#include <chrono>
#include <string_view>

#include "compiler/driver/options.h"
#include "compiler/support/status.h"

namespace tangram::driver {

// The step after the passes, which schedules the loops for the target.
inline constexpr std::string_view kPlanning = "plan";

// These are timed too.
inline constexpr std::string_view kCodeGeneration = "codegen";
inline constexpr std::string_view kLinking = "link";

// In order, each once.
std::vector<std::string_view> pass_names();
absl::Status check_pass_names(const Options& options);

void print_after(std::string_view pass, const Options& options,
                 absl::FunctionRef<std::string()> listing);

// Reports the time from its start to its end.
class PassTimer {
 public:
  PassTimer(std::string_view pass, const Options& options)
      : pass_(pass), is_on_(options.time_passes) {}
  ~PassTimer();
  PassTimer(const PassTimer&) = delete;
  PassTimer& operator=(const PassTimer&) = delete;

 private:
  std::string_view pass_;
  bool is_on_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

template <typename Work>
auto timed(std::string_view pass, const Options& options, Work work) {
  const PassTimer timer(pass, options);
  return work();
}

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_INSTRUMENTS_H_
