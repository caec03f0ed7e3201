// StableHLO's Cholesky and triangular solve, and the calls to LAPACK that JAX makes on the CPU.

#include <absl/strings/strip.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "compiler/composites/householder.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/composites/ordering.h"
#include "compiler/composites/origins.h"
#include "compiler/composites/tridiagonal.h"
#include "frontends/stablehlo/ops.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;
using Built = absl::StatusOr<Values>;
using enum ir::OpKind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// LAPACK's flags are letters, by their ASCII codes.
absl::StatusOr<char> flag(const SourceOp& op, std::string_view name, std::string_view letters) {
  TG_ASSIGN_OR_RETURN(const int64_t code, op.get<int64_t>({name}));
  if (std::ranges::count(letters, code) > 0) return static_cast<char>(code);
  return error("is supported only with one of {} as `{}`, not the code {}", letters, name, code);
}

// Whether it is x + xᴴ, or a real multiple of that, as JAX makes ahead of a factorization.
bool is_plainly_hermitian(Value a) {
  if (a.is(Mul) || a.is(Div)) {
    const std::optional<Array> factor = splat_of(a.producer().rhs());
    if (!factor || factor->complex(0).imag() != 0) return false;
    a = a.producer().lhs();
  }
  if (!a.is(Add)) return false;
  const ir::Origin mirror = ir::Origin::of(a.producer().rhs());
  const ir::Origin own = ir::Origin::of(a.producer().lhs());
  Ints swapped = own.axes;
  std::swap(swapped[a.rank() - 2], swapped.back());
  return mirror.value == own.value && mirror.axes == swapped &&
         (mirror.is_conjugated != own.is_conjugated) == is_complex(a.dtype());
}

// The Hermitian matrix that one triangle stands for.
Value mirrored(Value a, bool lower) {
  if (is_plainly_hermitian(a)) return a;
  const Value both = select(ir::where_row(lower ? Ge : Le, a.shape()), a, adjoint(a));
  if (!is_complex(a.dtype())) return both;
  return select(ir::where_row(Eq, a.shape()), convert(real(a), a.dtype()), both);
}

// For a result that the call does not compute.
Value unset(const SourceOp& op, size_t result) { return ir::full(op.results[result], kNaN); }

absl::StatusOr<Value> cholesky_of_triangle(Value a, bool lower) {
  TG_RETURN_IF_ERROR(check_square(a.type()));
  const Value factor = factorize(ir::kCholesky, mirrored(a, lower))[0];
  return lower ? factor : adjoint(factor);
}

absl::Status check_scales(Value a, Value scales) {
  if (scales.rank() == a.rank() - 1 && scales.dtype() == a.dtype() &&
      first_of(scales.shape(), a.rank() - 2) == first_of(a.shape(), a.rank() - 2) &&
      scales.shape().back().is_static() &&
      scales.shape().back().size() <= least(rows_of(a), columns_of(a)).size())
    return absl::OkStatus();
  return error("needs no more scales than columns or rows, not {} for {}", scales.type(), a.type());
}

// These leave out the last result, LAPACK's status. A failure shows as NaN in the others instead.

Built import_potrf(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const char triangle, flag(op, "uplo", "LU"));
  const Value a = op.operands[0];
  TG_ASSIGN_OR_RETURN(const Value factor, cholesky_of_triangle(a, triangle == 'L'));
  return Values{select(ir::where_row(triangle == 'L' ? Ge : Le, a.shape()), factor, a)};
}

Built import_getrf(const SourceOp& op) {
  const Values lu = factorize(ir::kLu, op.operands[0]);
  return Values{lu[0], lu[1] + 1};
}

Built import_gesdd(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const char mode, flag(op, "mode", "ASN"));
  const Values svd = factorize(ir::kSvd, op.operands[0]);
  if (mode == 'N') return Values{unset(op, 0), svd[1], unset(op, 2), unset(op, 3)};
  if (mode == 'S') return Values{unset(op, 0), svd[1], svd[0], svd[2]};
  const Value unused = unset(op, 0);
  TG_ASSIGN_OR_RETURN(const Value u, completed(svd[0]));
  TG_ASSIGN_OR_RETURN(const Value v, completed(adjoint(svd[2])));
  return Values{unused, svd[1], u, adjoint(v)};
}

Built import_heevd(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const char triangle, flag(op, "uplo", "LU"));
  TG_RETURN_IF_ERROR(check_square(op.operands[0].type()));
  const Values eigen = factorize(ir::kEigh, mirrored(op.operands[0], triangle == 'L'));
  return Values{eigen[1], eigen[0]};
}

