#include "frontends/cpp/training/spare_memory.h"

#include <utility>

#include "runtime/array.h"

namespace tangram::detail {

std::shared_ptr<std::byte> SpareMemory::take(size_t result, int64_t bytes) {
  std::shared_ptr<std::byte> block = exchange(result, nullptr);
  if (!block) block = allocate_bytes(bytes);
  std::byte* const data = block.get();
  return {data, [home = weak_from_this(), result, block = std::move(block)](std::byte*) mutable {
            if (const auto spare = home.lock()) spare->exchange(result, std::move(block));
          }};
}

std::shared_ptr<std::byte> SpareMemory::exchange(size_t result, std::shared_ptr<std::byte> block) {
  const std::scoped_lock lock(mutex_);
  blocks_.resize(results_);
  return std::exchange(blocks_[result], std::move(block));
}

}  // namespace tangram::detail
