#ifndef FRONTENDS_CPP_TRAINING_SPARE_MEMORY_H_
#define FRONTENDS_CPP_TRAINING_SPARE_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace tangram::detail {

// For each result of a compiled function, at most one block that an earlier call filled. A block
// comes here only when the last reference to it has gone, so nobody sees it being written again.
class SpareMemory : public std::enable_shared_from_this<SpareMemory> {
 public:
  explicit SpareMemory(size_t results) : results_(results) {}

  // The spare block, or else a new one. `bytes` is always the same for a result.
  std::shared_ptr<std::byte> take(size_t result, int64_t bytes);

 private:
  // Leaves `block` as the spare one, and returns what was there.
  std::shared_ptr<std::byte> exchange(size_t result, std::shared_ptr<std::byte> block);

  size_t results_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<std::byte>> blocks_;  // Empty until the first is taken.
};

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_TRAINING_SPARE_MEMORY_H_
