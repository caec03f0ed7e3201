#ifndef COMPILER_TARGET_PROCESSOR_H_
#define COMPILER_TARGET_PROCESSOR_H_

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "runtime/cpu/processor.h"

namespace tangram {

// An x86-64 or AArch64 processor. A library's code is tuned for the named model, but uses only
// those of the model's instructions that it can check for at run time.
struct Processor {
  // "native" is this machine's.
  static absl::StatusOr<Processor> named(std::string_view name);

  // Beyond those of every processor of its architecture.
  std::vector<std::string_view> instructions() const;
  bool has(std::string_view instruction_set) const;

  std::string model;
  runtime::FeatureSet features = 0;
};

}  // namespace tangram

#endif  // COMPILER_TARGET_PROCESSOR_H_
