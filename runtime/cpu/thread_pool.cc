#include "runtime/cpu/thread_pool.h"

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
#include <memory>

#include "runtime/cpu/cpu_quota.h"
#include "runtime/cpu/instructions.h"
#include "runtime/mpi/launcher.h"
#include "runtime/stack.h"

// pthread_atfork() is a wrapper of this in glibc's static part, which a compiled library lacks.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* owner);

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
      pause_briefly();
    }
    sched_yield();  // The thread that we wait for may need this processor.
  }
  return false;
}

// All its atomics are sequentially consistent. Acquire and release would not do, least of all on
// Arm: a caller writes `open_` and then reads `joined_`, while a worker does the opposite, and one
// of them has to see the other. `generation_` and `sleepers_` are such a pair too.
class Pool {
 public:
  bool try_run(Task task, void* context, int64_t blocks, int64_t threads) {
    if (in_use_.exchange(true)) return false;
    grow_to(threads);
    task_ = task;
    context_ = context;
    blocks_ = blocks;
    threads_ = threads;
    mode_ = FloatMode::current();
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
    if (helpers_ + 1 >= threads) return;
    const auto start = [](void* pool) -> void* { static_cast<Pool*>(pool)->serve(); };
    const SignalsBlocked blocked;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    size_t usual = 0;
    pthread_attr_getstacksize(&attributes, &usual);
    pthread_attr_setstacksize(&attributes, std::max<size_t>(usual, 2 * kStackToRun));
    pthread_t thread;
    while (helpers_ + 1 < threads && pthread_create(&thread, &attributes, start, this) == 0)
      ++helpers_;
    pthread_attr_destroy(&attributes);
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
      if (open_ && worker < threads_) {
        mode_.adopt();
        take_blocks(worker);
      }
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
  FloatMode mode_;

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
constinit std::atomic<int64_t> most_threads = kMaxThreads;

// The child of a fork has none of the threads, whatever they were doing, so it starts afresh.
Pool& pool_of_process() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    __register_atfork(nullptr, nullptr, [] { std::construct_at(&pool); }, nullptr);
  });
  return pool;
}

}  // namespace

int available_threads() {
  std::array<cpu_set_t, 8> allowed;  // Linux has at most 8,192 processors.
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return 1;
  const int64_t processors = CPU_COUNT_S(sizeof allowed, allowed.data());
  // A launcher that does not bind its ranks leaves them all the processors.
  const int64_t share = std::min<int64_t>(sysconf(_SC_NPROCESSORS_ONLN), cpu_quota()) /
                        std::max(mpi::ranks_on_this_machine(), 1);
  return static_cast<int>(std::clamp<int64_t>(std::min(processors, share), 1, kMaxThreads));
}

void limit_threads(int64_t threads) { most_threads = threads; }

int64_t thread_limit() { return most_threads; }

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  // Blocked, these would end the process without the host's handlers.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void parallel_for(Task task, void* context, int64_t blocks, int64_t threads) {
  threads = std::min(threads, thread_limit());
  if (threads > 1 && pool_of_process().try_run(task, context, blocks, threads)) return;
  for (int64_t block = 0; block < blocks; ++block) task(context, block, 0);
}

}  // namespace tangram::runtime
