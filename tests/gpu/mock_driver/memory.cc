#include "tests/gpu/mock_driver/memory.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>

namespace mock_driver {
namespace {

constexpr uint64_t kOnDevice = uint64_t{1} << 60;
constexpr int64_t kAlignment = 256;

// The end of each allocation, and its start.
std::map<uint64_t, uint64_t> allocations;

std::byte* on_host(uint64_t address) { return std::bit_cast<std::byte*>(address & ~kOnDevice); }

}  // namespace

uint64_t allocate(int64_t bytes, bool is_managed) {
  void* const memory = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
  std::memset(memory, 0xff, bytes);
  const uint64_t address = reinterpret_cast<uint64_t>(memory) | (is_managed ? 0 : kOnDevice);
  return allocations[address + bytes] = address;
}

bool release(uint64_t address) {
  const auto found = allocations.upper_bound(address);
  if (found == allocations.end() || found->second != address) return false;
  allocations.erase(found);
  std::free(on_host(address));
  return true;
}

Place place_of(uint64_t address) {
  const auto found = allocations.upper_bound(address);
  if (found == allocations.end() || address < found->second) return Place::kHost;
  return (address & kOnDevice) != 0 ? Place::kDevice : Place::kManaged;
}

std::byte* view(uint64_t address, int64_t bytes) {
  const auto found = allocations.upper_bound(address);
  if (found == allocations.end() || address < found->second || address + bytes > found->first)
    throw std::runtime_error(std::to_string(bytes) + " bytes are accessed out of bounds");
  return on_host(address);
}

}  // namespace mock_driver
