#include "runtime/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <system_error>
#include <thread>

namespace tangram::runtime {
namespace {

// Waking a sleeping thread costs more than most kernels, so a worker outwaits short serial work.
constexpr std::chrono::microseconds kSpinTime{500};

// Spins until `done()`, or returns false after kSpinTime.
template <typename Condition>
bool spin_until(Condition done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    std::this_thread::yield();  // The thread that we wait for may need this processor.
  }
  return false;
}

class Pool {
 public:
  bool try_run(Task task, void* context, int64_t blocks, int64_t threads) {
    const std::unique_lock lock(in_use_, std::try_to_lock);
    if (!lock) return false;
    grow_to(threads);
    task_ = task;
    context_ = context;
    blocks_ = blocks;
    threads_ = threads;
    for (int64_t i = 0; i < threads; ++i) shares_[i].next = blocks * i / threads;
    open_ = true;
    ++generation_;
    generation_.notify_all();

    take_blocks(0);
    // Only workers that have joined are waited for: a sleeping one never delays the caller.
    open_ = false;
    while (!spin_until([&] { return joined_ == 0; })) {
    }
    return true;
  }

 private:
  void grow_to(int64_t threads) {
    try {
      for (; size_ < threads; ++size_) std::thread(&Pool::serve, this, size_).detach();
    } catch (const std::system_error&) {
      return;  // The threads that exist take every block.
    }
  }

  // A worker starts on its own share, whose memory it is likely to have touched in the last kernel,
  // and then helps with the others'.
  void take_blocks(int64_t worker) {
    for (int64_t i = 0; i < threads_; ++i) {
      const int64_t owner = (worker + i) % threads_;
      const int64_t end = blocks_ * (owner + 1) / threads_;
      std::atomic<int64_t>& next = shares_[owner].next;
      for (int64_t block = next++; block < end; block = next++) task_(context_, block, worker);
    }
  }

  void serve(int64_t worker) {
    for (uint32_t seen = 0;;) {
      if (!spin_until([&] { return generation_ != seen; })) generation_.wait(seen);
      seen = generation_;
      ++joined_;
      if (open_ && worker < threads_) take_blocks(worker);
      --joined_;
    }
  }

  std::mutex in_use_;
  int64_t size_ = 1;  // Counts the caller.

  // The job: written while `open_` is false, and read by workers that have joined while it is true.
  Task task_ = nullptr;
  void* context_ = nullptr;
  int64_t blocks_ = 0;
  int64_t threads_ = 0;

  struct alignas(64) Share {
    std::atomic<int64_t> next;
  };
  std::array<Share, kMaxThreads> shares_;
  std::atomic<int> joined_ = 0;
  std::atomic<bool> open_ = false;
  alignas(64) std::atomic<uint32_t> generation_ = 0;
};

}  // namespace

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::clamp(CPU_COUNT(&allowed), 1, kMaxThreads);
}

void parallel_for(Task task, void* context, int64_t blocks, int64_t threads) {
  static Pool* const pool = new Pool;  // Never destroyed: its threads outlive main.
  if (threads > 1 && pool->try_run(task, context, blocks, threads)) return;
  for (int64_t block = 0; block < blocks; ++block) task(context, block, 0);
}

}  // namespace tangram::runtime
