// Gives work its kernels, in the order in which it runs.

#ifndef COMPILER_CODEGEN_CUDA_LAUNCHES_H_
#define COMPILER_CODEGEN_CUDA_LAUNCHES_H_

#include <vector>

#include "compiler/codegen/cuda/plan.h"

namespace tangram::cuda {

// Of one kernel, which has a parameter for each.
inline constexpr size_t kMostMemories = 256;

// A power of two, from a warp to a full block.
int64_t threads_for(int64_t iterations);

// Neighbours that need one block share a kernel, and so does a loop or a branch of nothing else.
class Launches {
 public:
  using Allocate = absl::FunctionRef<Address(int64_t bytes)>;

  explicit Launches(const GpuSchedule& schedule) : schedule_(schedule) {}

  void add(Phase phase, Allocate allocate);
  void add_zeros(const Address& address, DType dtype, int64_t count);
  void add(Call call, int64_t threads);
  void add(Check check);
  void add(Control<Item> control);
  // `kernel` has its kind of team, its scratch and its rows, on which the phases run.
  void add(Kernel kernel, std::vector<Phase> phases);
  void add(Matmul matmul) { items_.emplace_back(std::move(matmul)); }
  void add(LibraryCall call) { items_.emplace_back(std::move(call)); }

  std::vector<Item> take() && { return std::move(items_); }

 private:
  void add_as_it_is(Phase phase);
  void append(Kernel kernel);

  const GpuSchedule& schedule_;
  std::vector<Item> items_;
};

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_LAUNCHES_H_
