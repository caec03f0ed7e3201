#include "tangram/tensor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>
#include <sstream>

#include "compiler/passes/shapes/layouts.h"
#include "compiler/support/status.h"
#include "frontends/cpp/state.h"
#include "frontends/cpp/tracer.h"
#include "frontends/files/array_text.h"

namespace tangram {
namespace {

Array borrow(DType dtype, Shape shape, const void* elements,
             const std::shared_ptr<const void>& owner = nullptr) {
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(elements));
  return Array(dtype, std::move(shape), {owner, bytes});
}

// The strides of a view that has elements, with 0 for an axis of one. Fails unless each axis alone
// stays within `reach` elements, so that sums over the axes cannot overflow.
std::optional<Ints> steps_within(int64_t reach, const Shape& shape, Ints strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
    const int64_t most = reach / std::max<int64_t>(shape[axis] - 1, 1);
    if (strides[axis] < -most || strides[axis] > most) return std::nullopt;
  }
  return strides;
}

void check_view(DType dtype, const Shape& shape, const Ints& strides, Site site) {
  detail::check(validate(ir::Type{dtype, ir::shape_of(shape)}), site);
  if (strides.size() != shape.size())
    detail::fail(error("a view of shape {} needs a stride for each axis, not {}", shape, strides),
                 site);
}

// Where the element at a row-major position lies in the tensor's memory.
int64_t place_in_memory(const Tensor::State& state, int64_t position) {
  if (state.strides.empty()) return position;
  int64_t place = passes::origin_of(state.shape, state.strides);
  for (int64_t axis = std::ssize(state.shape) - 1; axis >= 0; --axis) {
    place += position % state.shape[axis] * state.strides[axis];
    position /= state.shape[axis];
  }
  return place;
}

}  // namespace

