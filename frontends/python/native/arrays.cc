#include "frontends/python/native/arrays.h"

#include <algorithm>

#include "compiler/passes/shapes/layouts.h"

namespace tangram::python {
namespace {

Array view(const ir::Type& type, const void* memory) {
  auto* const bytes = static_cast<std::byte*>(const_cast<void*>(memory));
  return {type.dtype, type.sizes(), {std::shared_ptr<std::byte>(), bytes}};
}

void require_bytes(int64_t bytes, const ir::Type& type) {
  if (bytes != type.byte_size()) check(error("an array of {} bytes cannot be {}", bytes, type));
}

nb::dlpack::dtype_code code_of(DType dtype) {
  using enum nb::dlpack::dtype_code;
  if (dtype == DType::boolean) return Bool;
  if (dtype == DType::bf16) return Bfloat;
  if (is_unsigned(dtype)) return UInt;
  if (is_integer(dtype)) return Int;
  return is_float(dtype) ? Float : Complex;
}

nb::ndarray<nb::ro> tensor_in(nb::handle object) {
  if (nb::isinstance<GpuTensor>(object))
    return nb::ndarray<nb::ro>(nb::cast<const GpuTensor&>(object).elements);
  nb::ndarray<nb::ro, nb::device::cpu> tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false))
    check(error("a DLPack tensor is not in the host's memory"));
  return nb::ndarray<nb::ro>(tensor);
}

}  // namespace

nb::dlpack::dtype dlpack_type(DType dtype) {
  return {static_cast<uint8_t>(code_of(dtype)), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

Borrower::~Borrower() {
  for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
}

Array Borrower::borrow(nb::handle object, const ir::Type& type) {
  if (PyCapsule_CheckExact(object.ptr()) || nb::isinstance<GpuTensor>(object)) {
    const auto& tensor = tensors_.emplace_back(tensor_in(object));
    const Ints shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
    const Ints strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
    const auto item = static_cast<int64_t>(tensor.itemsize());
    require_bytes(tensor.size() == 0 ? 0 : passes::span_of(shape, strides) * item, type);
    return view(type, static_cast<const std::byte*>(tensor.data()) -
                          passes::origin_of(shape, strides) * item);
  }
  // Asking for no format lets NumPy's bf16 through.
  Py_buffer& buffer = buffers_.emplace_back();
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  require_bytes(buffer.len, type);
  if (PyBuffer_IsContiguous(&buffer, 'C') != 0 &&
      reinterpret_cast<uintptr_t>(buffer.buf) % size_of(real_of(type.dtype)) == 0)
    return view(type, buffer.buf);
  Array copy = Array::uninitialized(type.dtype, type.sizes());
  if (PyBuffer_ToContiguous(copy.data(), &buffer, buffer.len, 'C') != 0) throw nb::python_error();
  return copy;
}

nb::object to_numpy(Array array) {
  const std::vector<size_t> shape(array.shape().begin(), array.shape().end());
  const nb::dlpack::dtype dtype =
      dlpack_type(array.dtype() == DType::bf16 ? DType::u16 : array.dtype());
  void* const data = array.data();
  const nb::capsule owner(new Array(std::move(array)),
                          [](void* own) noexcept { delete static_cast<Array*>(own); });
  return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, dtype).cast();
}

}  // namespace tangram::python
