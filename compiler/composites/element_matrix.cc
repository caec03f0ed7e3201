#include "compiler/composites/element_matrix.h"

namespace tangram::ir {
namespace {

// Each element's batch stays contiguous, and the tensor is a view of them.
Value stacked(const Values& elements, const Shape& shape) {
  const Shape batch = elements[0].shape();
  const Values parts = map(elements, [&](Value x) { return reshape(x, concat(Shape{1}, batch)); });
  const int64_t rank = std::ssize(shape);
  return transpose(reshape(concatenate(parts, 0), concat(shape, batch)),
                   concat(axes_between(rank, rank + std::ssize(batch)), all_axes(rank)));
}

}  // namespace

ElementMatrix ElementMatrix::of(Value a) {
  const Ints batch = first_of(a.type().sizes(), a.rank() - 2);
  return of(rows_of(a).size(), columns_of(a).size(), [&](int64_t i, int64_t j) {
    return reshape(slice(a, concat(Ints(batch.size(), 0), Ints{i, j}),
                         concat(batch, Ints{i + 1, j + 1}), Ints(a.rank(), 1)),
                   shape_of(batch));
  });
}

ElementMatrix ElementMatrix::of(int64_t rows, int64_t columns,
                                absl::FunctionRef<Value(int64_t, int64_t)> element) {
  Values elements;
  for (int64_t i = 0; i < rows * columns; ++i)
    elements.push_back(element(i / columns, i % columns));
  return {columns, std::move(elements)};
}

ElementMatrix ElementMatrix::identity(int64_t rows, int64_t columns, Value model) {
  return of(rows, columns, [&](int64_t i, int64_t j) { return full_like(model, i == j ? 1 : 0); });
}

Values ElementMatrix::column(int64_t column, int64_t first) const {
  return map(axes_between(first, rows()), [&](int64_t row) { return (*this)(row, column); });
}

ElementMatrix ElementMatrix::mapped(absl::FunctionRef<Value(Value)> function) const {
  return {columns_, map(elements_, function)};
}

ElementMatrix ElementMatrix::adjoint() const {
  return of(columns_, rows(), [&](int64_t i, int64_t j) { return conj((*this)(j, i)); });
}

Value ElementMatrix::tensor() const { return stacked(elements_, {rows(), columns_}); }

Value vector_of(const Values& elements) { return stacked(elements, {std::ssize(elements)}); }

}  // namespace tangram::ir