namespace detail {

Tensor tensor_of(Array array, bool is_literal, bool is_weak) {
  return Tensor(std::make_shared<Tensor::State>(Tensor::State{.type = ir::type_of(array),
                                                              .shape = array.shape(),
                                                              .is_weak = is_weak,
                                                              .array = std::move(array),
                                                              .is_literal = is_literal}));
}

Tensor tensor_of(const Array& memory, const Shape& shape, const Ints& strides, bool is_borrowed) {
  const Ints usual = row_major_strides(shape);
  const auto is_usual = [&](int64_t axis) {
    return shape[axis] == 1 || strides[axis] == usual[axis];
  };
  const bool is_row_major =
      memory.size() == 0 || std::ranges::all_of(ir::all_axes(std::ssize(shape)), is_usual);
  return Tensor(std::make_shared<Tensor::State>(
      Tensor::State{.type = {memory.dtype(), ir::shape_of(shape)},
                    .shape = shape,
                    .array = memory.reshaped(is_row_major ? shape : Shape{memory.size()}),
                    .strides = is_row_major ? Ints() : strides,
                    .is_borrowed = is_borrowed}));
}

Tensor example_like(const Tensor::State& model, const ir::Shape& shape) {
  const ir::Type type{model.type.dtype, shape};
  return Tensor(std::make_shared<Tensor::State>(Tensor::State{
      .type = type, .shape = type.sizes(), .name = model.name, .is_weak = model.is_weak}));
}

Ints column_major_strides(Shape shape) {
  std::ranges::reverse(shape);
  const Ints strides = row_major_strides(shape);
  return {strides.rbegin(), strides.rend()};
}

Tensor laid_out(const Tensor& memory, const Shape& shape, Layout layout, Site site) {
  const Shape sizes = unwrap(resolve_shape(shape, memory.size(site)), site);
  return tensor_of(
      memory_of(memory, site), sizes,
      layout == Layout::row_major ? row_major_strides(sizes) : column_major_strides(sizes),
      /*is_borrowed=*/true);
}

Tensor strided(const Tensor& memory, const Shape& shape, const Ints& strides, int64_t first,
               Site site) {
  const Array& all = memory_of(memory, site);
  check_view(all.dtype(), shape, strides, site);
  if (product(shape) == 0) return tensor_of(all.reshaped(shape));

  const std::optional<Ints> steps = steps_within(all.size(), shape, strides);
  const int64_t lowest =
      steps && first >= 0 && first < all.size() ? first - passes::origin_of(shape, *steps) : -1;
  if (!steps || lowest < 0 || lowest + passes::span_of(shape, *steps) > all.size()) {
    fail(
        error(
            "a view of shape {} with strides {}, from element {}, leaves its memory of {} elements",
            shape, strides, first, all.size()),
        site);
  }
  return strided_view({all.dtype(), all.data() + first * size_of(all.dtype()), shape, *steps},
                      nullptr, site);
}

Array array_of(const Tensor& tensor, Site site) {
  const Array& memory = memory_of(tensor, site);
  const Tensor::State& state = tensor.state(site);
  if (state.strides.empty()) return memory;
  Array copy =
      guard_memory(site, [&] { return Array::uninitialized(memory.dtype(), state.shape); });
  for (int64_t i = 0, size = copy.size(); i < size; ++i)
    copy.set_from(i, memory, place_in_memory(state, i));
  return copy;
}

const Array& memory_of(const Tensor& tensor, Site site) {
  const Tensor::State& state = tensor.state(site);
  if (state.array) return *state.array;
  fail(error("the tensor {} was made while a function was being traced, so it has no values\n"
             "help: return it from that function; to decide by it there, use tangram::select, cond "
             "or while_loop",
             describe(state)),
       site);
}

std::string describe(const Tensor::State& state) {
  return fmt::format("{}{}{}", state.name, state.name.empty() ? "" : " ", state.type);
}

absl::StatusOr<int64_t> resolve_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) return error("finds no axis {} among {} axes", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

absl::StatusOr<int64_t> static_size(const ir::Type& type, int64_t axis) {
  if (type.shape[axis].is_static()) return type.shape[axis].size();
  return error(
      "needs a static extent on axis {} of {}\nhelp: pad_to_match a static tensor, or reshape to "
      "the size that it has",
      axis, type);
}

absl::StatusOr<Shape> resolve_shape(const Shape& given, int64_t count) {
  const auto misfit = [&] {
    return error("cannot fit {} elements into the shape {}", count, given);
  };
  Shape shape = given;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  if (!validate(ir::Type{.shape = ir::shape_of(shape)}).ok()) return misfit();
  if (open != shape.end()) {
    if (product(shape) == 0) return misfit();
    *open = count / product(shape);
  }
  if (product(shape) != count) return misfit();
  return shape;
}

Tensor make_tensor(DType dtype, const void* elements, std::size_t count, const Shape& shape,
                   Storage storage, Site site) {
  const Shape sizes = unwrap(resolve_shape(shape, static_cast<int64_t>(count)), site);
  if (storage == Storage::borrowed)
    return tensor_of(borrow(dtype, sizes, elements), sizes, row_major_strides(sizes),
                     /*is_borrowed=*/true);
  return guard_memory(site, [&] { return tensor_of(Array::copy_of(dtype, sizes, elements)); });
}

}  // namespace detail

const Tensor::State& Tensor::state(Site site) const {
  if (!state_) detail::fail(error("this Tensor is empty: nothing has been assigned to it"), site);
  if (state_->is_unset)
    detail::fail(error("the Tensor {} is empty: nothing has been assigned to it", state_->name),
                 site);
  return *state_;
}

bool Tensor::has_state() const { return state_ && !state_->is_unset; }

DType Tensor::dtype(Site site) const { return state(site).type.dtype; }
int64_t Tensor::rank(Site site) const { return state(site).type.rank(); }

Shape Tensor::shape(Site site) const {
  if (state(site).type.is_static()) return state(site).shape;
  return ir::map(ir::all_axes(rank(site)), [&](int64_t axis) { return extent(axis, site); });
}

int64_t Tensor::size(Site site) const { return product(shape(site)); }

int64_t Tensor::extent(int64_t axis, Site site) const {
  const absl::StatusOr<int64_t> resolved = detail::resolve_axis(axis, rank(site));
  if (!resolved.ok())
    detail::fail(error("{} has no axis {}", detail::describe(state(site)), axis), site);
  const ir::Extent& own = state(site).type.shape[*resolved];
  if (own.is_static()) return own.size();
  detail::fail(error("axis {} of {} has no size while the function is traced\n"
                     "help: tangram::shape_of gives it as a tensor; zeros_like, broadcasting and "
                     "-1 in a reshape need none",
                     *resolved, detail::describe(state(site))),
               site);
}

