#ifndef RUNTIME_CPU_THREAD_POOL_H_
#define RUNTIME_CPU_THREAD_POOL_H_

#include <csignal>
#include <cstdint>

namespace tangram::runtime {

inline constexpr int kMaxThreads = 1024;

// The processors that this thread may run on, or fewer if the process's cgroup has a quota.
int available_threads();

// From now on no call uses more threads, whatever it asks for.
void limit_threads(int64_t threads);
int64_t thread_limit();

// A thread that is started while one of these lives takes no signal but for its own faults.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_;
};

using Task = void (*)(void* context, int64_t block, int64_t worker);

// Calls `task` once for each block, on at most `threads` threads of the process's one pool, the
// caller's among them. No two tasks of a call run at once with the same `worker`, which is below
// `threads`. While the pool serves another caller, this one runs its blocks alone. Tasks have
// the caller's floating-point mode.
void parallel_for(Task task, void* context, int64_t blocks, int64_t threads);

// The same, for `task(block, worker)`.
template <typename F>
void for_each_block_by_worker(int64_t blocks, int64_t threads, F task) {
  parallel_for([](void* context, int64_t block,
                  int64_t worker) { (*static_cast<F*>(context))(block, worker); },
               &task, blocks, blocks > 1 ? threads : 1);
}

// The same, for `task(block)`.
template <typename F>
void for_each_block(int64_t blocks, int64_t threads, F task) {
  for_each_block_by_worker(blocks, threads, [&](int64_t block, int64_t) { task(block); });
}

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_THREAD_POOL_H_
