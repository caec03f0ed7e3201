#include "runtime/cuda/convolution.h"

#include <algorithm>

#include "runtime/cuda/dense.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/shared_memory.h"

namespace tangram::runtime::cuda {
namespace {

// Some algorithms ask for many times the tensors' size.
constexpr size_t kMostWorkBytes = size_t{1} << 30;

class Plan {
 public:
  Plan(const ConvolutionJob& job, bool allows_tf32)
      : result_(static_cast<size_t>(job.result)), is_double_(job.is_double != 0) {
    describe_tensors(job);
    describe_window(job, allows_tf32);
    choose_algorithm(allows_tf32 && !is_double_);
  }
  ~Plan() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (tensors_[i])
        (is_kernel(i) ? api::destroy_filter : api::destroy_tensor).clean_up(tensors_[i]);
    }
    if (window_) api::destroy_window.clean_up(window_);
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  Pointer work() const { return SharedMemory::for_libraries(work_bytes_); }

  void execute(const std::array<Pointer, 3>& memory) const {
    api::convolve[result_](Device::dnn(), number(is_double_, true), tensors_[0], memory[0],
                           tensors_[1], memory[1], window_, algorithm_, work(), work_bytes_,
                           number(is_double_, false), tensors_[2], memory[2]);
  }

 private:
  bool is_kernel(size_t tensor) const { return tensor == std::array<size_t, 3>{1, 0, 2}[result_]; }

  void describe_tensors(const ConvolutionJob& job) {
    const int type = api::kDnnTypes[job.is_double];
    for (size_t i = 0; i < tensors_.size(); ++i) {
      std::array<int, 5> shape;
      std::ranges::copy(job.shapes[i], shape.begin());
      if (is_kernel(i)) {
        api::create_filter(&tensors_[i]);
        api::set_filter(tensors_[i], type, api::kChannelsFirst, job.rank, shape.data());
      } else {
        api::create_tensor(&tensors_[i]);
        api::set_tensor(tensors_[i], api::kChannelsFirst, type, job.rank, shape.data());
      }
    }
  }

  void describe_window(const ConvolutionJob& job, bool allows_tf32) {
    using Axis = ConvolutionJob::Axis;
    const auto of_axes = [&](int64_t Axis::* amount) {
      std::array<int, 3> amounts;
      for (size_t i = 0; i < amounts.size(); ++i) amounts[i] = job.axes[i].*amount;
      return amounts;
    };
    api::create_window(&window_);
    api::set_window(window_, job.rank - 2, of_axes(&Axis::padding).data(),
                    of_axes(&Axis::stride).data(), of_axes(&Axis::dilation).data(),
                    api::kCrossCorrelation, api::kDnnTypes[job.is_double]);
    api::set_groups(window_, job.groups);
    api::set_dnn_math(window_, allows_tf32 || is_double_ ? api::kDnnDefaultMath : api::kDnnFmaMath);
  }

  // By cuDNN's heuristics, which run nothing, so that each process chooses the same.
  void choose_algorithm(bool may_round) {
    std::array<api::RankedAlgorithm, 16> ranked;
    int count = 0;
    const auto [a, b, c] = tensors_;
    api::rank_algorithms[result_](Device::dnn(), a, b, window_, c, ranked.size(), &count,
                                  ranked.data());
    for (int i = 0; i < count && is_well(); ++i) {
      algorithm_ = ranked[i].algorithm;
      const bool is_plain = (api::kPlainAlgorithms[result_] >> algorithm_ & 1) != 0;
      if (ranked[i].status != 0 || (!is_plain && !may_round)) continue;
      const int status = api::convolve_work[result_].status_of(Device::dnn(), a, b, window_, c,
                                                               algorithm_, &work_bytes_);
      if (status == 0 && work_bytes_ <= kMostWorkBytes) return;
    }
    fail(Outcome::kDeviceFailure, "cuDNN has no algorithm for one of the function's convolutions");
  }

  size_t result_;
  bool is_double_;
  std::array<Handle, 3> tensors_ = {};
  Handle window_ = nullptr;
  int algorithm_ = 0;
  size_t work_bytes_ = 0;
};

}  // namespace

void prepare(const ConvolutionJob& job, bool allows_tf32, Plans& plans) {
  if (const Plan* const plan = plans.find<Plan>(job, allows_tf32)) plan->work();
}

void convolve(const ConvolutionJob& job, bool allows_tf32, Plans& plans,
              const std::array<Pointer, 3>& tensors, Pointer scratch) {
  const Plan* const plan = plans.find<Plan>(job, allows_tf32);
  if (!plan) return;
  std::array<Pointer, 3> aligned = tensors;
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    if (tensors[i] % kVectorBytes == 0 || job.bytes_of(i) % kVectorBytes == 0) continue;
    aligned[i] = scratch + job.scratch_before(i);
    if (i < 2) api::copy(aligned[i], tensors[i], job.bytes_of(i), Device::stream());
  }
  plan->execute(aligned);
  if (aligned[2] != tensors[2])
    api::copy(tensors[2], aligned[2], job.bytes_of(2), Device::stream());
}

}  // namespace tangram::runtime::cuda
