// Looks through the views and masks with which programs and exporters hand a factor on.

#ifndef COMPILER_COMPOSITES_ORIGINS_H_
#define COMPILER_COMPOSITES_ORIGINS_H_

#include <optional>
#include <string_view>

#include "compiler/composites/matrices.h"

namespace tangram::ir {

// Those that do not have just one element.
Ints long_axes(const Shape& shape);
inline Ints long_axes(Value x) { return long_axes(x.shape()); }

// A value that has the elements of another.
struct Origin {
  // Through transposes, conjugates and axes of one element. With `read`, only that triangle of the
  // matrices counts, so masks that keep it are passed too.
  static Origin of(Value x, std::optional<Triangle> read = std::nullopt);

  bool is_result(std::string_view callee, size_t position) const;
  // Whether it has the long axes in the same order, or with just the matrices' two swapped.
  bool is_in_order() const;
  bool is_transposed() const;

  Value value;
  Ints axes;  // For each axis of the other value, that of this one; -1 if it has one element.
  bool is_conjugated = false;
};

// Whether `a` is the square R of a qr.
bool is_qr_triangle(Value a);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_ORIGINS_H_
