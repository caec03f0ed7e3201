#include <cstdlib>
#include <tuple>

#include "frontends/files/array_files.h"

namespace tangram::files {
namespace {

void exercise(const absl::StatusOr<StoredArray>& stored) {
  if (!stored.ok()) return;
  for (const DType dtype : {DType::boolean, DType::i32, DType::bf16, DType::c128})
    std::ignore = stored->as(dtype);
  const absl::StatusOr<Array> array = stored->as(stored->dtype);
  if (!array.ok()) return;
  const std::string saved = serialize_npy(*array);
  if (serialize_npy(parse_npy(saved)
                        .value()
                        .as(array->dtype() == DType::bf16 ? DType::f32 : array->dtype())
                        .value()) != saved)
    std::abort();
}

void exercise(const absl::StatusOr<Archive>& archive) {
  if (!archive.ok()) return;
  for (const auto& [name, stored] : *archive) exercise(stored);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string contents(data, data + size);
  exercise(parse_npy(contents));
  exercise(parse_npz(contents));
  exercise(parse_safetensors(contents));
  return 0;
}

}  // namespace tangram::files
