// What the public ops share: the way from operands to values, and from failures to messages.

#ifndef FRONTENDS_CPP_OPS_APPLY_H_
#define FRONTENDS_CPP_OPS_APPLY_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/op_builders.h"
#include "compiler/support/status.h"
#include "frontends/cpp/state.h"
#include "tangram/ops.h"

namespace tangram::detail {

using Built = absl::StatusOr<ir::Value>;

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

  // `build` fails, as shape rules do, with words that read on from the op's name.
  Tensors all(absl::FunctionRef<absl::StatusOr<ir::Values>(const ir::Values&)> build) const;
  Tensor one(absl::FunctionRef<Built(const ir::Values&)> build) const;
  // With the operands broadcast against one another.
  Tensor elementwise(absl::FunctionRef<Built(const ir::Values&)> build) const;

 private:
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
Tensor apply(std::string_view name, const Operand& x, absl::FunctionRef<Built(ir::Value)> build);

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
