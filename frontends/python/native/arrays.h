// Arrays on their way from and to Python. Their element types are the Python package's to check.

#ifndef FRONTENDS_PYTHON_NATIVE_ARRAYS_H_
#define FRONTENDS_PYTHON_NATIVE_ARRAYS_H_

#include <nanobind/ndarray.h>

#include <deque>
#include <vector>

#include "frontends/python/native/bindings.h"
#include "runtime/array.h"

namespace tangram::python {

// Another library's, which only the GPU's code may be given.
struct GpuTensor {
  nb::ndarray<nb::ro, nb::device::cuda> elements;
};

// Holds Python's arrays in place for as long as it lives, and needs the GIL to begin and to end.
class Borrower {
 public:
  Borrower() = default;
  ~Borrower();
  Borrower(const Borrower&) = delete;
  Borrower& operator=(const Borrower&) = delete;

  // The memory of a DLPack capsule or a GpuTensor, which has to span the elements of `type`, or
  // that of an object with the buffer protocol. Only the latter is ever copied: if it is strided or
  // misaligned.
  Array borrow(nb::handle object, const ir::Type& type);

 private:
  std::deque<Py_buffer> buffers_;
  std::vector<nb::ndarray<nb::ro>> tensors_;
};

nb::dlpack::dtype dlpack_type(DType dtype);

// It shares the memory. NumPy has no bf16, so those are its uint16.
nb::object to_numpy(Array array);

}  // namespace tangram::python

#endif  // FRONTENDS_PYTHON_NATIVE_ARRAYS_H_
