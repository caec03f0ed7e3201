#include "tangram/tensor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "compiler/ir/status.h"
#include "frontends/cpp/state.h"
#include "frontends/files/array_text.h"

namespace tangram {
namespace {

Array borrow(DType dtype, Shape shape, const void* elements) {
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(elements));
  return Array(dtype, std::move(shape), {std::shared_ptr<void>(), bytes});
}

}  // namespace

namespace detail {

Tensor tensor_of(Array array, bool is_literal) {
  return Tensor(std::make_shared<Tensor::State>(Tensor::State{.type = ir::type_of(array),
                                                              .shape = array.shape(),
                                                              .array = std::move(array),
                                                              .is_literal = is_literal}));
}

const Array& array_of(const Tensor& tensor, Site site) {
  const Tensor::State& state = tensor.state(site);
  if (state.array) return *state.array;
  fail(error("the tensor {} was made while a function was being traced, so it has no values\n"
             "help: return it from that function, and use tangram::select in place of `if`",
             describe(state)),
       site);
}

std::string describe(const Tensor::State& state) {
  return fmt::format("{}{}{}", state.name, state.name.empty() ? "" : " ", state.type);
}

absl::StatusOr<int64_t> resolve_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) return error("finds no axis {} among {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

absl::StatusOr<Shape> resolve_shape(Shape shape, int64_t count) {
  absl::Status misfit = error("cannot fit {} elements into the shape {}", count, shape);
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  if (!validate(ir::Type{.shape = ir::shape_of(shape)}).ok()) return misfit;
  if (open != shape.end()) {
    if (product(shape) == 0) return misfit;
    *open = count / product(shape);
  }
  if (product(shape) != count) return misfit;
  return shape;
}

Tensor make_tensor(DType dtype, const void* elements, std::size_t count, const Shape& shape,
                   Storage storage, Site site) {
  const Shape sizes = unwrap(resolve_shape(shape, static_cast<int64_t>(count)), site);
  return tensor_of(storage == Storage::copied ? Array::copy_of(dtype, sizes, elements)
                                              : borrow(dtype, sizes, elements));
}

}  // namespace detail

const Tensor::State& Tensor::state(Site site) const {
  if (!state_) detail::fail(error("this Tensor is empty: nothing has been assigned to it"), site);
  return *state_;
}

DType Tensor::dtype(Site site) const { return state(site).type.dtype; }
Shape Tensor::shape(Site site) const { return state(site).shape; }
int64_t Tensor::size(Site site) const { return product(state(site).shape); }

int64_t Tensor::extent(int64_t axis, Site site) const {
  const absl::StatusOr<int64_t> resolved = detail::resolve_axis(axis, rank(site));
  if (!resolved.ok())
    detail::fail(error("{} has no axis {}", detail::describe(state(site)), axis), site);
  return shape(site)[*resolved];
}

int64_t Tensor::only_position(Site site) const {
  if (size(site) == 1) return 0;
  detail::fail(error("item() needs a tensor of one element, not {}", detail::describe(state(site))),
               site);
}

int64_t Tensor::position_of(const std::vector<int64_t>& index, Site site) const {
  const Shape& sizes = state(site).shape;
  bool is_inside = index.size() == sizes.size();
  int64_t position = 0;
  for (size_t axis = 0; is_inside && axis < sizes.size(); ++axis) {
    const absl::StatusOr<int64_t> resolved = detail::resolve_axis(index[axis], sizes[axis]);
    is_inside = resolved.ok();
    position = position * sizes[axis] + resolved.value_or(0);
  }
  if (is_inside) return position;
  detail::fail(error("{} has no element at {}", detail::describe(state(site)), index), site);
}

void Tensor::read(DType dtype, void* values, int64_t first, int64_t count, Site site) const {
  const Array& source = detail::array_of(*this, site);
  Array target = borrow(dtype, {count}, values);
  for (int64_t i = 0; i < count; ++i) target.set_from(i, source, first + i);
}

const void* Tensor::elements(DType dtype, Site site) const {
  const Array& array = detail::array_of(*this, site);
  if (array.dtype() == dtype) return array.data();
  detail::fail(error("data() cannot give {} as {}\nhelp: to_vector() converts",
                     detail::describe(state(site)), name_of(dtype)),
               site);
}

std::string to_string(const Tensor& tensor) {
  const Tensor::State& state = tensor.state(Site());
  return fmt::format("{} {}", state.type,
                     state.array ? files::format_array(*state.array) : "(traced)");
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace tangram
