#include "frontends/python/native/interruptible.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "runtime/stack.h"

namespace tangram::python {
namespace {

// Such work has to end before LLVM's static objects do, and exit() destroys the main thread's own
// objects first. An uncaught KeyboardInterrupt ends the process by its signal, and waits for
// nothing.
class Abandoned {
 public:
  ~Abandoned() {
    for (const std::future<void>& left : all_) {
      if (process_ == getpid()) left.wait();  // A fork has none of the threads.
    }
  }

  void add(std::future<void> work) {
    using namespace std::chrono_literals;
    if (std::exchange(process_, getpid()) != getpid()) all_.clear();
    std::erase_if(all_, [](auto& old) { return old.wait_for(0s) == std::future_status::ready; });
    all_.push_back(std::move(work));
  }

 private:
  std::vector<std::future<void>> all_;
  pid_t process_ = 0;
};

}  // namespace

void run_interruptibly(std::function<void(const driver::Options&)> work) {
  using namespace std::chrono_literals;
  const auto is_cancelled = std::make_shared<std::atomic<bool>>();
  std::packaged_task<void()> task([is_cancelled, work = std::move(work)] {
    runtime::with_stack(runtime::kStackToCompile,
                        [&] { work({.is_cancelled = is_cancelled.get()}); });
  });
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  const auto ends_soon = [&] {
    const nb::gil_scoped_release released;
    return done.wait_for(20ms) == std::future_status::ready;
  };
  while (!ends_soon()) {
    if (PyErr_CheckSignals() == 0) continue;
    *is_cancelled = true;
    static thread_local Abandoned abandoned;
    abandoned.add(std::move(done));
    throw nb::python_error();
  }
  done.get();
}

}  // namespace tangram::python
