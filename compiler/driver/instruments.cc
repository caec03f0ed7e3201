#include "compiler/driver/instruments.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

#include "compiler/loop_ir/pipeline.h"
#include "compiler/passes/pipeline.h"

namespace tangram::driver {
namespace {

constexpr std::string_view kAll = "all";

}  // namespace

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  for (const passes::Pass& pass : passes::pipeline()) {
    if (std::ranges::count(names, pass.name) == 0) names.push_back(pass.name);
  }
  names.push_back(loop_ir::kLowering);
  for (const loop_ir::Pass& pass : loop_ir::pipeline()) names.push_back(pass.name);
  names.push_back(kPlanning);
  return names;
}

absl::Status check_pass_names(const Options& options) {
  for (const std::string& name : options.print_after) {
    if (name == kAll || std::ranges::count(pass_names(), name) > 0) continue;
    return error("no pass is called `{}`\nhelp: give {}, or one of {}", name, kAll,
                 fmt::join(pass_names(), ", "));
  }
  return absl::OkStatus();
}

void print_after(std::string_view pass, const Options& options,
                 absl::FunctionRef<std::string()> listing) {
  if (std::ranges::none_of(options.print_after,
                           [&](const std::string& name) { return name == pass || name == kAll; }))
    return;
  const std::string text = fmt::format("// ---- after {}\n{}", pass, listing());
  std::fwrite(text.data(), 1, text.size(), stderr);
}

PassTimer::~PassTimer() {
  if (!is_on_) return;
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start_;
  std::fprintf(stderr, "%10.3f ms  %.*s\n", elapsed.count(), static_cast<int>(pass_.size()),
               pass_.data());
}

}  // namespace tangram::driver
