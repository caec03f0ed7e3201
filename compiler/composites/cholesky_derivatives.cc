#include "compiler/composites/cholesky_derivatives.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// Of two lower triangles. Large ones go in strips of columns, which skip half the arithmetic.
Value lower_product(Value a, Value b) {
  constexpr int64_t kFewestRows = 256;
  constexpr int64_t kStrips = 4;
  if (!a.type().is_static() || a.shape().back().size() < kFewestRows) return matmul(a, b);
  const int64_t n = a.shape().back().size();
  const int64_t rows = a.rank() - 2;
  Values strips;
  for (int64_t strip = 0; strip < kStrips; ++strip) {
    const int64_t first = strip * n / kStrips;
    const auto corner = [&](Value x, int64_t last) {
      return slice_axis(slice_axis(x, rows, first, n), rows + 1, first, last);
    };
    strips.push_back(pad_axis(matmul(corner(a, n), corner(b, (strip + 1) * n / kStrips)),
                              Array::scalar(a.dtype(), 0), rows, first, 0));
  }
  return concatenate(strips, rows + 1);
}

}  // namespace

// dL = L·Φ(L⁻¹·dA·L⁻ᴴ), where Φ keeps the lower triangle and half the diagonal.
Value cholesky_tangent(Value da, Value l) {
  const Value half_way = solve_left(l, {}, hermitian_part(da));
  const Value whitened = solve_right(half_way, adjoint(l), {.lower = false});
  return lower_product(l, lower_half(l.type()) * whitened);
}

Value cholesky_cotangent(Value dl, Value l) {
  const Value upper = adjoint(l);
  const Value inner = matmul(upper, lower_triangle(dl));
  const Value half_way = solve_left(upper, {.lower = false}, lower_half(l.type()) * inner);
  return hermitian_part(solve_right(half_way, l, {}));
}

Value with_root(std::string_view callee, Value change, Value l) {
  return Builder::current().create_call(call_spec(callee), {change, l}).value()[0];
}

Value lower_triangle(Value a) { return select(where_row(Ge, a.shape()), a, 0); }

Value lower_half(const Type& type) {
  const Value triangle = convert(where_row(Ge, type.shape), type.dtype);
  return triangle - 0.5 * identity(type);
}

}  // namespace tangram::ir
