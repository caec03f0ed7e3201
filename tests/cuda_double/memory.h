// The card's memory. It starts as NaN, and unless it is managed, the host crashes on touching it.

#ifndef TESTS_CUDA_DOUBLE_MEMORY_H_
#define TESTS_CUDA_DOUBLE_MEMORY_H_

#include <cstddef>
#include <cstdint>

namespace cuda_double {

uint64_t allocate(int64_t bytes, bool is_managed);
// Returns whether there was such an allocation.
bool release(uint64_t address);

enum class Place : uint8_t { kHost, kCard, kManaged };
Place place_of(uint64_t address);

// Throws unless the bytes lie within one allocation.
std::byte* view(uint64_t address, int64_t bytes);

template <typename T>
T* elements(const T* address, int64_t count) {
  return reinterpret_cast<T*>(view(reinterpret_cast<uint64_t>(address), count * sizeof(T)));
}

}  // namespace cuda_double

#endif  // TESTS_CUDA_DOUBLE_MEMORY_H_
