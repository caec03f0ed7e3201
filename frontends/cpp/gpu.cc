#include "tangram/gpu.h"

#include "compiler/driver/executable.h"
#include "frontends/cpp/state.h"

namespace tangram {

bool is_on_gpu(const Tensor& tensor, Site site) {
  return driver::is_on_gpu(detail::memory_of(tensor, site).data());
}

bool detail::lend_from_gpu(const Tensor& tensor, Site site) {
  return driver::lend_from_gpu(memory_of(tensor, site).data());
}

Tensor from_gpu(const StridedMemory& memory, const std::shared_ptr<const void>& owner, Site site) {
  Tensor view = strided_view(memory, owner, site);  // It reads no element.
  if (view.size(site) == 0 || is_on_gpu(view, site)) return view;
  const Array span = detail::unwrap(driver::copy_to_gpu(detail::memory_of(view, site)), site);
  return detail::tensor_of(span, memory.shape, view.strides(site));
}

void release_gpu_memory() { driver::release_gpu_memory(); }

}  // namespace tangram
