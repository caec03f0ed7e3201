// What the public ops share: the way from operands to values, and from failures to messages.

#ifndef FRONTENDS_CPP_OPS_APPLY_H_
#define FRONTENDS_CPP_OPS_APPLY_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "compiler/ir/op_builders.h"
#include "compiler/support/status.h"
#include "frontends/cpp/op_key.h"
#include "frontends/cpp/state.h"
#include "tangram/ops.h"

namespace tangram::detail {

using Built = absl::StatusOr<ir::Value>;

template <typename... Parameters>
std::tuple<const Parameters&...> with(const Parameters&... parameters) {
  return {parameters...};
}

// How an op is built: by a lambda, or by `with(parameters...)` and a lambda that takes those last.
// If the lambda captures nothing, the graph follows from the parameters and the operands' types,
// and a repeat of the op outside a trace need not call it: see remembered.h.
template <typename Build, typename... Parameters>
class Recipe {
 public:
  explicit Recipe(Build build) : build_(build) {}
  Recipe(std::tuple<const Parameters&...> parameters, Build build)
      : parameters_(std::move(parameters)), build_(build) {}

  OpKey key() const {
    return std::apply([&](const auto&... own) { return OpKey(build_, own...); }, parameters_);
  }
  auto operator()(const auto& operands) const {
    return std::apply([&](const auto&... own) { return build_(operands, own...); }, parameters_);
  }

 private:
  std::tuple<const Parameters&...> parameters_;
  Build build_;
};

// An op's operands as tensors.
struct Call {
  // `peers` are promoted to one element type. `others`, such as indices, follow them as they are.
  Call(std::string_view name, const std::vector<Operand>& peers,
       const std::vector<Operand>& others = {});
  Call(std::string_view name, const Tensors& peers, Site site);

  // For an op that chooses its result's type, which is then never weak. Its peers are rounded to
  // their common type, f16 and bf16 too.
  Call&& typed() &&;

  // The peers' common type.
  DType dtype() const { return dtype_; }
  // The peers, and then the others.
  const Tensors& operands() const { return operands_; }

  // These take what makes a Recipe. Its `build` fails, as shape rules do, with words that read on
  // from the op's name.
  Tensors all(const auto&... parts) const {
    const Recipe recipe(parts...);
    return make_all(recipe.key(), recipe);
  }
  Tensor one(const auto&... parts) const {
    const Recipe recipe(parts...);
    return make_one(recipe.key(), /*broadcasts=*/false, recipe);
  }
  // With the operands broadcast against one another.
  Tensor elementwise(const auto&... parts) const {
    const Recipe recipe(parts...);
    return make_one(recipe.key(), /*broadcasts=*/true, recipe);
  }
  // `build` gets the value of the first operand alone.
  Tensor unary(const auto&... parts) const {
    const Recipe recipe(parts...);
    return make_one(recipe.key(), /*broadcasts=*/false,
                    [&](const ir::Values& values) { return recipe(values[0]); });
  }

 private:
  using AllBuilt = absl::StatusOr<ir::Values>;

  Tensors make_all(OpKey&& key, absl::FunctionRef<AllBuilt(const ir::Values&)> build) const;
  Tensor make_one(OpKey&& key, bool broadcasts,
                  absl::FunctionRef<Built(const ir::Values&)> build) const;
  void promote(const std::vector<Operand>& peers);
  DType working_dtype() const;

  std::string_view name_;
  Site site_;
  Tensors operands_;
  size_t peers_ = 0;
  DType dtype_ = DType::f64;
  bool is_weak_ = false;
  // A peer would be rounded to f16 or bf16, so the op works in f32 and rounds its results instead.
  bool is_widened_ = false;
};

// An op of one operand.
Tensor apply(std::string_view name, const Operand& x, const auto&... parts) {
  return Call(name, {x}).unary(parts...);
}

// `written`, with a number made a tensor of the type of `x`.
Operand written_into(const Operand& x, const Operand& written);

// Refuses a number that `dtype` does not hold. A tensor is returned as it is.
Tensor as_tensor(const Operand& operand, DType dtype);

// ---- NumPy's conventions

absl::StatusOr<Ints> resolve_axes(Ints axes, int64_t rank);
// Distinct axes of `x`.
absl::StatusOr<Ints> resolve_axes(const Axes& axes, ir::Value x);
absl::StatusOr<ir::Shape> common_shape(ir::Shape a, ir::Shape b);
// Aligns the last axes. `shape` has at least as many as `x`.
ir::Value stretch(ir::Value x, const ir::Shape& shape);

absl::Status require_inexact(DType dtype);
// An op that the builder refuses gives a stand-in of any rank. So code that goes on to count its
// result's axes asks this first.
absl::Status require_possible(const ir::Type& type);
// For an op that returns a vector of `count` tensors, each of which is an op in the graph.
absl::Status require_few_parts(int64_t count);
// What is written into `x` takes its type, unless that is of a lower kind.
Built as_elements_of(ir::Value x, ir::Value written);
// Null for Combine::set.
std::optional<ir::OpKind> combiner_for(Combine combine);

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_OPS_APPLY_H_
