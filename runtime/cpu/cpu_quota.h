#ifndef RUNTIME_CPU_CPU_QUOTA_H_
#define RUNTIME_CPU_CPU_QUOTA_H_

#include <cstdint>

namespace tangram::runtime {

// The processors' worth of time, rounded up, that the process's control group and those above it
// allow, in either version of cgroups; INT64_MAX if none has a quota. The two files have the forms
// of their defaults.
int64_t cpu_quota(const char* groups = "/proc/self/cgroup",
                  const char* mounts = "/proc/self/mountinfo");

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_CPU_QUOTA_H_
