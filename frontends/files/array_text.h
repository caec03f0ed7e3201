// Arrays as people write them: 2.5, [[1, 2], [3, 4]], [true, false].

#ifndef FRONTENDS_FILES_ARRAY_TEXT_H_
#define FRONTENDS_FILES_ARRAY_TEXT_H_

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <string_view>

#include "runtime/array.h"

namespace tangram::files {

// Numbers round to a float type, but have to fit an integer one.
absl::StatusOr<Array> parse_literal(std::string_view text, DType dtype);

// Writes a float, or a part of a complex number. If empty, the shortest exact digits are used.
using FloatFormat = std::function<std::string(double)>;

std::string format_element(const Array& array, int64_t position, const FloatFormat& format = {});

// `head`, and then the elements: on that line if they are few or have one axis, and otherwise below
// it, in aligned rows. The middle of a large array is left out.
std::string format_array(const Array& array, std::string_view head = "",
                         const FloatFormat& format = {});

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_ARRAY_TEXT_H_
