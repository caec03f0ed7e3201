#include "frontends/cpp/solvers/implicit.h"

#include <string>
#include <vector>

#include "compiler/ad/custom.h"
#include "compiler/ad/linear_solve.h"
#include "frontends/cpp/state.h"
#include "tangram/custom.h"

namespace tangram::detail::solvers {
namespace {

struct Inversion {
  Map apply, solve;
};

Tensor linear_solve(const Tensor& b, const Inversion& forward, const Inversion& transposed,
                    Site site) {
  std::vector<Closure> closures;
  for (const Inversion* inversion : {&forward, &transposed}) {
    closures.push_back(closure_of(inversion->apply, b, site));
    closures.push_back(closure_of(inversion->solve, b, site));
    // What only the solver reads, such as a factorization, need not have a derivative.
    for (Tensor& captured : closures.back().captured) {
      if (is_inexact(captured.dtype())) captured = stop_gradient(captured);
    }
  }
  return record_with(closures, {b}, site, [](const std::vector<ir::Bound>& f, const ir::Values& x) {
    return ad::linear_solve(x[0], {f[0], f[1]}, {f[2], f[3]});
  })[0];
}

Inversion inverting(const Map& a, const Solve& solve) {
  return {a, [a, solve](const Tensor& b) {
            const Attempt attempt = solve(a, b);
            return select(attempt.converged(), attempt.x, kNaN);
          }};
}

// A zero stays one even if the map is singular, since it may be the cotangent of what is discarded.
// That would be wrong for a tangent, which is 0/0 at a multiple root.
Inversion keeping_zero(const Inversion& inversion) {
  return {inversion.apply,
          [solve = inversion.solve](const Tensor& b) { return select(all(b == 0), 0, solve(b)); }};
}

// NaN for each element that is not zero, in either mode. Its derivative is that of a solve with
// `apply`.
Tensor spoiled(const Tensor& x, const Map& apply, Site site) {
  const Inversion inversion{apply,
                            [](const Tensor& b) { return select(b == 0, zeros_like(b), kNaN); }};
  return linear_solve(x, inversion, inversion, site);
}

// A scalar whose tangent is NaN if any of theirs is not zero.
Tensor spoiled_total(const Tensors& tensors, DType dtype, Site site) {
  Tensors totals;
  for (const Tensor& tensor : tensors) {
    const Tensor total = sum(spoiled(tensor, [](const Tensor& x) { return x; }, site));
    totals.push_back(convert(is_complex(total.dtype()) ? real(total) : total, dtype));
  }
  return sum(stack(totals));
}

// The tangent of a failed solve. Every derivative that uses it is NaN, at any order, but one that
// discards it is not harmed: nothing is multiplied by a NaN.
Tensor undefined_tangent(const Tensor& x, const Tensors& parameters, const Tensors& tangents,
                         Site site) {
  const Tensor link = spoiled_total(parameters, x.dtype(), site);
  return spoiled(
      broadcast_to(spoiled_total(tangents, x.dtype(), site), x.shape()),
      [&](const Tensor& used) { return select(used == 0, 0, link); }, site);
}

// f(x, parameters), where those are the captured tensors that may have derivatives.
class Equation {
 public:
  Equation(const Map& f, const Tensor& like, Site site)
      : closure_(closure_of(f, like, site)), site_(site) {
    for (size_t i = 0; i < closure_.captured.size(); ++i) {
      const Tensor::State& state = closure_.captured[i].state(site);
      if (!state.array && is_inexact(state.type.dtype)) places_.push_back(static_cast<int64_t>(i));
    }
  }

  Tensors parameters() const { return ir::pick(closure_.captured, places_); }

  Tensor operator()(const Tensor& x, const Tensors& parameters) const {
    Closure bound = closure_;
    for (size_t i = 0; i < places_.size(); ++i) bound.captured[places_[i]] = parameters[i];
    return call(bound, {x}, site_)[0];
  }

 private:
  Closure closure_;
  Site site_;
  Ints places_;
};

// f(x, p) = 0, so dx = −(∂f/∂x)⁻¹ · ∂f/∂p · dp.
Tensor implicit_tangent(const Equation& f, const Tensor& x, const Tensors& parameters,
                        const Tensors& tangents, const LinearSolver& solver, Site site) {
  const auto in_parameters = [&](const Tensors& own) { return f(x, own); };
  const auto in_x = [&](const Tensor& own) { return f(own, parameters); };
  const Tensor change = jvp(in_parameters, parameters, tangents, site).second;
  const Map slope = linearize(in_x, x, site).second;
  return -linear_solve(
      change, inverting(slope, solver.solve),
      keeping_zero(inverting(linear_transpose(slope, x, site), solver.transposed_solve)), site);
}

// `x`, whose derivative in the parameters is an error.
Tensor without_derivative(const Tensor& x, const Tensors& parameters, const std::string& reason,
                          Site site) {
  const Tensor refusal = record_with({}, {spoiled_total(parameters, x.dtype(), site)}, site,
                                     [&](const std::vector<ir::Bound>&, const ir::Values& link) {
                                       return ir::Values{ad::without_derivative(link[0], reason)};
                                     })[0];
  return with_tangent(x, broadcast_to(refusal, x.shape()));
}

}  // namespace

Tensor with_implicit_derivative(const Attempt& attempt, const Map& equation,
                                const LinearSolver& solver, Site site) {
  Tensor found = stop_gradient(attempt.x);
  const Equation f(equation, found, site);
  if (f.parameters().empty()) return found;
  const auto rule = [&](const Tensors& parameters, const Tensor& /*found*/, const Tensor& x,
                        const Tensors& tangents, const Tensor& /*found_tangent*/) {
    return cond(
        {attempt.converged(), site},
        [&] { return implicit_tangent(f, x, parameters, tangents, solver, site); },
        [&] { return undefined_tangent(x, parameters, tangents, site); });
  };
  try {
    const auto answer = [](const Tensors& /*parameters*/, const Tensor& x) { return x; };
    return tangram::custom_jvp(answer, rule, site)(f.parameters(), found);
  } catch (const Error& refusal) {
    // A solve needs no rule until it is differentiated.
    if (refusal.kind() != ErrorKind::no_derivative) throw;
    return without_derivative(
        found, f.parameters(),
        fmt::format("the solver's function cannot be differentiated: {}", refusal.what()), site);
  }
}

Solution<Tensors> solution_of(const Unknowns& unknowns, const std::function<Attempt()>& search,
                              const Map& equation, const LinearSolver& solver) {
  const Site site = unknowns.site();
  // Outside a trace, this makes the search one program.
  const auto [closure, model] = trace(search, std::tuple(), {"the solve", site});
  const Attempt attempt = unflatten(model, call(closure, {}, site));
  const Tensor x =
      is_tracing() ? with_implicit_derivative(attempt, equation, solver, site) : attempt.x;
  const Tensor value = with_tangent(select(attempt.converged(), x, kNaN), x);
  return {unknowns.unpack(value), unknowns.unpack(x), attempt.status, attempt.iterations};
}

}  // namespace tangram::detail::solvers
