// Optional: the GPU's memory. `to_gpu` is in jit.h.

#ifndef TANGRAM_GPU_H_
#define TANGRAM_GPU_H_

#include <memory>

#include "tangram/tensor.h"

namespace tangram {

// Whether it is in the memory of a `to_gpu` or of a result for Target::cuda. Asking needs no GPU.
bool is_on_gpu(const Tensor& tensor, Site site = Site::current());

// Elements in a GPU's memory, as a tensor that is on the GPU. The host cannot read another
// library's memory, so that is copied within the device, after the work on the default stream.
// Tangram's own is viewed, and the view keeps `owner` alive.
Tensor from_gpu(const StridedMemory& memory, const std::shared_ptr<const void>& owner = nullptr,
                Site site = Site::current());

// Frees all of the GPU's memory that no living tensor has. Functions take theirs again when called.
void release_gpu_memory();

namespace detail {

// `is_on_gpu`, for a tensor that goes to another library.
bool lend_from_gpu(const Tensor& tensor, Site site);

}  // namespace detail

}  // namespace tangram

#endif  // TANGRAM_GPU_H_
