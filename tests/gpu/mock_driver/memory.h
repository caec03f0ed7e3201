// The device's memory. It starts as NaN, and unless it is managed, the host crashes on touching it.

#ifndef TESTS_GPU_MOCK_DRIVER_MEMORY_H_
#define TESTS_GPU_MOCK_DRIVER_MEMORY_H_

#include <cstddef>
#include <cstdint>

namespace mock_driver {

uint64_t allocate(int64_t bytes, bool is_managed);
// Returns whether there was such an allocation.
bool release(uint64_t address);

enum class Place : uint8_t { kHost, kDevice, kManaged };
Place place_of(uint64_t address);

// Throws unless the bytes lie within one allocation.
std::byte* view(uint64_t address, int64_t bytes);

template <typename T>
T* elements(const T* address, int64_t count) {
  return reinterpret_cast<T*>(view(reinterpret_cast<uint64_t>(address), count * sizeof(T)));
}

}  // namespace mock_driver

#endif  // TESTS_GPU_MOCK_DRIVER_MEMORY_H_
