#include "compiler/ir/matrix_rules.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/control_rules.h"
#include "compiler/ir/status.h"

namespace tangram::ir {
namespace {

using enum OpKind;

absl::StatusOr<Types> solve(const Type& right, const Type& matrix) {
  TG_RETURN_IF_ERROR(check_square(matrix));
  if (right.dtype == matrix.dtype &&
      first_of(right.shape, right.rank() - 1) == first_of(matrix.shape, matrix.rank() - 1))
    return Types{right};
  return error("cannot solve {} for {}", matrix, right);
}

absl::StatusOr<Types> unsplit_results(const OpSpec& spec, const Types& operands) {
  const Type& a = operands[0];
  TG_RETURN_IF_ERROR(check_matrix(a));
  if (spec.kind == TriangularSolve) return solve(a, operands[1]);
  if (spec.kind == Cholesky || spec.kind == Eigh || spec.kind == Eig)
    TG_RETURN_IF_ERROR(check_square(a));
  if ((spec.kind == Svd || spec.kind == Eigh) &&
      (!std::isfinite(spec.number("eps")) || spec.number("eps") < 0))
    return error("needs an `eps` that is finite and not negative, not {}", spec.number("eps"));

  const Extent& m = a.shape[a.rank() - 2];
  const Extent& n = a.shape.back();
  const Extent k = least(m, n);
  const auto of = [&](DType dtype, const Shape& own) {
    return Type{dtype, join(first_of(a.shape, a.rank() - 2), own)};
  };
  const DType complex = complex_of(real_of(a.dtype));
  switch (spec.kind) {
    case Lu: return Types{a, of(DType::i32, {k}), of(DType::i32, {m})};
    case Qr: return Types{of(a.dtype, {m, k}), of(a.dtype, {k, n})};
    case Svd: return Types{of(a.dtype, {m, k}), of(real_of(a.dtype), {k}), of(a.dtype, {k, n})};
    case Eigh: return Types{of(real_of(a.dtype), {n}), a};
    case Eig: return Types{of(complex, {n}), a.with(complex)};
    default: return Types{a};
  }
}

}  // namespace

absl::Status check_matrix(const Type& type) {
  // LAPACK counts a matrix's elements, and its workspace's, in 32 bits.
  constexpr int64_t kMostElements = int64_t{1} << 28;
  if (!is_inexact(type.dtype) || is_half(type.dtype))
    return error("needs f32, f64, c64 or c128, not {}", name_of(type.dtype));
  if (type.rank() < 2) return error("needs a matrix, or a batch of them, not {}", type);
  if (type.shape[type.rank() - 2].bound().value_or(1) * type.shape.back().bound().value_or(1) <=
      kMostElements)
    return absl::OkStatus();
  return error("takes matrices of up to 2^28 elements, not {}", type);
}

absl::Status check_square(const Type& type) {
  TG_RETURN_IF_ERROR(check_matrix(type));
  return type.shape[type.rank() - 2] == type.shape.back()
             ? absl::OkStatus()
             : error("needs a square matrix, not {}", type);
}

absl::StatusOr<Types> infer_matrix_types(const OpSpec& spec, Types operands) {
  if (has_block_sizes(operands)) {
    TG_RETURN_IF_ERROR(check_matrix(operands[0]));
    const Type wanted = block_sizes_for(operands[0]);
    if (!takes_block_sizes(spec.kind)) return error("takes no sizes");
    if (operands.back() != wanted)
      return error("needs sizes of {}, not {}", wanted, operands.back());
    operands.pop_back();
  }
  const size_t count = matrix_operands(spec.kind);
  const bool is_split = spec.integer("split") != 0;
  Types whole = operands;
  if (is_split && operands.size() == 2 * count) {
    whole.resize(count);
    for (size_t i = 0; i < count; ++i) {
      TG_RETURN_IF_ERROR(check_matrix(operands[2 * i]));
      if (operands[2 * i] != operands[2 * i + 1] || is_complex(operands[2 * i].dtype))
        return error("needs real parts of one type");
      whole[i] = operands[2 * i].with(complex_of(operands[2 * i].dtype));
    }
  }
  if (whole.size() != count) return error("takes {} operands, not {}", count, operands.size());
  TG_ASSIGN_OR_RETURN(Types results, unsplit_results(spec, whole));
  if (!is_split) return results;
  Types parts;
  for (const Type& type : results)
    parts.insert(parts.end(), is_complex(type.dtype) ? 2 : 1, type.with(real_of(type.dtype)));
  return parts;
}

}  // namespace tangram::ir
