// Arrays in the GPU's memory.

#include "compiler/driver/executable.h"
#include "frontends/python/native/arrays.h"

namespace tangram::python {
namespace {

DType dtype_of(const GpuTensor& self) {
  const nb::dlpack::dtype given = self.elements.dtype();
  for (const DType dtype : all_dtypes) {
    if (dlpack_type(dtype) == given) return dtype;
  }
  throw Failure{error("Tangram has no element type for DLPack's code {} with {} lanes of {} bits",
                      given.code, given.lanes, given.bits)};
}

Ints shape_of(const GpuTensor& self) {
  return {self.elements.shape_ptr(), self.elements.shape_ptr() + self.elements.ndim()};
}

Ints strides_of(const GpuTensor& self) {
  const Ints shape = shape_of(self);
  Ints strides(self.elements.stride_ptr(), self.elements.stride_ptr() + shape.size());
  const Ints usual = row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = usual[axis];
  }
  return strides == usual || product(shape) == 0 ? Ints() : strides;
}

nb::object to_gpu(nb::handle source, DType dtype, const Ints& shape) {
  Borrower borrower;
  const Array array = borrower.borrow(source, {dtype, ir::shape_of(shape)});
  const auto without_gil = [&] {
    const nb::gil_scoped_release released;
    return driver::copy_to_gpu(array);
  };
  return to_numpy(unwrap(without_gil()));
}

// PyTorch and JAX take no tensor that is marked as managed, but can use the memory. None if the
// array is the host's.
nb::object gpu_capsule(nb::handle managed, DType dtype, const Ints& shape) {
  Borrower borrower;
  const Array array = borrower.borrow(managed, {dtype, ir::shape_of(shape)});
  if (array.size() > 0 && !driver::lend_from_gpu(array.data())) return nb::none();
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  return nb::ndarray<>(array.size() > 0 ? array.data() : nullptr, sizes.size(), sizes.data(),
                       managed, nullptr, dlpack_type(dtype), nb::device::cuda::value, 0)
      .cast();
}

}  // namespace

void bind_gpu(nb::module_& module) {
  nb::class_<GpuTensor>(module, "GpuTensor")
      .def("__init__",
           [](GpuTensor* self, nb::handle capsule) {
             GpuTensor own;
             if (!nb::try_cast(capsule, own.elements, /*convert=*/false))
               check(error("the array's __dlpack__ has given no tensor on a GPU"));
             new (self) GpuTensor(std::move(own));
           })
      .def_prop_ro("dtype", dtype_of)
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("strides", strides_of);
  module.def("to_gpu", to_gpu);
  module.def("gpu_capsule", gpu_capsule);
  module.def("release_gpu_memory", driver::release_gpu_memory,
             nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace tangram::python
