// Optional: tensors from and to other frameworks, without a copy, but see from_gpu for one that
// comes from a GPU. Needs DLPack 1.0 or later.

#ifndef TANGRAM_DLPACK_H_
#define TANGRAM_DLPACK_H_

#include <dlpack/dlpack.h>

#include <memory>
#include <string>

#include "tangram/gpu.h"
#include "tangram/tensor.h"

namespace tangram {
namespace detail {

inline DLDataType dlpack_type(DType dtype) {
  DLDataTypeCode code = is_unsigned(dtype) ? kDLUInt : kDLInt;
  if (dtype == DType::boolean) code = kDLBool;
  if (is_float(dtype)) code = dtype == DType::bf16 ? kDLBfloat : kDLFloat;
  if (is_complex(dtype)) code = kDLComplex;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

inline DType dtype_from(DLDataType type, Site site) {
  for (const DType dtype : all_dtypes) {
    const DLDataType own = dlpack_type(dtype);
    if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return dtype;
  }
  fail("Tangram has no element type for DLPack's code " + std::to_string(type.code) + " with " +
           std::to_string(type.lanes) + " lanes of " + std::to_string(type.bits) + " bits",
       site);
}

inline Tensor view_of(const DLTensor& given, const std::shared_ptr<const void>& owner, Site site) {
  const DLDeviceType device = given.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLCUDAManaged && device != kDLCUDA) {
    fail("the DLPack tensor is on a device of type " + std::to_string(device) +
             ", whose memory the host cannot read\nhelp: move it to the CPU first",
         site);
  }
  if (device == kDLCUDA && given.device.device_id != 0) {
    fail("the DLPack tensor is on GPU " + std::to_string(given.device.device_id) +
             ", but Tangram uses the first\nhelp: choose the first with CUDA_VISIBLE_DEVICES",
         site);
  }
  if (given.ndim < 0 || (given.ndim > 0 && !given.shape))
    fail("the DLPack tensor has no shape", site);
  StridedMemory memory{
      dtype_from(given.dtype, site),
      given.data ? static_cast<const char*>(given.data) + given.byte_offset : nullptr,
      {given.shape, given.shape + given.ndim},
      {}};
  if (given.strides) memory.strides.assign(given.strides, given.strides + given.ndim);
  return device == kDLCUDA ? from_gpu(memory, owner, site) : strided_view(memory, owner, site);
}

template <typename Managed>
std::shared_ptr<Managed> owning(Managed* managed, Site site) {
  if (!managed) fail("the DLPack tensor is null", site);
  return {managed, [](Managed* self) {
            if (self->deleter) self->deleter(self);
          }};
}

}  // namespace detail

// A view. The memory has to outlive it.
inline Tensor from_dlpack(const DLTensor& tensor, Site site = Site::current()) {
  return detail::view_of(tensor, nullptr, site);
}

// These two take ownership, even if they throw: the deleter runs when the last user is gone.
inline Tensor from_dlpack(DLManagedTensor* managed, Site site = Site::current()) {
  const auto owner = detail::owning(managed, site);
  return detail::view_of(owner->dl_tensor, owner, site);
}

inline Tensor from_dlpack(DLManagedTensorVersioned* managed, Site site = Site::current()) {
  const auto owner = detail::owning(managed, site);
  if (owner->version.major != DLPACK_MAJOR_VERSION)
    detail::fail("cannot read DLPack " + std::to_string(owner->version.major), site);
  return detail::view_of(owner->dl_tensor, owner, site);
}

// Keeps the tensor alive until the receiver calls the deleter. The receiver must not write to it.
// One that is on the GPU goes as kDLCUDA. DLManagedTensor is for receivers from before DLPack 1.0.
template <
    detail::OneOf<DLManagedTensorVersioned, DLManagedTensor> Managed = DLManagedTensorVersioned>
Managed* to_dlpack(const Tensor& tensor, Site site = Site::current()) {
  struct Holder {
    Tensor tensor;
    StridedMemory memory;
    Managed managed;
  };
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below.
  auto* holder = new Holder{tensor, strided_memory(tensor, site), {}};
  StridedMemory& memory = holder->memory;
  Managed& managed = holder->managed;
  managed.dl_tensor = {const_cast<void*>(memory.origin),
                       {detail::lend_from_gpu(tensor, site) ? kDLCUDA : kDLCPU, 0},
                       static_cast<std::int32_t>(memory.shape.size()),
                       detail::dlpack_type(memory.dtype),
                       memory.shape.data(),
                       memory.strides.data(),
                       0};
  managed.manager_ctx = holder;
  managed.deleter = [](Managed* self) { delete static_cast<Holder*>(self->manager_ctx); };
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  }
  return &managed;
}

}  // namespace tangram

#endif  // TANGRAM_DLPACK_H_
