#ifndef COMPILER_SUPPORT_INTEGERS_H_
#define COMPILER_SUPPORT_INTEGERS_H_

#include <cstdint>

namespace tangram {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace tangram

#endif  // COMPILER_SUPPORT_INTEGERS_H_
