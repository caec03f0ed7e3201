// A convolution, or the cotangent of its input or its kernel, in the form that cuDNN takes.

#include <algorithm>
#include <array>

#include "compiler/callees/callee.h"
#include "compiler/composites/windows.h"
#include "compiler/support/words.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Values;
using runtime::cuda::ConvolutionJob;

namespace attr = ir::window_attr;

// In the order of ConvolutionJob::Result.
constexpr auto kResults = std::to_array<std::string_view>({"output", "input", "kernel"});
// For each of those, where the input, the kernel and the output are among the call's tensors.
constexpr std::array<std::array<size_t, 3>, 3> kRoles = {{{0, 1, 2}, {2, 0, 1}, {0, 2, 1}}};

absl::StatusOr<ConvolutionJob> job_for(const OpSpec& call, const Types& tensors) {
  const size_t result = std::ranges::find(kResults, call.get(attr::result)) - kResults.begin();
  if (result == kResults.size()) return error("needs output, input or kernel as its `result`");
  const DType dtype = tensors[0].dtype;
  const int64_t rank = tensors[0].rank();
  const auto fits = [&](const Type& type) {
    return type.dtype == dtype && type.rank() == rank && type.is_static() &&
           type.element_count() > 0 && type.element_count() <= INT32_MAX;
  };
  if ((dtype != DType::f32 && dtype != DType::f64) || rank < 4 || rank > 5 ||
      !std::ranges::all_of(tensors, fits))
    return error("needs tensors of f32 or f64, with 4 or 5 axes and 1 to 2^31 - 1 elements");
  const auto is_in_range = [&](ir::Key<Ints> key, int64_t least) {
    const Ints& all = call.get(key);
    return std::ssize(all) == rank - 2 &&
           std::ranges::all_of(all, [&](int64_t x) { return x >= least && x <= INT32_MAX; });
  };
  if (!is_in_range(attr::padding, 0) || !is_in_range(attr::stride, 1) ||
      !is_in_range(attr::dilation, 1))
    return error("needs a padding, a stride and a dilation for each of {} axes", rank - 2);

  const Ints input = tensors[kRoles[result][0]].sizes();
  const Ints kernel = tensors[kRoles[result][1]].sizes();
  const Ints output = tensors[kRoles[result][2]].sizes();
  ConvolutionJob job{static_cast<ConvolutionJob::Result>(result), dtype == DType::f64,
                     input[1] / kernel[1], rank};
  bool agree = input[0] == output[0] && input[1] % kernel[1] == 0 && kernel[0] == output[1] &&
               kernel[0] % job.groups == 0;
  for (int64_t i = 0; i < rank - 2; ++i) {
    const auto [padding, stride, dilation] = job.axes[i] = {
        call.get(attr::padding)[i], call.get(attr::stride)[i], call.get(attr::dilation)[i]};
    const int64_t room = input[2 + i] + 2 * padding - (kernel[2 + i] - 1) * dilation - 1;
    agree = agree && room >= 0 && output[2 + i] == room / stride + 1;
  }
  if (!agree) return error("cannot make {} of {} and {}", tensors[2], tensors[0], tensors[1]);
  for (size_t i = 0; i < tensors.size(); ++i)
    std::ranges::copy(tensors[i].sizes(), job.shapes[i].begin());
  return job;
}

class CudnnConvolution final : public Callee {
 public:
  CudnnConvolution()
      : Callee({ir::kCudnnConvolution,
                {{attr::result, ""}, {attr::padding, {}}, {attr::stride, {}}, {attr::dilation, {}}},
                ir::Linearity::Nonlinear,
                /*may_fail=*/false}) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 2));
    if (call.results.size() != 1) return error("has one result");
    TG_RETURN_IF_ERROR(job_for(call, concat(operands, call.results)).status());
    return call.results;
  }

  Ints batch_axes(ir::Op) const override { return {}; }
  double evaluation_cost(ir::Op) const override { return 0; }

  absl::StatusOr<Values> on_padded(ir::Op, Values, ir::PaddedExtents&) const override {
    return refusal();
  }
  absl::StatusOr<ad::Tangents> linearize(ir::Op, const ad::Tangents&) const override {
    return refusal(ErrorKind::no_derivative);
  }
  absl::StatusOr<Values> batch(const ad::Batcher&, const OpSpec&,
                               const ad::BatchedValues&) const override {
    return refusal();
  }
  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec&,
                                              const std::vector<Array>&) const override {
    return refusal();
  }

  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo& target) const override {
    if (target.kind != TargetKind::kCuda) return refusal();
    return create(call, operands);
  }

  // `legalize` has refused it.
  CpuCall on_cpu(const OpSpec&, const ir::CallTypes&, const TargetInfo&) const override {
    return {std::string(traits().name), {}};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec& call, const ir::CallTypes& types,
                                 const TargetInfo&) const override {
    TG_ASSIGN_OR_RETURN(const ConvolutionJob job,
                        job_for(call, concat(types.operands, types.results)));
    return GpuCall{{GpuCall::LibraryFunction{
                       runtime::cuda::Command::kConvolve, words_of(job), "cuDNN",
                       fmt::format("{} {}, from {} and {}", call.get(attr::result),
                                   types.results[0], types.operands[0], types.operands[1])}},
                   job.scratch_before(3)};
  }

 private:
  absl::Status refusal(ErrorKind kind = ErrorKind::unsupported) const {
    return error(kind, "{} is only for the GPU's passes after find-convolutions", traits().name);
  }
};

TANGRAM_REGISTERS_CALLEES void register_cudnn() { register_callee(*new CudnnConvolution); }

}  // namespace

}  // namespace tangram::callees
