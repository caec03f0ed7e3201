#ifndef FRONTENDS_FILES_STORED_ARRAY_H_
#define FRONTENDS_FILES_STORED_ARRAY_H_

#include <absl/status/statusor.h>

#include <functional>
#include <string>

#include "runtime/array.h"

namespace tangram::files {

// An array as a file holds it. Its elements are not read, or inflated, until they are wanted.
struct StoredArray {
  DType dtype = DType::f64;
  Ints shape = {};
  bool big_endian = false;
  bool column_major = false;
  // Fills memory that has room for the elements.
  std::function<absl::Status(std::byte*)> read = {};

  // Such as "f16[2, 3]".
  std::string describe() const;
  // Whether the shape is a possible one, and takes as many bytes as the file has for it.
  absl::Status validate(int64_t bytes) const;
  int64_t byte_size() const { return product(shape) * size_of(dtype); }
  // Fails if any value would change, but for rounding to bf16, which NumPy cannot store.
  absl::StatusOr<Array> as(DType wanted) const;
};

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_STORED_ARRAY_H_
