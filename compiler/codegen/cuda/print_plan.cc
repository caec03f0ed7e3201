#include <fmt/ranges.h>

#include <array>

#include "compiler/codegen/cuda/plan.h"
#include "compiler/loop_ir/printer.h"

namespace tangram::cuda {
namespace {

using loop_ir::indented;

class Printer {
 public:
  explicit Printer(const GpuSchedule& schedule) : schedule_(schedule) {}

  template <typename Part>
  std::string all(const std::vector<Part>& parts) {
    std::string text;
    for (const Part& part : parts) text += std::visit(*this, part);
    return text;
  }

  std::string operator()(const Kernel& kernel) {
    kernel_ = &kernel;
    std::string text =
        fmt::format("kernel{}; blocks: {}, threads: {}", kernels_++, kernel.blocks, kernel.threads);
    if (!kernel.rows.empty()) {
      text += fmt::format("; {} for each of {}, with {} bytes of scratch", kernel.team_threads(),
                          kernel.rows, kernel.scratch_bytes);
    }
    return text + "\n" + indented(all(kernel.tasks));
  }

  std::string operator()(const Phase& phase) const {
    std::string text = fmt::format("over {}", phase.nest.extents);
    if (phase.vector > 1) text += fmt::format(", {} at a time", phase.vector);
    if (phase.reduces()) {
      const Spread spread = phase.spread(kernel_->team, kernel_->team_threads(), schedule_);
      text += fmt::format(", {}-wise, {} threads to a result",
                          spread.lane_step == 1 ? "row" : "column", spread.lanes * phase.splits);
    } else if (phase.serial_count() > 1) {
      text += fmt::format(", {} in order", phase.serial_count());
    }
    return fmt::format("{}: {}\n", text, fmt::join(phase.nest.op_names(), " "));
  }

  std::string operator()(const Call& call) const {
    return fmt::format("{}; pieces: {}\n", call.op, call.count);
  }
  std::string operator()(const Check&) const { return "require\n"; }

  std::string operator()(const Matmul& matmul) const {
    const runtime::cuda::Matmul& form = matmul.form;
    return fmt::format("cuBLAS: {} of {} by {}, contracting {}\n", form.count, form.columns,
                       form.rows, form.contraction);
  }

  std::string operator()(const LibraryCall& call) const {
    return fmt::format("{}: {}\n", call.function.library, call.function.label);
  }

  template <typename Part>
  std::string operator()(const Control<Part>& control) {
    std::string text = loop_ir::describe(control.flow) + "\n";
    for (size_t i = 0; i < control.regions.size(); ++i)
      text += indented(fmt::format("region{}\n{}", i, indented(all(control.regions[i]))));
    return text;
  }

 private:
  const GpuSchedule& schedule_;
  const Kernel* kernel_ = nullptr;
  int64_t kernels_ = 0;
};

}  // namespace

std::string print_plan(const Plan& plan) {
  return fmt::format("workspace: {} bytes\n{}", plan.workspace_bytes,
                     Printer(plan.target.gpu_schedule).all(plan.items));
}

}  // namespace tangram::cuda
