// A shared library has in it what it calls of OpenBLAS. So it loads anywhere, and has nothing to do
// with an OpenBLAS that its host may use.

#ifndef COMPILER_AOT_PRIVATE_BLAS_H_
#define COMPILER_AOT_PRIVATE_BLAS_H_

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "compiler/target/architecture.h"

namespace tangram::aot {

struct PrivateBlas {
  std::string object;                  // To link beside it.
  std::vector<std::string> arguments;  // For the linker.
};

absl::StatusOr<PrivateBlas> private_blas(Architecture architecture);

}  // namespace tangram::aot

#endif  // COMPILER_AOT_PRIVATE_BLAS_H_
