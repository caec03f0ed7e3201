#include <string_view>
#include <tuple>
#include <utility>

#include "frontends/cpp/ops/apply.h"

namespace tangram {
namespace {

using detail::Built;
using detail::Call;
using detail::common_shape;
using detail::resolve_axes;
using detail::stretch;
using detail::with;
using ir::concat;
using ir::Value;
using ir::Values;

// The last `a_axes` of `a` and `b_axes` of `b` take part in the product, and the others broadcast.
Built batched_product(Value a, int64_t a_axes, Value b, int64_t b_axes, bool contracts) {
  if (a.rank() < a_axes || b.rank() < b_axes)
    return error("needs operands with at least {} and {} axes", a_axes, b_axes);
  const auto split = [](Value x, int64_t axes) {
    const ir::Shape shape = x.shape();
    return std::pair(ir::Shape(shape.begin(), shape.end() - axes),
                     ir::Shape(shape.end() - axes, shape.end()));
  };
  TG_ASSIGN_OR_RETURN(const ir::Shape batch,
                      common_shape(split(a, a_axes).first, split(b, b_axes).first));
  const int64_t count = std::ssize(batch);
  a = stretch(a, concat(batch, split(a, a_axes).second));
  b = stretch(b, concat(batch, split(b, b_axes).second));
  ir::DotAxes axes{ir::all_axes(count), ir::all_axes(count), {}, {}};
  if (contracts)
    std::tie(axes.lhs_contracting, axes.rhs_contracting) =
        std::pair(Ints{count + a_axes - 1}, Ints{count});
  return dot_general(a, b, axes);
}

Built matrix_product(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) return error("needs operands with at least one axis");
  // With a plain matrix or vector on the right, the left's leading axes are just more rows.
  if (b.rank() <= 2) return dot_general(a, b, {{}, {}, {a.rank() - 1}, {0}});
  if (a.rank() == 1) return dot_general(a, b, {{}, {}, {0}, {b.rank() - 2}});
  return batched_product(a, 2, b, 2, /*contracts=*/true);
}

}  // namespace

Tensor matmul(const Operand& a, const Operand& b) {
  return Call("matmul", {a, b}).one([](const Values& v) { return matrix_product(v[0], v[1]); });
}

Tensor dot_general(const Operand& lhs, const Operand& rhs, const DotAxes& axes) {
  const auto build = [](const Values& v, const DotAxes& axes) -> Built {
    ir::DotAxes resolved;
    TG_ASSIGN_OR_RETURN(resolved.lhs_batch, resolve_axes(axes.lhs_batch, v[0].rank()));
    TG_ASSIGN_OR_RETURN(resolved.rhs_batch, resolve_axes(axes.rhs_batch, v[1].rank()));
    TG_ASSIGN_OR_RETURN(resolved.lhs_contracting, resolve_axes(axes.lhs_contracting, v[0].rank()));
    TG_ASSIGN_OR_RETURN(resolved.rhs_contracting, resolve_axes(axes.rhs_contracting, v[1].rank()));
    return dot_general(v[0], v[1], resolved);
  };
  return Call("dot_general", {lhs, rhs}).one(with(axes), build);
}

Tensor dot(const Operand& a, const Operand& b) {
  return Call("dot", {a, b}).one([](const Values& v) {
    return batched_product(v[0], 1, v[1], 1, /*contracts=*/true);
  });
}

Tensor matvec(const Operand& matrix, const Operand& x) {
  return Call("matvec", {matrix, x}).one([](const Values& v) -> Built {
    // One matrix for many vectors is one product.
    if (v[0].rank() == 2 && v[1].rank() > 1)
      return dot_general(v[1], v[0], {{}, {}, {v[1].rank() - 1}, {1}});
    return batched_product(v[0], 2, v[1], 1, /*contracts=*/true);
  });
}

Tensor outer(const Operand& a, const Operand& b) {
  return Call("outer", {a, b}).one([](const Values& v) {
    return batched_product(v[0], 1, v[1], 1, /*contracts=*/false);
  });
}

Tensor cross(const Operand& a, const Operand& b) {
  return Call("cross", {a, b}).one([](const Values& v) -> Built {
    for (Value x : v) {
      if (x.rank() == 0 || x.shape().back() != ir::Extent(3))
        return error("needs operands whose last axes have size 3");
    }
    TG_ASSIGN_OR_RETURN(const ir::Shape shape, common_shape(v[0].shape(), v[1].shape()));
    TG_RETURN_IF_ERROR(detail::require_possible({v[0].dtype(), shape}));
    const int64_t last = std::ssize(shape) - 1;
    const auto part = [&](int64_t side, int64_t i) {
      return slice_axis(stretch(v[side], shape), last, i, i + 1);
    };
    const auto minor = [&](int64_t i, int64_t j) {
      return part(0, i) * part(1, j) - part(0, j) * part(1, i);
    };
    return ir::concatenate({minor(1, 2), minor(2, 0), minor(0, 1)}, last);
  });
}

}  // namespace tangram
