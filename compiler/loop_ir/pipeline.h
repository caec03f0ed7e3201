// The passes from the loop IR as it is lowered to the form that the targets schedule.

#ifndef COMPILER_LOOP_IR_PIPELINE_H_
#define COMPILER_LOOP_IR_PIPELINE_H_

#include <span>
#include <string_view>

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// The name of lower_to_loops(), which comes ahead of them.
inline constexpr std::string_view kLowering = "lower-to-loops";

struct Pass {
  // On a function's block and all its regions.
  void run(Block& function, const TargetInfo& target) const;

  std::string_view name;
  std::string_view summary;
  void (*on_block)(Block&, const Control* owner, const TargetInfo&);
};

// In order.
std::span<const Pass> pipeline();

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_PIPELINE_H_
