#include "runtime/workspace.h"

#include <utility>

namespace tangram::runtime {

std::shared_ptr<std::byte> Workspaces::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return allocate_bytes(bytes_);
  std::shared_ptr<std::byte> workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

void Workspaces::give_back(std::shared_ptr<std::byte> workspace) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace tangram::runtime
