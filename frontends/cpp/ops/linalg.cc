#include "tangram/linalg.h"

#include <cmath>
#include <string_view>

#include "compiler/ad/linearize.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/composites/two_by_two.h"
#include "frontends/cpp/ops/apply.h"

namespace tangram {
namespace {

using detail::Built;
using detail::Call;
using detail::Tensors;

using ir::Value;
using ir::Values;

Tensor of_square(std::string_view name, const Operand& a, absl::FunctionRef<Built(Value)> build) {
  return detail::apply(name, a, [&](Value x) -> Built {
    TG_RETURN_IF_ERROR(check_square(x.type()));
    return build(x);
  });
}

// `build` gets matrices of one batch. A vector `b` becomes a column or, if it is on the left, a
// row.
Tensor with_right_side(std::string_view name, const Operand& a, const Operand& b, bool is_column,
                       absl::FunctionRef<Built(Value, Value)> build) {
  return Call(name, {a, b}).one([&](Values v) -> Built {
    TG_RETURN_IF_ERROR(check_matrix(v[0].type()));
    const bool is_vector = v[1].rank() == 1;
    if (is_vector)
      v[1] =
          reshape(v[1], is_column ? ir::Shape{v[1].shape()[0], 1} : ir::Shape{1, v[1].shape()[0]});
    TG_RETURN_IF_ERROR(check_matrix(v[1].type()));
    const auto batch_of = [](Value x) { return first_of(x.shape(), x.rank() - 2); };
    TG_ASSIGN_OR_RETURN(const ir::Shape batch,
                        detail::common_shape(batch_of(v[0]), batch_of(v[1])));
    for (Value& x : v) {
      const ir::Shape shape = concat(batch, all_after(x.shape(), x.rank() - 2));
      TG_RETURN_IF_ERROR(detail::require_possible({x.dtype(), shape}));
      x = detail::stretch(x, shape);
    }
    if (is_column && rows_of(v[0]) != rows_of(v[1]))
      return error("needs a right side of {} rows, not {}", rows_of(v[0]), rows_of(v[1]));
    TG_ASSIGN_OR_RETURN(const Value x, build(v[0], v[1]));
    return is_vector ? reshape(x, concat(batch, ir::Shape{is_column ? rows_of(x) : columns_of(x)}))
                     : x;
  });
}

absl::Status check_cutoff(const RankOptions& options) {
  if (const double cutoff = options.cutoff.value_or(0); std::isnan(cutoff) || cutoff < 0)
    return error("needs a `cutoff` that is not negative, not {}", cutoff);
  return absl::OkStatus();
}

}  // namespace

Lu lu(const Operand& a) { return detail::unflatten(Lu(), detail::call_builtin(ir::kLu, {a})); }
Qr qr(const Operand& a) { return detail::unflatten(Qr(), detail::call_builtin(ir::kQr, {a})); }
Svd svd(const Operand& a, SpectrumOptions options) {
  return detail::unflatten(Svd(), detail::call_builtin(ir::kSvd, {a}, {{"eps", options.eps}}));
}
Spectrum eigh(const Operand& a, SpectrumOptions options) {
  return detail::unflatten(Spectrum(),
                           detail::call_builtin(ir::kEigh, {a}, {{"eps", options.eps}}));
}
Spectrum eig(const Operand& a) {
  return detail::unflatten(Spectrum(), detail::call_builtin(ir::kEig, {a}));
}

Tensor triangular_solve(const Operand& a, const Operand& b, TriangularOptions options) {
  const ir::SolveForm form{
      {options.lower, options.unit_diagonal}, options.left, options.transpose, options.conjugate};
  return with_right_side("triangular_solve", a, b, options.left,
                         [&](Value x, Value y) { return ir::triangular_solve(x, y, form); });
}

Tensor validate_nonsingular(const Operand& factor) {
  return of_square("validate_nonsingular", factor, ir::validate_nonsingular);
}

Tensor solve(const Operand& a, const Operand& b) {
  return with_right_side("solve", a, b, /*is_column=*/true, [](Value x, Value y) -> Built {
    TG_RETURN_IF_ERROR(check_square(x.type()));
    return ir::solve(x, y);
  });
}

Tensor inverse(const Operand& a) {
  return of_square("inverse", a, [](Value x) {
    return is_two_by_two(x) ? two_by_two_inverse(x) : ir::solve(x, identity(x.type()));
  });
}

Tensor pinv(const Operand& a, RankOptions options) {
  return detail::apply("pinv", a, [&](Value x) -> Built {
    TG_RETURN_IF_ERROR(check_matrix(x.type()));
    TG_RETURN_IF_ERROR(check_cutoff(options));
    return pseudo_inverse(x, options.cutoff);
  });
}

Tensor lstsq(const Operand& a, const Operand& b, RankOptions options) {
  return with_right_side("lstsq", a, b, /*is_column=*/true, [&](Value x, Value y) -> Built {
    TG_RETURN_IF_ERROR(check_cutoff(options));
    return least_squares(x, y, options.cutoff);
  });
}

Tensor det(const Operand& a) { return of_square("det", a, ir::determinant); }

SignedLog slogdet(const Operand& a) {
  return detail::unflatten(SignedLog(),
                           Call("slogdet", {a}).all([](const Values& v) -> absl::StatusOr<Values> {
                             TG_RETURN_IF_ERROR(check_square(v[0].type()));
                             return signed_log_determinant(v[0]);
                           }));
}

Tensor expm(const Operand& a) { return of_square("expm", a, ir::matrix_exponential); }

Tensor hermitian_sqrt(const Operand& a) {
  return hermitian_function(a, [&](const Tensor& w) {
    return detail::apply("hermitian_sqrt", {w, a.site},
                         [](Value x) { return sqrt(without_negative_noise(x)); });
  });
}
Tensor hermitian_log(const Operand& a) {
  return hermitian_function(a, [&](const Tensor& w) { return log({w, a.site}); });
}
Tensor hermitian_exp(const Operand& a) {
  return hermitian_function(a, [&](const Tensor& w) { return exp({w, a.site}); });
}

namespace detail {

Tensor eigenvalue_example(const Operand& a) {
  const ir::Type type = as_tensor(a, DType::f64).state(a.site).type;
  if (const absl::Status status = check_square(type); !status.ok())
    fail(error("a function of a Hermitian matrix {}", status.message()), a.site);
  return example_like({.type = type.with(real_of(type.dtype)), .shape = {}},
                      ir::first_of(type.shape, type.rank() - 1));
}

Tensor run_hermitian_function(const Operand& a, const Closure& f) {
  const ir::Function function = f.program->function;
  const ir::Type taken = function.arguments()[0].value.type();
  const ir::Type given = function.results()[0].value.type();
  if (given.with(real_of(given.dtype)) != taken)
    fail(error("a function of eigenvalues has to give one number of their precision for each of "
               "{}, not {}",
               taken, given),
         a.site);
  const ad::Linearized parts = unwrap(ad::linearize(function, {0}, {0}), a.site);
  return record_with(
      {f}, {as_tensor(a, DType::f64)}, a.site,
      [&](const std::vector<ir::Bound>& bound, const Values& v) -> absl::StatusOr<Values> {
        const auto slope = [&](Value w) {
          return parts.tangents_at(concat(Values{w}, bound[0].captured), {full_like(w, 1)})[0];
        };
        const Value matrix = is_complex(given.dtype) ? convert(v[0], given.dtype) : v[0];
        TG_ASSIGN_OR_RETURN(
            const Value y,
            ir::hermitian_function(matrix, [&](Value w) { return bound[0]({w})[0]; }, slope));
        return Values{y};
      })[0];
}

}  // namespace detail

}  // namespace tangram
