// Holds the values of shaped tensors to their types.

#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/status.h"
#include "frontends/cpp/state.h"
#include "tangram/shaped_creation.h"
#include "tangram/shapes.h"

namespace tangram::detail {
namespace {

// Such as "f32[batch, 3, ?]".
std::string spell(const rules::Type& type) {
  std::vector<std::string> extents;
  for (const Dim& dim : std::span(type.dims).first(type.rank)) {
    if (dim.is_number()) {
      extents.push_back(std::to_string(dim.size));
    } else {
      extents.emplace_back(dim.is_name() ? dim.name : "?");
    }
  }
  return fmt::format("{}[{}]", name_of(type.dtype), fmt::join(extents, ", "));
}

bool has_shape(const ir::Shape& shape, const rules::Type& type) {
  if (!type.is_valid() || std::ssize(shape) != type.rank) return false;
  for (int axis = 0; axis < type.rank; ++axis) {
    if (type[axis].is_number() && shape[axis] != type[axis].size) return false;
    for (int other = 0; other < axis && type[axis].is_name(); ++other) {
      if (type[other] == type[axis] && shape[other] != shape[axis]) return false;
    }
  }
  return true;
}

bool conforms(const Tensor::State& state, const rules::Type& type) {
  return (state.type.dtype == type.dtype || gives_way_to(type.dtype, state)) &&
         has_shape(state.type.shape, type);
}

// A weak tensor would give way to the next one that it meets, against the rule for its C++ type.
Tensor strengthened(const Tensor& tensor, DType dtype, Site site) {
  return tensor.state(site).is_weak ? convert({tensor, site}, dtype) : tensor;
}

}  // namespace

Tensor conformed(const Tensor& tensor, const rules::Type& type, Site site) {
  const Tensor::State& state = tensor.state(site);
  if (conforms(state, type)) return strengthened(tensor, type.dtype, site);
  fail(error("the tensor {} does not have the shaped type {}{}", describe(state), spell(type),
             state.type.dtype == type.dtype ? "" : "\nhelp: tangram::convert changes its elements"),
       site);
}

Tensor conformed(const Tensor& tensor, const rules::Type& type, const Path& path) {
  if (!tensor.has_state()) return tensor;
  const Tensor::State& state = tensor.state(Site());
  if (conforms(state, type)) return strengthened(tensor, type.dtype, Site());
  fail(error("{} has the shaped type {}, so it cannot hold {}\nhelp: where a function changes the "
             "shape or the element type of a structure's tensors, give it plain Tensors",
             path.spell("value"), spell(type), state.type),
       Site());
}

void require_one_extent_for_each_name(std::initializer_list<Declared> tensors, Site site) {
  struct Use {
    const Dim* name;
    const ir::Extent* extent;
    const Declared* in;
  };
  std::vector<Use> uses;
  for (const Declared& own : tensors) {
    if (!own.tensor || !own.tensor->has_state()) continue;
    const ir::Type& actual = own.tensor->state(site).type;
    for (int axis = 0; axis < own.type->rank; ++axis) {
      const Dim& dim = (*own.type)[axis];
      if (!dim.is_name()) continue;
      const auto first =
          std::ranges::find_if(uses, [&](const Use& use) { return *use.name == dim; });
      if (first == uses.end()) {
        uses.push_back({&dim, &actual.shape[axis], &own});
      } else if (*first->extent != actual.shape[axis]) {
        fail(error("the extent `{}` is {} in a tensor of type {}, but {} in one of type {}",
                   std::string_view(dim.name), *first->extent, spell(*first->in->type),
                   actual.shape[axis], spell(*own.type)),
             site);
      }
    }
  }
}

Tensor placeholder_for(const rules::Type& type, Site site) {
  std::vector<Extent> shape;
  for (const Dim& dim : std::span(type.dims).first(type.rank)) {
    if (dim.is_dynamic())
      fail(error("a placeholder of type {} needs a name for its dynamic extent", spell(type)),
           site);
    shape.push_back(dim.is_name() ? Extent(dim.name) : Extent(dim.size));
  }
  return placeholder(shape, type.dtype, site);
}

}  // namespace tangram::detail
