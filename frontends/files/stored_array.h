#ifndef FRONTENDS_FILES_STORED_ARRAY_H_
#define FRONTENDS_FILES_STORED_ARRAY_H_

#include <absl/status/statusor.h>

#include <string>

#include "runtime/array.h"

namespace tangram::files {

// An array as a file holds it.
struct StoredArray {
  enum class Kind { kBool, kSigned, kUnsigned, kFloat, kBrainFloat, kComplex };

  Kind kind = Kind::kFloat;
  int64_t element_bytes = 8;
  Ints shape = {};
  bool big_endian = false;
  bool column_major = false;
  std::string bytes = {};

  // Such as "f16[2, 3]".
  std::string describe() const;
  // Whether the type is a possible one, and `bytes` as long as the shape needs.
  absl::Status validate() const;
  // Fails if any value would change, but for rounding to bf16, which NumPy cannot store.
  absl::StatusOr<Array> as(DType dtype) const;
};

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_STORED_ARRAY_H_
