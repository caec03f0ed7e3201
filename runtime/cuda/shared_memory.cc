#include "runtime/cuda/shared_memory.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "runtime/cuda/device.h"

namespace tangram::runtime::cuda {
namespace {

struct Block {
  Pointer memory = 0;
  int64_t bytes = 0;
};

Block of_libraries;
Block* of_calls = nullptr;
int64_t call_blocks = 0;
int64_t allocation_count = 0;
int64_t release_count = 0;

void empty(Block& block) {
  if (block.bytes == 0) return;
  api::synchronize.clean_up(Device::stream());
  api::release.clean_up(std::exchange(block, {}).memory);
  ++release_count;
}

Pointer with_room(Block& block, int64_t bytes) {
  if (bytes <= block.bytes || !is_well()) return block.memory;
  empty(block);
  block.memory = Device::allocate(bytes);
  block.bytes = is_well() ? bytes : 0;
  ++allocation_count;
  return block.memory;
}

}  // namespace

Pointer SharedMemory::for_call(int64_t memory, int64_t bytes) {
  if (memory >= call_blocks) {
    const int64_t count = 2 * memory;
    auto* const more = static_cast<Block*>(std::realloc(of_calls, count * sizeof(Block)));
    if (!has_host_memory(more)) return 0;
    std::fill(more + call_blocks, more + count, Block());
    of_calls = more;
    call_blocks = count;
  }
  return with_room(of_calls[memory], bytes);
}

Pointer SharedMemory::for_libraries(int64_t bytes) { return with_room(of_libraries, bytes); }

void SharedMemory::release() {
  empty(of_libraries);
  std::for_each_n(of_calls, std::exchange(call_blocks, 0), empty);
  std::free(std::exchange(of_calls, nullptr));
}

int64_t SharedMemory::allocations() { return allocation_count; }
int64_t SharedMemory::releases() { return release_count; }

}  // namespace tangram::runtime::cuda
