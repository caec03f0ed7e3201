#include "compiler/support/host.h"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "compiler/support/status.h"

namespace tangram {
namespace {

rlim_t limit_on(int resource) {
  rlimit limit = {};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

std::string in_gibibytes(double bytes) { return fmt::format("{:.3g} GiB", bytes / (1 << 30)); }

}  // namespace

void warn(std::string_view place, std::string_view text) {
  std::fputs(fmt::format("{}: warning: {}\n", place, text).c_str(), stderr);
}

bool is_within_file_limit(size_t bytes) {
  if (bytes <= limit_on(RLIMIT_FSIZE)) return true;
  errno = EFBIG;
  return false;
}

std::string cause_of(int number) {
  std::string cause = std::generic_category().message(number);
  if (const rlim_t limit = limit_on(RLIMIT_FSIZE); number == EFBIG && limit != RLIM_INFINITY)
    cause += fmt::format("; the limit on a file's size (ulimit -f) is {} bytes", limit);
  return cause;
}

absl::Status no_memory_for(std::string_view what, int64_t bytes) {
  const rlim_t limit = std::min(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA));
  return error(ErrorKind::out_of_memory, "there is not enough memory for {}, which takes {}{}",
               what, in_gibibytes(bytes),
               limit == RLIM_INFINITY
                   ? ""
                   : fmt::format("; the limit on the process's memory (ulimit -{}) is {}",
                                 limit == limit_on(RLIMIT_AS) ? 'v' : 'd', in_gibibytes(limit)));
}

}  // namespace tangram
