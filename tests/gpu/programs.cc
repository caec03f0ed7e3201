#include "tests/gpu/programs.h"

#include <tangram/distributed.h>
#include <tangram/ode.h>
#include <tangram/solvers.h>
#include <tangram/sparse.h>
#include <tangram/special.h>
#include <tangram/tangram.h>

namespace {

namespace tg = tangram;
using tg::Tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

// Between 1 and 2, without a pattern that would make a matrix singular.
Tensor numbers(const tg::Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  const Tensor i = tg::arange(static_cast<double>(count));
  return tg::reshape(1 + tg::remainder(i * i * 3 + i, 1009) / 1009, shape);
}

Function slope_of(const Function& f) {
  return tg::grad(Function([f](X x) { return tg::sum(tg::sin(f(x))); }));
}

// The loops and branches are too large for one kernel, and have each library inside them.
Tensor decisions(X x) {
  const Tensor filters = numbers({16, 16, 3, 3}) / 144;
  const auto step = [&](X y) {
    const Tensor image = tg::reshape(y, {1, 16, 16, 18});
    const Tensor rows = tg::reshape(y, {72, 64});
    return tg::switch_case(
        tg::convert(tg::max(y), tg::DType::i32),
        [&] { return tg::flatten(tg::conv(image, filters, {.padding = 1})); },
        [&] {
          return tg::flatten(
              tg::mean(tg::einsum("ij,jkl->ikl", rows, numbers({64, 64, 16}) / 64), 2));
        },
        [&] { return tg::flatten(tg::irfft(tg::rfft(rows) * 1.7)); });
  };
  return tg::while_loop([](X y) { return tg::max(y) < 3; }, step, x, {.max_trips = 6});
}

Tensor convolutions(X kernel) {
  const Tensor x = numbers({2, 8, 25, 25}) - 1.5;
  const Tensor y = tg::conv(x, kernel, {.stride = 2, .padding = 1});
  const Tensor z = tg::conv(tg::tanh(y), kernel, {.padding = 2, .dilation = 2, .groups = 2});
  return tg::conv(z, kernel, {.padding = 0, .padding_after = 1, .groups = 2}) / 100;
}

Tensor tall(X scales, int64_t rows) { return (numbers({rows, scales.size()}) - 1.4) * scales; }

Tensor orthogonal_part(X a) {
  const auto [u, s, vh] = tg::svd(a);
  return tg::matmul(u, vh) + tg::sum(s);
}

// Q and R have the signs of the CPU's.
Tensor factors(X a) {
  const auto [q, r] = tg::qr(a);
  return tg::concatenate({tg::matmul(tg::transpose(q), a * a), r, q[tg::Range{0, 8}]});
}

Tensor smoothed(X weights, X x) { return x * weights + (2 * x - tg::roll(x, 1) - tg::roll(x, -1)); }

Tensor by_conjugate_gradient(X p) {
  return tg::conjugate_gradient([&](X x) { return smoothed(p * 100, x); }, p * p).value;
}

Tensor by_gmres(X p) {
  return tg::gmres([&](X x) { return smoothed(p * 3, x) + tg::roll(x, 2); }, p * p).value;
}

Tensor by_newton(X p) {
  return tg::newton_root([&](X x) { return smoothed(p, x) + x * x * x - 1; }, p).value;
}

Tensor by_brackets(X all) {
  return tg::vmap(
      [](X p) { return tg::bracketed_root([&](X x) { return x * x * x - p; }, 0, 3).value; })(all);
}

Tensor by_lbfgs(X p) {
  const auto height = [&](X x) { return tg::sum(tg::cosh(x - p) + x * smoothed(p, x)); };
  return tg::lbfgs(height, p, {.gradient_tolerance = 1e-11}).value;
}

Tensor by_levenberg_marquardt(X data) {
  const Tensor times = tg::arange(static_cast<double>(data.size())) / 8;
  const auto misfits = [&](X x) { return x[0] * tg::exp(x[1] * times) - data; };
  return tg::levenberg_marquardt(misfits, tg::tensor({1., 0.})).value;
}

Function oscillator(tg::OdeMethod method) {
  return [method](X p) {
    const auto rate = [&](X, X y) {
      return tg::stack({y[1], -p[0] * tg::sin(y[0]) - p[1] * y[1]});
    };
    return tg::solve_ode(rate, tg::tensor({1., 0.}), tg::tensor({0., 0.25, 0.5}),
                         {.method = method})
        .states;
  };
}

Tensor chain(X x) { return tg::sin(x[tg::Range{.start = 1}] * x[tg::Range{0, -1}]) * x[0]; }

Tensor entries(const tg::SparseMatrix& matrix) {
  return tg::concatenate({matrix.values, tg::convert(matrix.rows, tg::DType::f64) / 1000,
                          tg::convert(matrix.columns, tg::DType::f64) / 1000});
}

Tensor sparse_slopes(X x) {
  const auto total = [](X y) { return tg::sum(chain(y)); };
  return tg::concatenate(
      {entries(tg::sparse_jacobian(chain, {tg::SparseFormat::compressed_rows})(x)),
       entries(tg::sparse_hessian(total)(x))});
}

Tensor special(X x) {
  namespace s = tg::special;
  return s::gammainc(x, 3 * x) + s::betainc(x, 2, x / 3) + s::kv(x, x * x) + s::j0(9 * x) +
         s::ndtri(x / 3);
}

// Long rows, rows that share a tile, and the prefix scans of each.
Tensor ordered(X x) {
  const Tensor rows = tg::sort(tg::reshape(x, {-1, 25}));
  return tg::cumsum(tg::sort(x) - 1.5, 0) / 100 +
         tg::flatten(tg::cummax(-rows, 0) + tg::cumsum(rows, 1));
}

// One rank needs no NCCL.
Tensor on_one_rank(X x) {
  namespace d = tg::distributed;
  return d::all_reduce(tg::sum(d::with_halo(d::shard(x) * d::shard(x), {.periodic = true})));
}

}  // namespace

std::vector<Program> all_programs() {
  const Tensor two = tg::tensor({1., 2.});
  return {
      {"decisions", slope_of(decisions), numbers({4608}) * 0.45},
      {"convolutions", slope_of(convolutions), numbers({16, 8, 3, 3}) - 1.5},
      {"tall_svd", [](X x) { return orthogonal_part(tall(x, 47'000)); }, two},
      {"wide_svd", [](X x) { return orthogonal_part(tg::transpose(tall(x, 47'000))); }, two},
      {"tall_qr", [](X x) { return factors(tall(x, 132'001)); }, two},
      {"very_tall_qr", [](X x) { return factors(tall(x, 20'000'000)); }, two, true},
      {"conjugate_gradient", slope_of(by_conjugate_gradient), numbers({4200})},
      {"gmres", slope_of(by_gmres), numbers({12})},
      {"newton_root", slope_of(by_newton), numbers({12})},
      {"bracketed_root", slope_of(by_brackets), numbers({20})},
      {"lbfgs", slope_of(by_lbfgs), numbers({6})},
      {"levenberg_marquardt", slope_of(by_levenberg_marquardt), numbers({12})},
      {"dormand_prince", slope_of(oscillator(tg::OdeMethod::dormand_prince)), two},
      {"rodas", slope_of(oscillator(tg::OdeMethod::rodas)), two},
      {"ordered", slope_of(ordered), numbers({9000}) + tg::arange(9000.) / 1e8},
      {"one_rank", slope_of(on_one_rank), numbers({5000})},
      {"sparse", sparse_slopes, numbers({5000})},
      {"special", slope_of(special), numbers({40})},
  };
}
