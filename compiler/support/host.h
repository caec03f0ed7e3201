// What Tangram tells of the process that it runs in.

#ifndef COMPILER_SUPPORT_HOST_H_
#define COMPILER_SUPPORT_HOST_H_

#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tangram {

// On standard error, for what is wasteful but gives the right result.
void warn(std::string_view place, std::string_view text);

// Sets errno if not. Writing past the limit would raise SIGXFSZ, which ends most programs.
bool is_within_file_limit(size_t bytes);

// A value of errno in words, with the limit that was met, if any.
std::string cause_of(int number);

// That `bytes` for `what` were refused, with the process's limit if it has one.
absl::Status no_memory_for(std::string_view what, int64_t bytes);

}  // namespace tangram

#endif  // COMPILER_SUPPORT_HOST_H_
