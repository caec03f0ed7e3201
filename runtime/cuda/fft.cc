#include "runtime/cuda/fft.h"

#include <algorithm>
#include <array>

#include "runtime/cuda/device.h"

namespace tangram::runtime::cuda {
namespace {

struct Plan {
  int type = 0;  // None.
  int length = 0;
  int count = 0;
  int handle = 0;
};

// Making one takes long, and each holds memory. The last to be used is first.
std::array<Plan, 16> plans;

int plan_for(int type, int length, int count) {
  auto* const found = std::find_if(plans.begin(), plans.end() - 1, [&](const Plan& plan) {
    return plan.type == type && plan.length == length && plan.count == count;
  });
  std::rotate(plans.begin(), found, found + 1);
  Plan& plan = plans[0];
  if (plan.type == type && plan.length == length && plan.count == count) return plan.handle;
  if (plan.type != 0) {
    api::synchronize(Device::stream());
    api::destroy_fft.clean_up(plan.handle);
  }
  plan = {0, length, count};
  api::plan_fft(&plan.handle, 1, &plan.length, nullptr, 1, 0, nullptr, 1, 0, type, count);
  api::set_fft_stream(plan.handle, Device::stream());
  if (is_well()) plan.type = type;
  return plan.handle;
}

void execute(const FftJob& job, Pointer input, Pointer output) {
  const int64_t precision = job.is_double;
  const auto plan = [&](const std::array<int, 2>& types) {
    return plan_for(types[precision], job.length, job.outer);
  };
  switch (job.kind) {
    case FftKind::kRealToComplex:
      return api::fft_of_reals[precision](plan(api::kRealToComplex), input, output);
    case FftKind::kComplexToReal:
      return api::fft_to_reals[precision](plan(api::kComplexToReal), input, output);
    default:
      return api::fft[precision](
          plan(api::kComplexToComplex), input, output,
          job.kind == FftKind::kForward ? api::kFftForward : api::kFftInverse);
  }
}

}  // namespace

void transform(const FftJob& job, Pointer input, Pointer output, Pointer scratch) {
  const FftScratch layout(job);
  // A row of a scan may not be aligned, and a transform to real numbers destroys its input.
  const Pointer alignment = Pointer{8} << job.is_double;
  if (input % alignment != 0 || job.kind == FftKind::kComplexToReal) {
    api::copy(scratch, input, layout.input_bytes, Device::stream());
    input = scratch;
  }
  if (output % alignment == 0) return execute(job, input, output);
  execute(job, input, scratch + layout.output_offset);
  api::copy(output, scratch + layout.output_offset, layout.output_bytes, Device::stream());
}

}  // namespace tangram::runtime::cuda
