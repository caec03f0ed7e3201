#include "compiler/codegen/cuda/executable.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "compiler/support/status.h"

namespace tangram::cuda {
namespace {

using runtime::cuda::Outcome;

absl::Status status_of(Outcome outcome) {
  if (outcome == Outcome::kOk) return absl::OkStatus();
  return error(outcome == Outcome::kNoMemory ? ErrorKind::out_of_memory : ErrorKind::device, "{}",
               runtime::cuda::last_error());
}

// Keeps the memory of arrays that have died. The driver is slow to give more, and a call whose
// results land where they did before can replay its CUDA graph.
class ArrayPool {
 public:
  static ArrayPool& instance() {
    static auto* const pool = new ArrayPool;  // Arrays may outlive main.
    return *pool;
  }

  absl::StatusOr<Array> take(const ir::Type& type) {
    Block block{type.byte_size(), nullptr};
    if (block.bytes == 0) return Array::uninitialized(type.dtype, type.sizes());
    const auto allocate = [&] {
      return runtime::cuda::allocate_managed(block.bytes, &block.memory);
    };
    if (!reuse(block)) {
      TG_RETURN_IF_ERROR(with_room(allocate));
      const std::scoped_lock lock(mutex_);
      all_[static_cast<std::byte*>(block.memory) + block.bytes] = block.memory;
    }
    return Array(
        type.dtype, type.sizes(),
        {static_cast<std::byte*>(block.memory), [this, block](std::byte*) { keep(block); }});
  }

  // Tries `action` again if it lacks memory, of which some is idle here.
  absl::Status with_room(absl::FunctionRef<Outcome()> action) {
    const Outcome outcome = action();
    return status_of(outcome == Outcome::kNoMemory && shrink_to(0) ? action() : outcome);
  }

  bool has(const void* memory) {
    const std::scoped_lock lock(mutex_);
    return block_around(memory) != nullptr;
  }

  bool lend(const void* memory) {
    const std::scoped_lock lock(mutex_);
    const void* const block = block_around(memory);
    if (block) lent_.insert(block);
    return block != nullptr;
  }

  // Returns whether it has freed any.
  bool shrink_to(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const int64_t before = bytes_;
    for (; bytes_ > bytes || idle_.size() > kMostBlocks; idle_.pop_front()) {
      bytes_ -= idle_.front().bytes;
      release(idle_.front());
    }
    return bytes_ < before;
  }

 private:
  static constexpr size_t kMostBlocks = 1024;

  struct Block {
    int64_t bytes;
    void* memory;
  };

  const void* block_around(const void* memory) const {
    const auto found = all_.upper_bound(memory);
    return found == all_.end() || std::less<>()(memory, found->second) ? nullptr : found->second;
  }

  // The lowest of that size, so that the choice does not depend on the order of deaths.
  bool reuse(Block& wanted) {
    const std::scoped_lock lock(mutex_);
    const auto best = std::ranges::min_element(idle_, {}, [&](const Block& block) {
      return std::pair(block.bytes != wanted.bytes, reinterpret_cast<uintptr_t>(block.memory));
    });
    if (best == idle_.end() || best->bytes != wanted.bytes) return false;
    wanted = *best;
    bytes_ -= wanted.bytes;
    idle_.erase(best);
    return true;
  }

  void release(const Block& block) {
    all_.erase(all_.upper_bound(block.memory));
    runtime::cuda::release_managed(block.memory);
  }

  void keep(const Block& block) {
    {
      const std::scoped_lock lock(mutex_);
      // Another library's stream may still be reading it. Freeing waits for that; reuse would not.
      if (lent_.erase(block.memory) > 0) return release(block);
      idle_.push_back(block);
      bytes_ += block.bytes;
    }
    static const int64_t most_bytes = runtime::cuda::device_bytes() / 4;
    shrink_to(most_bytes);
  }

  std::mutex mutex_;
  std::map<const void*, const void*> all_;  // The end of each block, and its start.
  std::list<Block> idle_;                   // The oldest first.
  std::set<const void*> lent_;
  int64_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::load(Program program, ir::Types results) {
  std::unique_ptr<Executable> executable(new Executable(std::move(program), std::move(results)));
  TG_RETURN_IF_ERROR(ArrayPool::instance().with_room(
      [&] { return runtime::cuda::load(executable->program_.header(), &executable->session_); }));
  return executable;
}

Executable::~Executable() { unload(&session_); }

absl::Status Executable::run(const void* const* arguments, void* const* results) const {
  std::array<int64_t, 2> check = {};
  const auto call = [&] {
    return runtime::cuda::run(program_.header(), &session_, arguments, results, check.data());
  };
  // A second try would repeat collectives on this rank alone.
  TG_RETURN_IF_ERROR(program_.libraries.contains("NCCL") ? status_of(call())
                                                         : ArrayPool::instance().with_room(call));
  return check[0] == 0 ? absl::OkStatus() : describe_failure(check[0], check[1]);
}

absl::StatusOr<Array> Executable::allocate(const ir::Type& type) const {
  return ArrayPool::instance().take(type);
}

absl::StatusOr<Array> copy_to_device(const Array& array) {
  TG_ASSIGN_OR_RETURN(Array copy, ArrayPool::instance().take(ir::type_of(array)));
  if (array.byte_size() == 0) return copy;
  TG_RETURN_IF_ERROR(
      status_of(runtime::cuda::copy_to_managed(copy.data(), array.data(), array.byte_size())));
  return copy;
}

bool is_on_device(const void* memory) { return ArrayPool::instance().has(memory); }
bool lend_from_device(const void* memory) { return ArrayPool::instance().lend(memory); }

void release_unused_memory() {
  ArrayPool::instance().shrink_to(0);
  runtime::cuda::unload_all();
}

}  // namespace tangram::cuda
