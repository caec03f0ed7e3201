#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <array>

#include "compiler/codegen/cuda/plan.h"

namespace tangram::cuda {
namespace {

std::string indented(const std::string& lines) {
  return lines.empty()
             ? ""
             : "  " + absl::StrReplaceAll(lines.substr(0, lines.size() - 1), {{"\n", "\n  "}}) +
                   "\n";
}

class Printer {
 public:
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
      text += fmt::format("; a {} for each of {}, with {} bytes of scratch",
                          kernel.team == Team::kThread ? "thread" : "block", kernel.rows,
                          kernel.scratch_bytes);
    }
    return text + "\n" + indented(all(kernel.tasks));
  }

  std::string operator()(const Pass& pass) const {
    std::string text = fmt::format("over {}", pass.nest.extents);
    if (pass.vector > 1) text += fmt::format(", {} at a time", pass.vector);
    if (pass.reduces()) {
      const Spread spread = pass.spread(kernel_->team, kernel_->threads);
      text += fmt::format(", {}-wise, {} to a total", spread.lane_step == 1 ? "row" : "column",
                          spread.lanes * pass.splits);
    } else if (pass.serial_count() > 1) {
      text += fmt::format(", {} in order", pass.serial_count());
    }
    return fmt::format("{}: {}\n", text, fmt::join(pass.nest.op_names(), " "));
  }

  std::string operator()(const Call& call) const {
    return fmt::format("{}; pieces: {}\n", call.op, call.count);
  }
  std::string operator()(const Check&) const { return "require\n"; }

  std::string operator()(const Product& product) const {
    const runtime::cuda::Product& form = product.form;
    return fmt::format("cuBLAS: {} of {} by {}, with {} terms\n", form.count, form.columns,
                       form.rows, form.terms);
  }

  std::string operator()(const Factorization& factorization) const {
    const runtime::MatrixJob& job = factorization.job;
    return fmt::format(
        "{}: {}, {} of {} by {}\n",
        job.routine == runtime::MatrixRoutine::kTriangularSolve ? "cuBLAS" : "cuSOLVER",
        factorization.op, job.count, job.rows, job.columns);
  }

  template <typename Part>
  std::string operator()(const Control<Part>& control) {
    std::string text = codegen::describe_control(control.spec) + "\n";
    for (size_t i = 0; i < control.regions.size(); ++i)
      text += indented(fmt::format("region{}\n{}", i, indented(all(control.regions[i]))));
    return text;
  }

 private:
  const Kernel* kernel_ = nullptr;
  int64_t kernels_ = 0;
};

}  // namespace

std::string print_plan(const Plan& plan) {
  return fmt::format("workspace: {} bytes\n{}", plan.workspace_bytes, Printer().all(plan.items));
}

}  // namespace tangram::cuda