// The rows of V⁻¹, scaled as LAPACK does: to unit length, with the largest element real.
Value left_eigenvectors(Value right) {
  const Value left = adjoint(solve_with_lu(factorize(ir::kLu, right), ir::identity(right.type())));
  const int64_t down = left.rank() - 2;
  const Value sizes = abs(left);
  const Value largest =
      by_column(first_extremum(ReduceMax, sizes, {down}, DType::i32), left.shape());
  const Value lengths = by_column(sqrt(sum(sizes * sizes, {down})), left.shape());
  return left * conj(sign(take_along_axis(left, largest, down))) / convert(lengths, left.dtype());
}

Values in_lapack_form(Value eigenvalues, Value a) {
  return is_complex(a.dtype()) ? Values{eigenvalues} : Values{real(eigenvalues), imag(eigenvalues)};
}

Built import_geev(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const char left, flag(op, "compute_left", "NV"));
  const Value a = op.operands[0];
  TG_RETURN_IF_ERROR(check_square(a.type()));
  const Values eigen = factorize(ir::kEig, a);
  return concat(
      in_lapack_form(eigen[0], a),
      Values{left == 'V' ? left_eigenvectors(eigen[1]) : full_like(eigen[1], kNaN), eigen[1]});
}

Built import_gees(const SourceOp& op) {
  TG_RETURN_IF_ERROR(flag(op, "sort", "N").status());
  const Value a = op.operands[0];
  TG_RETURN_IF_ERROR(check_square(a.type()));
  const Values schur = factorize(ir::kSchur, a);
  return concat(schur, in_lapack_form(factorize(ir::kEig, schur[0])[0], a),
                Values{ir::full(op.results.back(), 0)});
}

Built import_gehrd(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t low, op.get<int64_t>({"low"}));
  TG_ASSIGN_OR_RETURN(const int64_t high, op.get<int64_t>({"high"}));
  if (low != 1 || rows_of(op.operands[0]) != high)
    return error("is supported only on whole matrices");
  return hessenberg_form(op.operands[0]);
}

// A Hermitian matrix's Hessenberg form is tridiagonal. The upper triangle's is that of the lower,
// with everything in reverse.
Built import_hetrd(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const char triangle, flag(op, "uplo", "LU"));
  TG_RETURN_IF_ERROR(check_square(op.operands[0].type()));
  const int64_t down = op.operands[0].rank() - 2;
  const auto flipped = [&](Value x) {
    return triangle == 'L' ? x : reverse(x, ir::axes_between(down, x.rank()));
  };
  const Value a = flipped(op.operands[0]);
  TG_ASSIGN_OR_RETURN(const Values form, hessenberg_form(mirrored(a, /*lower=*/true)));
  const int64_t n = rows_of(a).size();
  const Value below = slice_axis(slice_axis(form[0], down, 1, n), down + 1, 0, n - 1);
  return ir::map(Values{select(ir::where_row(Ge, a.shape()), form[0], a),
                        real(diagonal_of(form[0])), real(diagonal_of(below)), form[1]},
                 flipped);
}

Built import_gtsv(const SourceOp& op) {
  const Values& all = op.operands;
  TG_ASSIGN_OR_RETURN(const Value x,
                      (ir::Tridiagonal{all[0], all[1], all[2]}.solve(all[3], false)));
  return Values{unset(op, 0), unset(op, 1), unset(op, 2), x};
}

// These have no status.

Built import_perturbed_gtsv(const SourceOp& op) {
  const Values& all = op.operands;
  TG_ASSIGN_OR_RETURN(const Value x, (ir::Tridiagonal{all[0], all[1], all[2]}.solve(all[3], true)));
  return Values{x};
}

Built import_geqp3(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Values qr, pivoted_qr(op.operands[0], not_equal(op.operands[1], 0)));
  return Values{qr[0], qr[1] + 1, qr[2]};
}

Built import_ormqr(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const bool is_left, op.is_set("left"));
  TG_ASSIGN_OR_RETURN(const bool is_adjoint, op.is_set("transpose"));
  const Value a = op.operands[0];
  const Value scales = op.operands[1];
  TG_RETURN_IF_ERROR(check_scales(a, scales));
  TG_RETURN_IF_ERROR(check_matrix(op.operands[2].type()));
  const Value c = is_left ? op.operands[2] : adjoint(op.operands[2]);
  if (c.type() != resized(a, rows_of(a), columns_of(c)))
    return error("cannot apply the reflections in {} to {}", a.type(), op.operands[2].type());
  const ir::Reflectors q{with_size(a, rows_of(a), scales.shape().back()), scales};
  return Values{is_left ? q.times(c, is_adjoint) : adjoint(q.times(c, !is_adjoint))};
}

