#ifndef COMPILER_DRIVER_DUMP_H_
#define COMPILER_DRIVER_DUMP_H_

#include <string>

#include "compiler/driver/options.h"
#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram::driver {

// The last two are the GPU's, and the two before them the CPU's.
enum class Stage : uint8_t { kFused, kKernels, kLlvm, kAssembly, kNvvm, kPtx };

absl::StatusOr<std::string> dump(ir::Function function, Stage stage, const TargetInfo& target,
                                 const Options& options = {});

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_DUMP_H_
