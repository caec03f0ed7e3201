// A batch of small matrices, as a tensor for each element. An algorithm on those is elementwise ops
// over the batch, which run in vector lanes and fuse with their neighbours.

#ifndef COMPILER_COMPOSITES_ELEMENT_MATRIX_H_
#define COMPILER_COMPOSITES_ELEMENT_MATRIX_H_

#include <absl/functional/function_ref.h>

#include "compiler/composites/matrices.h"

namespace tangram::ir {

class ElementMatrix {
 public:
  // `a` is static, and not empty.
  static ElementMatrix of(Value a);
  static ElementMatrix of(int64_t rows, int64_t columns,
                          absl::FunctionRef<Value(int64_t row, int64_t column)> element);
  // With elements of the type of `model`.
  static ElementMatrix identity(int64_t rows, int64_t columns, Value model);
  ElementMatrix(int64_t columns, Values row_major)
      : columns_(columns), elements_(std::move(row_major)) {}

  int64_t rows() const { return std::ssize(elements_) / columns_; }
  int64_t columns() const { return columns_; }
  Value& operator()(int64_t row, int64_t column) { return elements_[row * columns_ + column]; }
  Value operator()(int64_t row, int64_t column) const { return elements_[row * columns_ + column]; }
  const Values& elements() const { return elements_; }
  // From a row on.
  Values column(int64_t column, int64_t first = 0) const;

  ElementMatrix mapped(absl::FunctionRef<Value(Value)> function) const;
  ElementMatrix adjoint() const;
  Value tensor() const;

 private:
  int64_t columns_;
  Values elements_;
};

// The tensor that has these along a new last axis.
Value vector_of(const Values& elements);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_ELEMENT_MATRIX_H_
