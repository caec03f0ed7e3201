#include "runtime/cuda/fft.h"

#include "runtime/cuda/device.h"
#include "runtime/cuda/plans.h"
#include "runtime/cuda/shared_memory.h"

namespace tangram::runtime::cuda {
namespace {

class Plan {
 public:
  explicit Plan(const FftJob& job) : kind_(job.kind), precision_(job.is_double) {
    api::create_fft(&handle_);
    exists_ = is_well();
    api::let_fft_allocate(handle_, 0);
    int length = job.length;
    api::plan_fft(handle_, 1, &length, nullptr, 1, 0, nullptr, 1, 0, types()[precision_], job.outer,
                  &work_bytes_);
    api::set_fft_stream(handle_, Device::stream());
  }
  ~Plan() {
    if (exists_) api::destroy_fft.clean_up(handle_);
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  Pointer work() const { return SharedMemory::for_libraries(work_bytes_); }

  void execute(Pointer input, Pointer output) const {
    if (work_bytes_ > 0) api::set_fft_work(handle_, work());
    switch (kind_) {
      case FftKind::kRealToComplex: return api::fft_of_reals[precision_](handle_, input, output);
      case FftKind::kComplexToReal: return api::fft_to_reals[precision_](handle_, input, output);
      default:
        return api::fft[precision_](
            handle_, input, output,
            kind_ == FftKind::kForward ? api::kFftForward : api::kFftInverse);
    }
  }

 private:
  const std::array<int, 2>& types() const {
    if (kind_ == FftKind::kRealToComplex) return api::kRealToComplex;
    return kind_ == FftKind::kComplexToReal ? api::kComplexToReal : api::kComplexToComplex;
  }

  FftKind kind_;
  int64_t precision_;
  int handle_ = 0;
  bool exists_ = false;
  size_t work_bytes_ = 0;
};

}  // namespace

void prepare(const FftJob& job, Plans& plans) {
  if (const Plan* const plan = plans.find<Plan>(job)) plan->work();
}

void transform(const FftJob& job, Plans& plans, Pointer input, Pointer output, Pointer scratch) {
  const Plan* const plan = plans.find<Plan>(job);
  if (!plan) return;
  const FftScratch layout(job);
  // A row of a scan may not be aligned, and a transform to real numbers destroys its input.
  const Pointer alignment = Pointer{8} << job.is_double;
  if (input % alignment != 0 || job.kind == FftKind::kComplexToReal) {
    api::copy(scratch, input, layout.input_bytes, Device::stream());
    input = scratch;
  }
  if (output % alignment == 0) return plan->execute(input, output);
  plan->execute(input, scratch + layout.output_offset);
  api::copy(output, scratch + layout.output_offset, layout.output_bytes, Device::stream());
}

}  // namespace tangram::runtime::cuda
