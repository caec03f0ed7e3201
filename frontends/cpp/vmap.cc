#include "tangram/vmap.h"

#include <fmt/ranges.h>

#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>

#include "compiler/ad/batching/batch.h"
#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/run_passes.h"
#include "frontends/cpp/tracer.h"

namespace tangram::detail {
namespace {

Closure batched(const Closure& closure, const Ints& mapped, const ir::Extent& size, Site site) {
  return {program_of(
              run_passes(site, [&] { return ad::batch(closure.program->function, mapped, size); })),
          closure.captured};
}

template <typename Axis>
std::vector<Axis> one_for_each(const std::vector<Axis>& axes, size_t count, std::string_view option,
                               std::string_view what, Site site) {
  if (axes.size() == 1) return std::vector<Axis>(count, axes[0]);
  if (axes.size() == count) return axes;
  fail(error("vmap needs one entry of `{}`, or one for each of the {} {}, not {}", option, count,
             what, axes.size()),
       site);
}

int64_t axis_in(const Tensor& tensor, int64_t axis, std::string_view role, Site site) {
  const absl::StatusOr<int64_t> resolved = resolve_axis(axis, tensor.rank(site));
  if (resolved.ok()) return *resolved;
  fail(error("vmap finds no axis {} in the {} {}", axis, role, describe(tensor.state(site))), site);
}

}  // namespace

Batch::Batch(const std::vector<Tensors>& arguments, const VmapOptions& options, Site site)
    : out_axes_(options.out_axes), site_(site) {
  const auto in_axes =
      one_for_each(options.in_axes, arguments.size(), "in_axes", "arguments", site);
  std::string first;
  ir::Extent size = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const Tensor& tensor : arguments[i]) {
      tensors_.push_back(tensor);
      examples_.push_back(tensor);
      const std::optional<int64_t> given = in_axes[i];
      if (!given) continue;

      const Tensor::State& state = tensor.state(site);
      if (state.shape.empty()) {
        fail(error("vmap finds no axis {} in the argument {}, which is number {}\nhelp: give "
                   "tangram::unmapped in `in_axes` for an argument that all batch elements share",
                   *given, describe(state), i),
             site);
      }
      const int64_t axis = axis_in(tensor, *given, "argument", site);
      const std::string own = fmt::format("axis {} of {} in argument {}", axis, describe(state), i);
      if (mapped_.empty()) std::tie(size, first) = std::pair(state.type.shape[axis], own);
      if (state.type.shape[axis] != size) {
        fail(error("vmap cannot map {} together with {}\nhelp: give tangram::unmapped in `in_axes` "
                   "for an argument that all batch elements share",
                   first, own),
             site);
      }
      mapped_.push_back(std::ssize(tensors_) - 1);
      if (axis != 0)
        tensors_.back() = transpose({tensor, site}, ir::with_first(axis, state.type.rank()));
      examples_.back() = example_like(
          state, ir::pick(state.type.shape, ir::other_axes(state.type.rank(), Ints{axis})));
    }
  }
  if (mapped_.empty()) fail(error("vmap needs a tensor to map over"), site);
}

Tensors Batch::call(const Closure& closure) const {
  const ir::Extent size = tensors_[mapped_[0]].state(site_).type.shape[0];
  Tensors results = detail::call(batched(closure, mapped_, size, site_), tensors_, site_);
  const Ints out_axes =
      one_for_each(out_axes_, results.size(), "out_axes", "tensors of the result", site_);
  for (size_t i = 0; i < results.size(); ++i) {
    const int64_t axis = axis_in(results[i], out_axes[i], "result", site_);
    if (axis != 0)
      results[i] = transpose({results[i], site_},
                             ir::inverse_permutation(ir::with_first(axis, results[i].rank())));
  }
  return results;
}

// Each index is mapped alone, so that what depends on only some of them is computed once for those.
Tensors call_at_each_index(const Closure& closure, const Shape& shape, Site site) {
  if (const size_t taken = explicit_arguments(closure).size(); taken != shape.size()) {
    fail(error("the index function takes {} indices, but the shape {} has {} axes", taken, shape,
               shape.size()),
         site);
  }
  check(validate(ir::Type{DType::i64, ir::shape_of(shape)}), site);
  Tensors indices;
  for (int64_t size : shape) indices.push_back(iota({size}, 0, DType::i64, site));
  Closure all = closure;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis)
    all = batched(all, {axis}, shape[axis], site);
  return call(all, indices, site);
}

Tensors call_on_each_element(const Closure& closure, const Tensors& tensors, Site site) {
  ir::Shape common;
  for (const Tensor& tensor : tensors) {
    const absl::StatusOr<ir::Shape> wider = common_shape(common, tensor.state(site).type.shape);
    if (!wider.ok()) fail(error("zip_with {}", wider.status().message()), site);
    common = *wider;
  }
  const Tensors spread = ir::map(tensors, [&](const Tensor& tensor) {
    if (tensor.state(site).type.shape == common) return tensor;
    // The others lend their extents.
    return record(ir::concat(Tensors{tensor}, tensors), site, [&](const ir::Values& values) {
      return ir::Values{stretch(values[0], common)};
    })[0];
  });
  Closure all = closure;
  for (const ir::Extent& size : std::views::reverse(common))
    all = batched(all, ir::all_axes(std::ssize(tensors)), size, site);
  return call(all, spread, site);
}

Tensor scalar_like(const Tensor& tensor, Site site) { return example_like(tensor.state(site), {}); }

}  // namespace tangram::detail
