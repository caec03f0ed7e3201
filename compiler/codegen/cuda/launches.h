// Gives work its kernels, in the order in which it runs.

#ifndef COMPILER_CODEGEN_CUDA_LAUNCHES_H_
#define COMPILER_CODEGEN_CUDA_LAUNCHES_H_

#include <vector>

#include "compiler/codegen/cuda/plan.h"

namespace tangram::cuda {

// One block takes no longer over so many iterations than another launch would.
inline constexpr int64_t kSmallWork = 4096;

// Of one kernel, which has a parameter for each.
inline constexpr size_t kMostMemories = 256;

// A power of two, from a warp to a full block.
int64_t threads_for(int64_t iterations);

// Neighbours that need one block share a kernel, and so does a loop or a branch of nothing else.
class Launches {
 public:
  using Allocate = absl::FunctionRef<Address(int64_t bytes)>;

  void add(Pass pass, Allocate allocate);
  void add_zeros(const Address& address, DType dtype, int64_t count);
  void add(Call call, int64_t threads);
  void add(Check check);
  void add(Control<Item> control);
  // `kernel` has its team and its rows, on which the passes run.
  void add(Kernel kernel, std::vector<Pass> passes);
  void add(Product product) { items_.emplace_back(std::move(product)); }
  void add(Factorization factorization) { items_.emplace_back(std::move(factorization)); }

  std::vector<Item> take() && { return std::move(items_); }

 private:
  void add_as_it_is(Pass pass);
  void append(Kernel kernel);

  std::vector<Item> items_;
};

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_LAUNCHES_H_
