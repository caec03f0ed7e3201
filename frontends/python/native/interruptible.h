#ifndef FRONTENDS_PYTHON_NATIVE_INTERRUPTIBLE_H_
#define FRONTENDS_PYTHON_NATIVE_INTERRUPTIBLE_H_

#include <functional>
#include <memory>
#include <optional>

#include "frontends/python/native/bindings.h"

namespace tangram::python {

void run_interruptibly(std::function<void(const driver::Options&)> work);

// The result of `work`, which runs on a thread of its own, without the GIL. If a signal's handler
// raises, this does at once, and the options tell the work to stop after its current pass. So it
// has to own all that it uses.
template <typename Work>
auto interruptibly(Work work) {
  const auto result = std::make_shared<std::optional<decltype(work(driver::Options()))>>();
  run_interruptibly([result, work = std::move(work)](const driver::Options& options) {
    result->emplace(work(options));
  });
  return std::move(*result).value();
}

}  // namespace tangram::python

#endif  // FRONTENDS_PYTHON_NATIVE_INTERRUPTIBLE_H_