Ints Tensor::strides(Site site) const {
  return state(site).strides.empty() ? row_major_strides(shape(site)) : state(site).strides;
}

Tensor::operator bool() const {
  const State& own = state(Site());
  if (own.array && size() == 1) return item<std::complex<double>>() != 0.0;
  if (own.array)
    detail::fail(
        error("the tensor {} is not one truth value\nhelp: use tangram::any or tangram::all",
              detail::describe(own)),
        Site());
  // A conversion has no argument for the caller's line. That of the comparison is nearly as good.
  const ir::Op source = detail::Trace::is_open_for(own) ? own.value.producer() : ir::Op(nullptr);
  detail::fail(
      tangram::at(
          source ? source.location().place() : Place(),
          error("the traced tensor {} has no value yet, so it cannot be a C++ bool\n"
                "help: write tangram::cond or tangram::select in place of `if` and `?:`, "
                "tangram::while_loop in place of `while`, and &, | and ~ in place of &&, || and !",
                detail::describe(own))),
      Site());
}

int64_t Tensor::only_position(Site site) const {
  if (size(site) == 1) return 0;
  detail::fail(error("item() needs a tensor of one element, not {}", detail::describe(state(site))),
               site);
}

int64_t Tensor::position_of(const std::vector<int64_t>& index, Site site) const {
  const Shape sizes = shape(site);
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
  const Array& source = detail::memory_of(*this, site);
  Array target = borrow(dtype, {count}, values);
  for (int64_t i = 0; i < count; ++i)
    target.set_from(i, source, place_in_memory(*state_, first + i));
}

std::span<const std::byte> Tensor::memory(DType dtype, Site site) const {
  const Array& array = detail::memory_of(*this, site);
  if (array.dtype() == dtype) return {array.data(), static_cast<size_t>(array.byte_size())};
  detail::fail(error("data() cannot give {} as {}\nhelp: to_vector() converts",
                     detail::describe(state(site)), name_of(dtype)),
               site);
}

Tensor strided_view(const StridedMemory& memory, const std::shared_ptr<const void>& owner,
                    Site site) {
  const auto& [dtype, origin, shape, given] = memory;
  check_view(dtype, shape, given.empty() ? shape : given, site);
  if (product(shape) == 0) return detail::tensor_of(Array::uninitialized(dtype, shape));
  const std::optional<Ints> steps =
      steps_within(ir::kMaxElements, shape, given.empty() ? row_major_strides(shape) : given);
  if (!steps || passes::span_of(shape, *steps) > ir::kMaxElements)
    detail::fail(
        error("a view of shape {} with strides {} spans more than 2^44 elements", shape, given),
        site);
  if (!origin || reinterpret_cast<uintptr_t>(origin) % size_of(real_of(dtype)) != 0)
    detail::fail(
        error("a view of {} needs memory that is aligned for it, not {}", name_of(dtype), origin),
        site);
  const std::byte* const lowest =
      static_cast<const std::byte*>(origin) - passes::origin_of(shape, *steps) * size_of(dtype);
  return detail::tensor_of(borrow(dtype, {passes::span_of(shape, *steps)}, lowest, owner), shape,
                           *steps, /*is_borrowed=*/true);
}

StridedMemory strided_memory(const Tensor& tensor, Site site) {
  const Array& memory = detail::memory_of(tensor, site);
  return {memory.dtype(),
          memory.data() + place_in_memory(tensor.state(site), 0) * size_of(memory.dtype()),
          tensor.shape(site), tensor.strides(site)};
}

std::string to_string(const Tensor& tensor, const std::function<std::string(double)>& spell) {
  if (!tensor.has_state()) return "(empty)";
  const Tensor::State& state = tensor.state(Site());
  if (!state.array) return fmt::format("{} (traced)", state.type);
  return files::format_array(detail::array_of(tensor, Site()), format_as(state.type), spell);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  constexpr int kDefaultPrecision = 6;
  if (stream.precision() == kDefaultPrecision && (stream.flags() & std::ios::floatfield) == 0)
    return stream << to_string(tensor);
  return stream << to_string(tensor, [&](double x) {
           std::ostringstream text;
           text.flags(stream.flags());
           text.precision(stream.precision());
           text << x;
           return text.str();
         });
}

}  // namespace tangram
