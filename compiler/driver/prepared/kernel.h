#ifndef COMPILER_DRIVER_PREPARED_KERNEL_H_
#define COMPILER_DRIVER_PREPARED_KERNEL_H_

#include <cstddef>
#include <functional>

namespace tangram::driver {

// An op for operands of known types, on their elements in row-major order. The result overlaps
// none of them, and neither it nor any of them is empty.
using Kernel = std::function<void(const std::byte* const* operands, std::byte* result)>;

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_PREPARED_KERNEL_H_
