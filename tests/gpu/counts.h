// What the host asks of the driver, as the mock driver counts it.

#ifndef TESTS_GPU_COUNTS_H_
#define TESTS_GPU_COUNTS_H_

#include <dlfcn.h>

#include "tests/support/support.h"

inline constexpr tg::JitOptions kOnGpu{.target = tg::Target::cuda};

template <typename Signature>
Signature* in_driver(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

inline int64_t count_of(const char* event) {
  return in_driver<int64_t(const char*)>("mock_driver_count")(event);
}

// How often `event` happens during `action`.
template <typename Action>
int64_t count_of(const char* event, Action action) {
  const int64_t before = count_of(event);
  action();
  return count_of(event) - before;
}

#endif  // TESTS_GPU_COUNTS_H_
