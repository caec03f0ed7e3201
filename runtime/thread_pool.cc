#include "runtime/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <ctime>

// Compiled libraries carry this file, so it calls the C library where C++'s would be shorter.
namespace tangram::runtime {
namespace {

// Waking a sleeping thread costs more than most kernels, so a worker outwaits short serial work.
constexpr int64_t kSpinNanoseconds = 500'000;

int64_t nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Spins until `done()`, or returns false after kSpinNanoseconds.
template <typename Condition>
bool spin_until(Condition done) {
  const int64_t deadline = nanoseconds() + kSpinNanoseconds;
  while (nanoseconds() < deadline) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    sched_yield();  // The thread that we wait for may need this processor.
  }
  return false;
}

class Pool {
 public:
  bool try_run(Task task, void* context, int64_t blocks, int64_t threads) {
    if (in_use_.exchange(true)) return false;
    grow_to(threads);
    task_ = task;
    context_ = context;
    blocks_ = blocks;
    threads_ = threads;
    for (int64_t i = 0; i < threads; ++i) shares_[i].next = blocks * i / threads;
    open_ = true;
    ++generation_;
    if (sleepers_ > 0) futex(FUTEX_WAKE_PRIVATE, INT_MAX);

    take_blocks(0);
    // Only workers that have joined are waited for: a sleeping one never delays the caller.
    open_ = false;
    while (!spin_until([&] { return joined_ == 0; })) {
    }
    in_use_ = false;
    return true;
  }

 private:
  void futex(int operation, uint32_t value) {
    syscall(SYS_futex, &generation_, operation, value, nullptr, nullptr, 0);
  }

  // If it cannot, the threads that exist take every block.
  void grow_to(int64_t threads) {
    const auto start = [](void* pool) -> void* { static_cast<Pool*>(pool)->serve(); };
    for (pthread_t thread; helpers_ + 1 < threads; ++helpers_) {
      if (pthread_create(&thread, nullptr, start, this) != 0) return;
      pthread_detach(thread);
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

  [[noreturn]] void serve() {
    const int64_t worker = ++started_;
    for (uint32_t seen = 0;;) {
      if (!spin_until([&] { return generation_ != seen; })) {
        ++sleepers_;
        futex(FUTEX_WAIT_PRIVATE, seen);
        --sleepers_;
      }
      seen = generation_;
      ++joined_;
      if (open_ && worker < threads_) take_blocks(worker);
      --joined_;
    }
  }

  std::atomic<bool> in_use_ = false;
  int64_t helpers_ = 0;
  std::atomic<int64_t> started_ = 0;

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
  std::atomic<int> sleepers_ = 0;
};

constinit Pool pool;  // It has no destructor, for its threads outlive main.

}  // namespace

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::clamp(CPU_COUNT(&allowed), 1, kMaxThreads);
}

void parallel_for(Task task, void* context, int64_t blocks, int64_t threads) {
  if (threads > 1 && pool.try_run(task, context, blocks, threads)) return;
  for (int64_t block = 0; block < blocks; ++block) task(context, block, 0);
}

}  // namespace tangram::runtime
