// Writes graphs that have every op that tracing saves, with inputs and the reference evaluator's
// results, into a folder. It leaves alone any that are there: a frozen file never changes.

#include <tangram/distributed.h>
#include <tangram/tangram.h>

#include <filesystem>
#include <iostream>
#include "tests/frozen/twice.h"

namespace {

namespace tg = tangram;
using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Tensors = std::vector<Tensor>;

Tensors arithmetic(X x, X y) {
  return {x + y,
          x - y,
          x * y,
          x / y,
          x % y,
          -x,
          pow(x, y),
          maximum(x, y),
          minimum(x, y),
          abs(y),
          sign(y),
          floor(y),
          ceil(y),
          round(y),
          next_after(x, y),
          reduce_precision(x, 5, 3),
          x == y,
          x != y,
          (x < y),
          x <= y,
          x > y,
          x >= y,
          is_finite(x / 0),
          select(x < y, x, y),
          convert(y * 9, DType::i8),
          convert(x, DType::f16),
          convert(x, DType::bf16),
          stop_gradient(x) * x,
          with_tangent(x, y)};
}

Tensors functions(X x, X y) {
  return {sqrt(x),     rsqrt(x),    cbrt(y),         exp(x),
          expm1(x),    log(x),      log1p(x),        logistic(y),
          sin(x),      cos(x),      tan(x),          asin(x),
          acos(x),     atan(y),     sinh(x),         cosh(x),
          tanh(x),     asinh(y),    acosh(x + 1),    atanh(x),
          atan2(x, y), hypot(x, y), erf(x),          erfc(x),
          erf_inv(x),  lgamma(x),   polygamma(1, x), imag(conj(complex(x, y)))};
}

Tensors bits(X x, X y) {
  const Tensor a = bitcast(x, DType::u64);
  const Tensor b = convert(y * 5, DType::i16);
  return {a & (a >> 3), a | 5, b ^ 9, ~b, b << 2, b >> 1, b / 3, popcount(a), leading_zeros(b)};
}

Tensors structure(X x, X y) {
  const Tensor rows = tensor({1, 0, 1, 7});
  const auto scattered = [&](tg::Combine combine) {
    return scatter(x, rows, y[0], {combine, tg::OutOfRange::drop});
  };
  return {transpose(x),
          reshape(x, {3, 2}),
          broadcast_to(x, {2, 2, 3}),
          reverse(x, 1),
          slice(x, {.axis = 1, .step = 2}),
          pad(x, {{1, 0, 1}, {-1, 2, 0}}, 5),
          tg::concatenate({x, y}, 1),
          x * tg::iota({2, 3}, 1),
          gather(x, rows, {tg::OutOfRange::clamp}),
          gather(x, rows, {tg::OutOfRange::drop}),
          extract_diag(x),
          argsort(y),
          scattered(tg::Combine::set),
          scattered(tg::Combine::add),
          scattered(tg::Combine::max),
          scattered(tg::Combine::min),
          sum(x, 0),
          prod(x, 1),
          max(y),
          min(y, 1),
          cumsum(x),
          cumprod(x),
          cummax(y),
          cummin(y, 0),
          matmul(x, transpose(y)),
          tg::einsum("ij,kj,kl->li", x, y, x)};
}

// Only what does not depend on the signs or the order that a factorization chooses.
Tensors matrices(X x, X y) {
  const Tensor square = matmul(x, transpose(y));
  const Tensor positive = matmul(x, transpose(x));
  const Tensor root = validate_nonsingular(cholesky(positive));
  return {root,
          triangular_solve(root, y),
          lu(square).factors,
          abs(qr(y).r),
          svd(y).s,
          eigh(positive).values,
          sort(real(eig(positive).values))};
}

Tensors control(X x, X y) {
  const auto step = [&](X carry, X row) { return std::pair(sin(carry) * row + y[0], carry); };
  const auto [last, all] = tg::scan(step, y[1], x, {.reverse = true});
  const auto doubled = tg::custom_jvp([](X a) { return a * a; }, [](X, X, X da) { return 2 * da; });
  const auto tripled =
      tg::custom_vjp([](X a) { return a * a; }, [](X, X, X bar) { return 3 * bar; });
  return {last,
          all,
          doubled(x),
          tripled(y),
          tg::checkpoint([](X a) { return exp(a); })(x),
          tg::while_loop([](X a) { return sum(a) < 20; }, [](X a) { return a * 2; }, x,
                         {.max_trips = 9}),
          tg::cond(sum(y) > 0, [&] { return x * y; }, [&] { return x + y; })};
}

Tensors checks(X x, X y) {
  const Tensor rows = tensor({-1, 0, 7});
  tg::check(x > 0, "x has to be positive");
  tg::debug_print("the rows are {}", rows);
  return {select(expand_dims(rows < 2, 1), x[rows], 0), scatter(x, argmax(sum(y, 1)), y[0])};
}

// A first derivative, with what it notes for the second.
Tensors marks(X x, X y) {
  const auto f = [&](X z) { return norm(abs(z) * relu(y)); };
  return {tg::grad(f)(x)};
}

Tensors extents(X x, X y) {
  const Tensor kept = dynamic_truncate(x, 1, sum(y[0] > 0));
  return {kept, pad_to_match(exp(kept), y, 1)};
}

Tensors outside(X x, X y) {
  return {tg::custom_jvp(tg::custom_call("twice", x), [](X, X, X dz) { return 2 * dz; })(x * y)};
}

Tensors fourier(X x, X y) {
  const Tensor z = tg::complex(x, y);
  return {real(fft(z)), imag(ifft(z, {.axis = 0})), imag(rfft(x)), irfft(z, {.n = 5})};
}

// The factors are not unique, so these are made of both.
Tensors schur(X x, X y) {
  const Tensors factors =
      tg::detail::call_builtin("schur", {stop_gradient(matmul(transpose(x), y))});
  return {matmul(x, matmul(factors[1], matmul(factors[0], transpose(factors[1])))),
          y * factors[0][{2, 0}]};
}

// A matrix that is large enough for its Cholesky factor's derivatives to be callees.
Tensors roots(X x, X y) {
  const auto f = [&](X z) {
    const Tensor points = flatten(tg::stack({z, y, z * y}));
    return sum(cholesky(exp(-square(expand_dims(points, 1) - points)) + tg::eye(18)));
  };
  return {tg::grad(f)(x), tg::jvp(f, x, y).second};
}

Tensors ranks(X x, X y) {
  namespace dist = tg::distributed;
  X own = dist::local(x) * dist::replicated(y);
  const auto mean = [](X z) { return dist::all_reduce(z, dist::Reduction::mean); };
  return {dist::all_reduce(own, dist::Reduction::max), dist::broadcast(own),
          dist::all_gather(dist::reduce_scatter(own)), mean(dist::all_to_all(own, 0, 1)),
          mean(dist::with_halo(own + dist::this_rank(), {.periodic = true}))};
}

// The first result sums the others, so that its gradient pins what their derivatives mean.
template <typename F>
void freeze(const std::filesystem::path& stem, F f, X example) {
  if (std::filesystem::exists(stem.string() + ".mlir")) return;
  const std::tuple inputs(tensor({{0.2, 0.5, 0.7}, {0.9, 0.4, 0.1}}),
                          tensor({{1.5, 0.5, -2.5}, {0.3, -1.2, 2.}}));
  const auto total = [&](X x, X y) {
    Tensors terms;
    for (X result : f(x, y)) {
      if (result.dtype() == DType::f64) terms.push_back(sum(sin(result)));
    }
    return sum(tg::stack(terms));
  };
  const auto with_total = [&](X x, X y) {
    Tensors results = f(x, y);
    results.insert(results.begin(), total(x, y));
    return results;
  };
  for (const char* extension : {".mlir", ".mlirbc"})
    tg::save(stem.string() + extension, with_total, tg::named("x", example),
             tg::named("y", example));

  const tg::JitOptions reference{.target = tg::Target::reference};
  const auto& [x, y] = inputs;
  const auto [x_bar, y_bar] = tg::jit(tg::grad<0, 1>(total), reference)(x, y);
  tg::NamedArrays arrays = {{"x", x}, {"y", y}, {"grad_x", x_bar}, {"grad_y", y_bar}};
  int position = 0;
  for (X result : tg::jit(with_total, reference)(x, y))
    arrays["result" + std::to_string(position++)] = result;
  tg::save_arrays(stem.string() + ".safetensors", arrays);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: freeze FOLDER\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const Tensor example = tg::zeros({2, 3});
  freeze(folder / "arithmetic", arithmetic, example);
  freeze(folder / "functions", functions, example);
  freeze(folder / "bits", bits, example);
  freeze(folder / "structure", structure, example);
  freeze(folder / "matrices", matrices, example);
  freeze(folder / "control", control, example);
  freeze(folder / "checks", checks, example);
  freeze(folder / "marks", marks, example);
  freeze(folder / "extents", extents, example);
  freeze(folder / "fourier", fourier, example);
  freeze(folder / "schur", schur, example);
  freeze(folder / "roots", roots, example);
  freeze(folder / "ranks", ranks, example);
  tg::register_function("twice", twice);
  freeze(folder / "outside", outside, example);
  freeze(
      folder / "symbolic", [](X x, X y) { return Tensors{mean(x * y, 0), flatten(x)}; },
      tg::placeholder({"batch", 3}));
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