Built import_trsm(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const char side, flag(op, "side", "LR"));
  TG_ASSIGN_OR_RETURN(const char triangle, flag(op, "uplo", "LU"));
  TG_ASSIGN_OR_RETURN(const char operation, flag(op, "trans_x", "NTC"));
  TG_ASSIGN_OR_RETURN(const char diagonal, flag(op, "diag", "NU"));
  TG_ASSIGN_OR_RETURN(
      const Value x,
      triangular_solve(
          op.operands[0], op.operands[1],
          {{triangle == 'L', diagonal == 'U'}, side == 'L', operation != 'N', operation == 'C'}));
  return Values{x};
}

// A qr keeps no reflectors, so they are recovered from its Q. Most graphs read only R, and give the
// rest to orgqr. The functions below find their way back to the qr, and that work then has no use.
Built geqrf_of(Value a) {
  const Values qr = factorize(ir::kQr, a);
  TG_ASSIGN_OR_RETURN(const auto recovered, ir::RecoveredReflectors::of(qr[0]));
  const ir::Reflectors reflectors = recovered.as_in_lapack();
  const auto padded = [&](Value part) { return with_size(part, rows_of(a), columns_of(a)); };
  const Value r = padded(qr[1]);
  return Values{select(ir::where_row(Le, a.shape()), r, padded(reflectors.vectors)),
                reflectors.scales};
}

Built import_geqrf(const SourceOp& op) { return geqrf_of(op.operands[0]); }

// What `a` was cut or padded from, if that has moved no element. Otherwise `a`.
Value before_resizing(Value a) {
  const auto is_all = [&](ir::Key<Ints> key, int64_t number) {
    return a.producer().get(key) == Ints(a.rank(), number);
  };
  const bool is_in_place =
      (a.is(Slice) && is_all(ir::attr::start, 0) && is_all(ir::attr::stride, 1)) ||
      (a.is(Pad) && is_all(ir::attr::low, 0) && is_all(ir::attr::interior, 0));
  return is_in_place ? a.producer().input() : a;
}

// The R of a qr, padded, if `packed` has that above something else. Otherwise null.
Value upper_part_of(Value packed) {
  if (!packed.is(Select) || packed.producer().input() != ir::where_row(Le, packed.shape()))
    return {};
  const Value r = packed.producer().operand(1);
  return calls(before_resizing(r).producer(), ir::kQr) ? r : Value();
}

Built import_orgqr(const SourceOp& op) {
  const Value a = op.operands[0];
  const Value scales = op.operands[1];
  const ir::Extent n = columns_of(a);
  TG_RETURN_IF_ERROR(check_scales(a, scales));
  if (n.size() > rows_of(a).size())
    return error("needs no more columns than rows, not {}", a.type());
  const ir::Extent k = scales.shape().back();
  const Value packed = before_resizing(a);
  if (const Value r = upper_part_of(packed); r && rows_of(packed) == rows_of(a)) {
    const ir::Op qr = before_resizing(r).producer();
    TG_ASSIGN_OR_RETURN(const Values own, geqrf_of(qr.input()));
    if (own == Values{packed, scales}) {
      TG_ASSIGN_OR_RETURN(const Value q, extended(qr.result(), qr.result(), n));
      return Values{q};
    }
  }
  return Values{ir::Reflectors{with_size(a, rows_of(a), k), scales}.product(n)};
}

// Whether `mask` is row − 1 ≥ column, as JAX spells what lies below the diagonal.
bool is_below_diagonal(Value mask) {
  while (mask.is(BroadcastInDim)) {
    const Ints axes = mask.producer().get(ir::attr::axes);
    const Value source = mask.producer().input();
    if (axes.size() < 2 ||
        ir::all_after(axes, axes.size() - 2) != Ints{mask.rank() - 2, mask.rank() - 1} ||
        rows_of(source) != rows_of(mask) || columns_of(source) != columns_of(mask))
      return false;
    mask = source;
  }
  if (!mask.is(Ge) || !mask.producer().lhs().is(Add)) return false;
  const ir::Op rows = mask.producer().lhs().producer();
  const auto counts = [](Value x, int64_t axis) {
    return (x.dtype() == DType::i32 || x.dtype() == DType::i64) && x.is(Iota) &&
           x.producer().get(ir::attr::axis) == axis;
  };
  return counts(rows.lhs(), mask.rank() - 2) && is_splat(rows.rhs(), -1) &&
         counts(mask.producer().rhs(), mask.rank() - 1);
}

struct Routine {
  Built (*import)(const SourceOp&);
  size_t operands;
  size_t fewest_results;
  bool has_status = true;
  size_t matrix = 0;  // The operand that is checked to be one.
};

