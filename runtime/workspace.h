#ifndef RUNTIME_WORKSPACE_H_
#define RUNTIME_WORKSPACE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/array.h"

namespace tangram::runtime {

// Lends each concurrent call of one program its own workspace, and keeps them for later calls.
class Workspaces {
 public:
  explicit Workspaces(int64_t bytes) : bytes_(bytes) {}

  int64_t bytes() const { return bytes_; }

  // Calls `use` with a workspace. Throws std::bad_alloc.
  template <typename Use>
  void lend(Use use) {
    if (bytes_ <= kOnStack) {
      alignas(kAlignment) std::byte workspace[kOnStack];  // NOLINT(modernize-avoid-c-arrays)
      use(workspace);
      return;
    }
    std::shared_ptr<std::byte> workspace = take();
    use(workspace.get());
    give_back(std::move(workspace));
  }

 private:
  static constexpr int64_t kOnStack = 8192;

  std::shared_ptr<std::byte> take();
  void give_back(std::shared_ptr<std::byte> workspace);

  int64_t bytes_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<std::byte>> idle_;
};

}  // namespace tangram::runtime

#endif  // RUNTIME_WORKSPACE_H_
