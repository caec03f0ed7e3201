#ifndef FRONTENDS_PYTHON_NATIVE_EXECUTABLES_H_
#define FRONTENDS_PYTHON_NATIVE_EXECUTABLES_H_

#include <memory>

#include "compiler/driver/executable.h"

namespace tangram::python {

// Python's handle on compiled code, which XLA's threads may share.
struct Executable {
  std::shared_ptr<const driver::Executable> code;
};

}  // namespace tangram::python

#endif  // FRONTENDS_PYTHON_NATIVE_EXECUTABLES_H_