// Null if it is not supported.
const Routine* find_routine(std::string_view target) {
  static const auto* const routines = new absl::flat_hash_map<std::string_view, Routine>{
      {"gees", {import_gees, 1, 5}},          {"geev", {import_geev, 1, 4}},
      {"gehrd", {import_gehrd, 1, 3}},        {"geqp3", {import_geqp3, 2, 3, false}},
      {"geqrf", {import_geqrf, 1, 2, false}}, {"gesdd", {import_gesdd, 1, 5}},
      {"gesvd", {import_gesdd, 1, 5}},        {"getrf", {import_getrf, 1, 3}},
      {"gtsv", {import_gtsv, 4, 5, true, 3}}, {"heevd", {import_heevd, 1, 3}},
      {"hetrd", {import_hetrd, 1, 5}},        {"orgqr", {import_orgqr, 2, 1, false}},
      {"ormqr", {import_ormqr, 3, 1, false}}, {"potrf", {import_potrf, 1, 2}},
      {"syevd", {import_heevd, 1, 3}},        {"sytrd", {import_hetrd, 1, 5}},
      {"trsm", {import_trsm, 2, 1, false}},   {"ungqr", {import_orgqr, 2, 1, false}},
      {"unmqr", {import_ormqr, 3, 1, false}}};
  static constexpr Routine kPerturbed{import_perturbed_gtsv, 4, 1, false, 3};
  if (target == "tridiagonal_solve_perturbed_ffi") return &kPerturbed;
  if (!absl::ConsumePrefix(&target, "lapack_") || !absl::ConsumeSuffix(&target, "_ffi") ||
      target.find_first_of("sdcz") != 0)
    return nullptr;
  const auto found = routines->find(target.substr(1));
  return found == routines->end() ? nullptr : &found->second;
}

absl::StatusOr<Value> import_cholesky(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const bool lower, op.is_set("lower"));
  return cholesky_of_triangle(op.operands[0], lower);
}

absl::StatusOr<Value> import_triangular_solve(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const std::string operation, op.get<std::string>({"transpose_a"}));
  if (operation != "NO_TRANSPOSE" && operation != "TRANSPOSE" && operation != "ADJOINT")
    return error("has the unknown transposition {}", operation);
  TG_ASSIGN_OR_RETURN(const bool lower, op.is_set("lower"));
  TG_ASSIGN_OR_RETURN(const bool unit, op.is_set("unit_diagonal"));
  TG_ASSIGN_OR_RETURN(const bool left, op.is_set("left_side"));
  return triangular_solve(
      op.operands[0], op.operands[1],
      {{lower, unit}, left, operation != "NO_TRANSPOSE", operation == "ADJOINT"});
}

}  // namespace

Value without_unread_reflectors(Value is_unread, Value a) {
  if (a.rank() < 2 || !is_below_diagonal(is_unread)) return a;
  const Value packed = before_resizing(a);
  const Value r = upper_part_of(packed);
  if (!r) return a;
  if (packed == a) return r;
  ir::Values operands = a.producer().operands();
  operands[0] = r;
  return ir::Builder::current().create(a.producer().spec(), operands);
}

Value without_unread_triangle(Value a) {
  if (a.rank() < 2) return a;
  const ir::Origin lower = ir::Origin::of(a, ir::Triangle{});
  const bool is_root = lower.is_result(ir::kCholesky, 0) && lower.is_in_order() &&
                       !lower.is_conjugated && lower.value.type() == a.type();
  if (!is_root || !is_splat(ir::Origin::of(a, ir::Triangle{.lower = false, .unit = true}).value, 0))
    return a;
  return part_where_row(Ge, lower.value);
}

bool is_matrix_call(std::string_view target) { return find_routine(target) != nullptr; }

absl::StatusOr<Values> import_matrix_call(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const std::string target, op.get<std::string>({"call_target_name"}));
  const Routine* routine = find_routine(target);
  if (op.operands.size() != routine->operands || op.results.size() < routine->fewest_results)
    return error("to @{} has the wrong number of operands or results", target);
  const Value a = op.operands[routine->matrix];
  TG_RETURN_IF_ERROR(check_matrix(a.type()));
  if (!rows_of(a).is_static() || !columns_of(a).is_static())
    return error("to @{} needs matrices of static extents", target);
  // A call gets memory, so its layouts say which matrix LAPACK sees. The innermost axis is first.
  TG_ASSIGN_OR_RETURN(const Ints layouts, op.list({"operand_layouts"}));
  size_t first = 0;
  for (const Value before : first_of(op.operands, routine->matrix)) first += before.rank();
  if (first < layouts.size() && layouts[first] != a.rank() - 2)
    return error("is supported only with column-major `operand_layouts`");
  TG_ASSIGN_OR_RETURN(Values results, routine->import(op));
  if (routine->has_status) results.push_back(ir::full(op.results.back(), 0));
  return results;
}

Imports matrix_imports() {
  return {
      {"stablehlo.cholesky", {1, import_cholesky}},
      {"stablehlo.triangular_solve", {2, import_triangular_solve}},
  };
}

}  // namespace tangram::stablehlo
