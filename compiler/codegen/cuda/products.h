#ifndef COMPILER_CODEGEN_CUDA_PRODUCTS_H_
#define COMPILER_CODEGEN_CUDA_PRODUCTS_H_

#include <optional>
#include <vector>

#include "compiler/codegen/cuda/plan.h"

namespace tangram::cuda {

// Whether a nest is a product that is worth a call to cuBLAS.
bool is_large_product(const passes::Nest& nest);

// Any other is a sum like the rest.
passes::Nest as_sum_of_products(passes::Nest product);

// cuBLAS reads and writes strided matrices in place. Other views, such as a convolution's windows,
// are copied.
struct ProductPlan {
  std::vector<Pass> before;
  Product product;
  std::vector<Pass> after;
};

ProductPlan plan_product(const passes::Nest& nest, absl::FunctionRef<View(int64_t buffer)> view_of,
                         absl::FunctionRef<Address(int64_t bytes)> allocate);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_PRODUCTS_H_
