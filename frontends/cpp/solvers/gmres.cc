// GMRES, preconditioned on the right, so that the residual which it minimizes is the true one.

#include "frontends/cpp/solvers/linear.h"
#include "tangram/indexing.h"

namespace tangram::detail::solvers {
namespace {

// After k steps, rotations · (Arnoldi's Hessenberg matrix) is a triangle R. Unused rows are zero.
struct Arnoldi {
  Tensor basis;      // In rows.
  Tensor rotations;  // The product of all Givens rotations.
  Tensor inverse;    // The columns of R⁻¹, in rows.
  Tensor k;
};
TANGRAM_FIELDS(Arnoldi, basis, rotations, inverse, k);

Tensor row(const Tensor& matrix, const Tensor& i) {
  return gather(matrix, i, {.out_of_range = OutOfRange::clamp});
}

Tensor with_row(const Tensor& matrix, const Tensor& i, const Tensor& values) {
  return scatter(matrix, i, values, {.out_of_range = OutOfRange::clamp, .unique = true});
}

Arnoldi extended(const Arnoldi& state, const Cycle& cycle) {
  const auto& [basis, rotations, inverse, k] = state;
  Tensor next = cycle.a(cycle.preconditioner(row(basis, k)));
  Tensor column = zeros({basis.extent(0)}, basis.dtype());
  // Classical Gram-Schmidt is orthogonal to within rounding only after a second pass.
  for (int pass = 0; pass < 2; ++pass) {
    const Tensor overlaps = matvec(basis, next);
    next -= matmul(overlaps, basis);
    column += overlaps;
  }
  const Tensor below = norm(next);
  column = matvec(rotations, column);

  const Tensor places = iota(column.shape());
  const auto unit = [&](const Tensor& i) { return convert(places == i, basis.dtype()); };
  const Tensor diagonal = hypot(row(column, k), below);
  const Tensor cosine = row(column, k) / diagonal;
  const Tensor sine = below / diagonal;
  const Tensor upper = cosine * row(rotations, k) + sine * unit(k + 1);
  const Tensor lower = cosine * unit(k + 1) - sine * row(rotations, k);
  return {with_row(basis, k + 1, select(below > 0, next / below, 0)),
          with_row(with_row(rotations, k, upper), k + 1, lower),
          with_row(inverse, k, (unit(k) - matmul(column, inverse)) / diagonal), k + 1};
}

}  // namespace

Correction gmres_cycle(const Cycle& cycle, int64_t restart) {
  const DType dtype = cycle.b.dtype();
  // The rotated right side. Its element k is the residual.
  const auto target = [](const Arnoldi& state) { return state.rotations[{Range{}, 0}]; };
  const auto goes_on = [&](const Arnoldi& state) {
    return (abs(row(target(state), state.k)) > cycle.goal) &
           (state.k < minimum(cycle.most_iterations, restart));
  };
  const Arnoldi first{pad(expand_dims(cycle.b, 0), {{.high = restart}, {}}),
                      eye(restart + 1, {.dtype = dtype}), zeros({restart + 1, restart + 1}, dtype),
                      counter()};
  const Arnoldi last =
      while_loop(goes_on, [&](const Arnoldi& state) { return extended(state, cycle); }, first);
  return {cycle.preconditioner(matmul(matmul(target(last), last.inverse), last.basis)), last.k};
}

}  // namespace tangram::detail::solvers
