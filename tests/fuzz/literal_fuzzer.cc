#include <cstdlib>

#include "frontends/files/array_text.h"

namespace tangram::files {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const DType dtype : all_dtypes) {
    const absl::StatusOr<Array> array =
        parse_literal({reinterpret_cast<const char*>(data), size}, dtype);
    if (!array.ok()) continue;
    // What is printed in full reads back the same.
    const std::string text = format_array(*array);
    if (text.find("...") == std::string::npos &&
        format_array(parse_literal(text, dtype).value()) != text)
      std::abort();
  }
  return 0;
}

}  // namespace tangram::files
