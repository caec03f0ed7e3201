// For every op: JVP against finite differences, VJP against JVP, vmap against a loop,
// and compiled code against the reference evaluator.

#include <cmath>
#include <functional>
#include <set>

#include "compiler/ir/op_spec.h"
#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Shape;
using tg::Tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensors&;

enum Types : uint8_t {
  kFloats = 1,
  kIntegers = 2,
  kBools = 4,
  kComplex = 8,
  kOnlyDoubles = 16,
  kReals = kFloats | kIntegers,
  kInexact = kFloats | kComplex,
  kNumbers = kReals | kComplex,
  kBits = kIntegers | kBools,
  kNotComplex = kReals | kBools,
  kAll = kNumbers | kBools,
  kDoubles = kInexact | kOnlyDoubles,
};

struct Case {
  std::string name;
  Types types;
  std::vector<Shape> shapes;
  std::function<Tensor(X)> function;
  double low = -2;  // Of inexact inputs.
  double high = 2;

  Tensors inputs(DType dtype, uint64_t seed) const {
    Tensors all;
    for (const Shape& shape : shapes) {
      const uint64_t own_seed = seed + all.size();
      const auto [from, to] =
          is_integer(dtype) ? std::pair(-9., 10.) : std::pair(is_inexact(dtype) ? low : 0, high);
      all.push_back(uniform(shape, from, to, own_seed, dtype));
    }
    return all;
  }

  std::vector<DType> dtypes() const {
    std::vector<DType> all;
    if (types & kFloats) all.insert(all.end(), {DType::f32, DType::f64, DType::f16, DType::bf16});
    if (types & kComplex) all.insert(all.end(), {DType::c64, DType::c128});
    if (types & kIntegers)
      all.insert(all.end(), {DType::i8, DType::i32, DType::i64, DType::u16, DType::u64});
    if (types & kBools) all.push_back(DType::boolean);
    if (types & kOnlyDoubles)
      std::erase_if(all, [](DType dtype) { return real_of(dtype) != DType::f64; });
    return all;
  }
};

std::ostream& operator<<(std::ostream& stream, const Case& c) { return stream << c.name; }

// Whole vectors and a tail, at any width.
Shape plain() { return {3, 37}; }

Case unary(std::string name, Types types, Tensor (*op)(const tg::Operand&), double low = -2,
           double high = 2) {
  return {std::move(name), types, {plain()}, [op](X x) { return op(x[0]); }, low, high};
}

Case binary(std::string name, Types types, Tensor (*op)(const tg::Operand&, const tg::Operand&),
            double low = -2) {
  return {std::move(name), types, {plain(), {37}}, [op](X x) { return op(x[0], x[1]); }, low};
}

Case reduction(std::string name, Types types,
               Tensor (*op)(const tg::Operand&, const tg::Axes&, tg::ReduceOptions)) {
  return {
      std::move(name), types, {{5, 19, 3}}, [op](X x) {
        Tensors parts;
        for (const tg::Axes& axes : {tg::Axes(0), tg::Axes(1), tg::Axes(-1), tg::Axes({0, 2})}) {
          parts.push_back(tg::reshape(op(x[0], axes, {}), {-1}));
        }
        return tg::concatenate(parts);
      }};
}

Case product(std::string name, Shape lhs, Shape rhs, const tg::DotAxes& axes) {
  return {std::move(name), kNumbers, {std::move(lhs), std::move(rhs)}, [axes](X x) {
            return tg::dot_general(x[0], x[1], axes);
          }};
}

Case padding(std::string name, const std::vector<tg::Padding>& amounts) {
  return {std::move(name), kAll, {{6, 21}, {}}, [amounts](X x) {
            return tg::pad(x[0], amounts, x[1]);
          }};
}

Case conversion(DType to) {
  return {"convert_to_" + std::string(name_of(to)),
          is_complex(to) ? kAll : kNotComplex,
          {plain()},
          [to](X x) { return tg::convert(x[0], to); }};
}

std::vector<Case> basic_cases() {
  return {
      binary("add", kNumbers, tg::operator+),
      binary("sub", kNumbers, tg::operator-),
      binary("mul", kNumbers, tg::operator*),
      binary("div", kNumbers, tg::operator/, 0.5),
      binary("pow", kNumbers, tg::pow, 0.5),
      binary("max", kAll, tg::maximum),
      binary("min", kAll, tg::minimum),
      binary("and", kBits, tg::operator&),
      binary("or", kBits, tg::operator|),
      binary("xor", kBits, tg::operator^),
      binary("eq", kAll, tg::operator==),
      binary("ne", kAll, tg::operator!=),
      binary("lt", kAll, tg::operator<),
      binary("le", kAll, tg::operator<=),
      binary("gt", kAll, tg::operator>),
      binary("ge", kAll, tg::operator>=),
      unary("neg", kNumbers, tg::operator-),
      unary("not", kBits, tg::operator~),
      unary("abs", kNumbers, tg::abs),
      unary("sign", kNumbers, tg::sign),
      unary("exp", kInexact, tg::exp),
      unary("expm1", kInexact, tg::expm1),
      unary("log", kInexact, tg::log, 0.2),
      unary("log1p", kInexact, tg::log1p, -0.8),
      unary("sin", kInexact, tg::sin),
      unary("cos", kInexact, tg::cos),
      unary("tanh", kInexact, tg::tanh, -1.2, 1.2),
      unary("logistic", kInexact, tg::logistic),
      unary("erf", kFloats, tg::erf),
      unary("sqrt", kInexact, tg::sqrt, 0.2),
      unary("rsqrt", kInexact, tg::rsqrt, 0.2),
      {"is_finite", kFloats, {plain()}, [](X x) { return tg::is_finite(tg::log(x[0])); }},
      {"stop_gradient",
       kFloats,
       {plain()},
       [](X x) { return x[0] * tg::stop_gradient(tg::sign(x[0])); }},
      {"select",
       kAll,
       {plain(), plain(), {37}},
       [](X x) { return tg::select(x[0] > false, x[1], x[2]); }},
      conversion(DType::f32),
      conversion(DType::f64),
      conversion(DType::i32),
      conversion(DType::i64),
      conversion(DType::boolean),
      conversion(DType::i8),
      conversion(DType::u32),
      conversion(DType::u64),
      conversion(DType::f16),
      conversion(DType::bf16),
      conversion(DType::c64),
      conversion(DType::c128),
      {"constant",
       kNumbers,
       {{4}},
       [](X x) { return x[0] * tg::convert(tg::tensor({3, 1, 4, 1}), x[0].dtype()); }},
      {"iota",
       kNumbers,
       {plain()},
       [](X x) {
         return x[0] * tg::iota(plain(), 0, x[0].dtype()) + tg::iota(plain(), -1, x[0].dtype());
       }},
      reduction("sum", kNumbers, tg::sum),
      reduction("prod", kNumbers, tg::prod),
      reduction("reduce_max", kAll, tg::max),
      reduction("reduce_min", kAll, tg::min),
      product("dot_small", {5, 7}, {7, 3}, {.lhs_contracting = {1}, .rhs_contracting = {0}}),
      product("dot_blocked", {23, 41}, {17, 23}, {.lhs_contracting = {0}, .rhs_contracting = {1}}),
      product("dot_vector", {90, 41}, {90}, {.lhs_contracting = {0}, .rhs_contracting = {0}}),
      product("dot_crossed", {6, 2, 19, 5}, {5, 18, 6, 2},
              {.lhs_contracting = {3, 0},
               .rhs_contracting = {0, 2},
               .lhs_batch = {1},
               .rhs_batch = {3}}),
      {"transpose", kAll, {{5, 3, 21}}, [](X x) { return tg::transpose(x[0], {2, 0, 1}); }},
      {"reshape",
       kAll,
       {{6, 35}},
       [](X x) { return tg::transpose(tg::reshape(tg::transpose(x[0]), {3, 7, -1})); }},
      {"broadcast_in_dim",
       kAll,
       {{5, 1, 9}},
       [](X x) { return tg::broadcast_in_dim(x[0], {9, 2, 6, 5}, {3, 2, 0}); }},
      {"slice",
       kAll,
       {{9, 50}},
       [](X x) {
         return tg::slice(tg::slice(x[0], {.start = 2}),
                          {.axis = 1, .start = 1, .stop = -3, .step = 3});
       }},
      padding("pad_edges", {{1, 2}, {3, -2}}),
      padding("pad_interior", {{-2, 1, 2}, {1, -4, 1}}),
      {"concatenate",
       kAll,
       {{3, 5}, {3, 30}},
       [](X x) { return tg::concatenate({x[0], x[1], x[0]}, 1); }},
      {"concatenate_many",
       kAll,
       {{3, 9}, {1, 9}},
       [](X x) { return tg::concatenate({x[0], x[1], x[0], x[1], x[1]}); }},
  };
}

std::vector<Case> further_elementwise_cases() {
  return {
      binary("rem", kReals, tg::remainder, 0.3),
      binary("mod", kReals, tg::mod),
      binary("hypot", kFloats, tg::hypot),
      binary("atan2", kFloats, tg::atan2),
      binary("next_after", kFloats, tg::next_after),
      binary("complex", kFloats, tg::complex),
      binary("log_base", kInexact, tg::log_base, 1.2),
      binary("shift_left", kIntegers, tg::shift_left),
      binary("shift_right", kIntegers, tg::shift_right),
      binary("shift_right_logical", kIntegers, tg::shift_right_logical),
      unary("popcount", kIntegers, tg::popcount),
      unary("leading_zeros", kIntegers, tg::leading_zeros),
      unary("tan", kInexact, tg::tan, -1.2, 1.2),
      unary("sinh", kInexact, tg::sinh),
      unary("cosh", kInexact, tg::cosh),
      unary("asin", kInexact, tg::asin, -0.9, 0.9),
      unary("acos", kInexact, tg::acos, -0.9, 0.9),
      unary("atan", kInexact, tg::atan),
      unary("asinh", kInexact, tg::asinh),
      unary("acosh", kFloats, tg::acosh, 1.1),
      unary("acosh_complex", kComplex, tg::acosh),
      unary("atanh", kInexact, tg::atanh, -0.9, 0.9),
      unary("cbrt", kFloats, tg::cbrt),
      unary("erfc", kFloats, tg::erfc),
      unary("erf_inv", kFloats, tg::erf_inv, -0.99, 0.99),
      unary("lgamma", kFloats, tg::lgamma, -0.9, -0.1),
      unary("digamma", kFloats, tg::digamma, 0.2, 20),
      unary("floor", kFloats, tg::floor),
      unary("ceil", kFloats, tg::ceil),
      unary("round", kFloats, tg::round),
      unary("conj", kComplex, tg::conj),
      unary("imag", kComplex, tg::imag),
      unary("angle", kComplex, tg::angle),
      unary("relu", kReals, tg::relu),
      {"gelu", kFloats, {plain()}, [](X x) { return tg::gelu(x[0]); }},
      {"polygamma", kFloats, {plain()}, [](X x) { return tg::polygamma(2, x[0]); }, -1.8, -1.2},
      {"clamp", kAll, {plain(), {37}, {}}, [](X x) { return tg::clamp(x[0], x[1], x[2]); }},
      {"reduce_precision",
       kFloats,
       {plain()},
       [](X x) {
         return tg::convert(tg::reduce_precision(x[0] * x[0] * 9, 3, 2) * 64, DType::i32);
       }},
      {"bitcast",
       kReals,
       {{5, 8}},
       [](X x) {
         return tg::bitcast(tg::bitcast(x[0], DType::u8), tg::signed_of(size_of(x[0].dtype())));
       }},
  };
}

// Some are out of range, and many repeat.
Tensor indices(const Shape& shape) { return uniform(shape, -12, 13, 7, DType::i32); }

Case scattering(std::string name, Types types, tg::Combine combine) {
  return {std::move(name), types, {{9, 21}, {30, 21}, {30}}, [combine, rows = indices({30})](X x) {
            const Tensor by_row = tg::scatter(x[0], rows, x[1], {combine, tg::OutOfRange::drop});
            return tg::scatter(by_row, {3, rows}, x[2], {combine, tg::OutOfRange::clamp});
          }};
}

Case running(std::string name, Types types,
             Tensor (*op)(const tg::Operand&, int64_t, tg::CumulativeOptions)) {
  return {std::move(name), types, {{3, 7, 19}}, [op](X x) {
            return tg::stack({op(x[0], 1, {}), op(x[0], -1, {.reverse = true})});
          }};
}

std::vector<Case> indexing_cases() {
  using tg::Combine;
  using tg::Range;
  return {
      {"reverse", kAll, {{5, 3, 21}}, [](X x) { return tg::reverse(x[0], {0, 2}); }},
      {"subscripts",
       kAll,
       {{5, 3, 41}},
       [](X x) { return x[0][{Range{.step = -2}, 1, Range{3, -1, 2}}]; }},
      {"gather_rows",
       kAll,
       {{9, 21}},
       [i = indices({4, 5})](X x) { return tg::gather(x[0], i, {tg::OutOfRange::clamp}); }},
      {"checked_rows",
       kAll,
       {{9, 21}},
       [i = indices({5})](X x) {
         tg::check(i < 99, "an index is far out of range");
         return tg::select(tg::expand_dims(i > 0, 1), x[0][i / 2], x[0][0]);
       }},
      {"gather_points",
       kAll,
       {{9, 11}},
       [i = indices({37})](X x) {
         return tg::gather(x[0], {i, tg::reverse(i)}, {tg::OutOfRange::drop});
       }},
      {"dynamic_slice",
       kAll,
       {{9, 40}},
       [i = indices({2})](X x) {
         return tg::dynamic_slice(x[0], {i[0], i[1]}, {3, 21}, {tg::OutOfRange::clamp});
       }},
      {"dynamic_update_slice",
       kAll,
       {{9, 40}, {3, 21}},
       [i = indices({2})](X x) {
         return tg::dynamic_update_slice(x[0], x[1], {i[0], i[1]}, {tg::OutOfRange::clamp});
       }},
      scattering("scatter_set", kAll, Combine::set),
      scattering("scatter_add", kNumbers, Combine::add),
      scattering("scatter_mul", kNumbers, Combine::mul),
      scattering("scatter_max", kAll, Combine::max),
      scattering("scatter_min", kAll, Combine::min),
      {"diagonals",
       kAll,
       {{6, 2, 9}},
       [](X x) { return tg::embed_diag(tg::extract_diag(x[0], {1, 0, 2}), {-2}); }},
      {"sort",
       kAll,
       {{19, 3}},
       [](X x) { return tg::sort(x[0], {.axis = 0, .descending = true}); }},
      {"top_k", kAll, {plain()}, [](X x) { return tg::top_k(x[0], 5).first; }},
      {"argmax", kAll, {plain()}, [](X x) { return tg::argmax(x[0], 1) + tg::argmin(x[0]); }},
      running("cumsum", kNumbers, tg::cumsum),
      running("cumprod", kNumbers, tg::cumprod),
      running("cummax", kAll, tg::cummax),
      running("cummin", kAll, tg::cummin),
  };
}

std::vector<Case> network_cases() {
  return {
      {"einsum",
       kNumbers,
       {{3, 5, 5}, {5, 7, 2}, {7, 3}, {6}},
       [](X x) { return tg::einsum("aii,ijk,ja,l->la", x); }},
      {"conv",
       kNumbers,
       {{2, 4, 9, 11}, {6, 2, 3, 2}},
       [](X x) { return tg::conv(x[0], x[1], {.padding = 1, .dilation = {1, 2}, .groups = 2}); }},
      {"conv_channels_last",
       kInexact,
       {{3, 7, 5}, {3, 5, 6}},
       [](X x) {
         return tg::conv(x[0], x[1],
                         {.stride = 2, .padding = 2, .input_dilation = 3, .channels_last = true});
       }},
      {"max_pool",
       kAll,
       {{2, 9, 21}},
       [](X x) { return tg::max_pool(x[0], {3, 2}, {.stride = 2, .same = true}); }},
      {"avg_pool",
       kInexact,
       {{2, 9, 21}},
       [](X x) { return tg::avg_pool(x[0], {3, 5}, {.stride = 2, .padding = 1}); }},
      {"select_and_scatter",
       kReals,
       {{3, 21}, {3, 10}},
       [](X x) {
         return tg::select_and_scatter(x[0], x[1], tg::Combine::min, {3}, {.stride = 2});
       }},
      {"softmax", kInexact, {plain()}, [](X x) { return tg::softmax(x[0]); }, -1, 1},
      {"log_softmax", kFloats, {plain()}, [](X x) { return tg::log_softmax(x[0], 0); }},
      {"variance",
       kInexact,
       {plain()},
       [](X x) { return tg::variance(x[0], 1, {.correction = 1}); }},
      reduction("norm", kInexact, tg::norm),
      reduction("logsumexp", kFloats, tg::logsumexp),
  };
}

Tensor counted_loop(X x) {
  return tg::for_loop(0, tg::tensor(3),
                      [&](const Tensor&, const Tensor& y) { return y * x[1] - x[0]; }, x[0],
                      {.max_trips = 4});
}

std::vector<Case> control_cases() {
  const auto product = [](const Tensor& a, const Tensor& b) { return a * b; };
  const auto step = [](const Tensor& carry, const Tensor& row) {
    return std::pair(carry * row, carry - row);
  };
  return {
      {"scan",
       kNumbers,
       {plain(), {37}},
       [=](X x) {
         const auto [last, rows] = tg::scan(step, x[1], x[0], {.reverse = true});
         return rows * last;
       }},
      {"while_loop", kNumbers, {{19}, {19}}, counted_loop, -1, 1},
      {"reversed_while_loop",
       kInexact,
       {{19}, {19}},
       [](X x) { return tg::vjp(counted_loop, x).second(x[0])[1]; },
       -1,
       1},
      {"cond",
       kNumbers,
       {{37}, {37}},
       [](X x) {
         return tg::cond(tg::real(x[0][0]) > 0, [&] { return x[0] * x[1]; }, [&] { return -x[1]; });
       }},
      {"checkpoint",
       kNumbers,
       {plain(), {37}},
       [=](X x) { return tg::checkpoint(product)(x[0], x[1]); }},
      {"custom_jvp",
       kInexact,
       {{37}, {37}},
       [=](X x) {
         return tg::custom_jvp(product, [](auto a, auto b, auto, auto da, auto db) {
           return a * db + b * da;
         })(x[0], x[1]);
       }},
      {"custom_vjp",
       kInexact,
       {{37}, {37}},
       [=](X x) {
         return tg::custom_vjp(product, [](auto a, auto b, auto, auto dy) {
           return std::tuple(dy * tg::conj(b), dy * tg::conj(a));
         })(x[0], x[1]);
       }},
  };
}

// Far from singular, with its values far apart.
Tensor spread(const Tensor& a) {
  return a + tg::eye(a.extent(0), {.columns = a.extent(1)}) * (2 + tg::arange(a.extent(1)));
}
Tensor joined(const Tensors& parts) {
  return tg::concatenate(tg::map_fields([](auto part) { return tg::flatten(part); }, parts));
}

// No result depends on a vector's sign or phase, or on the order of eig's values.
std::vector<Case> matrix_cases() {
  std::vector<Case> all;
  const auto add = [&](const std::string& name, const std::vector<Shape>& shapes,
                       const std::function<Tensor(X)>& function) {
    all.push_back({name, kDoubles, shapes, function, -0.25, 0.25});
  };
  for (const auto& [form, shape] : {std::pair("tall", Shape{4, 3}), {"wide", {2, 4}}}) {
    add(std::string("lu_") + form, {shape},
        [](X x) { return tg::lu(tg::reverse(spread(x[0]), 0)).factors; });
    add(std::string("qr_") + form, {shape}, [](X x) {
      const auto [q, r] = tg::qr(spread(x[0]));
      return joined({q, r});
    });
    add(std::string("svd_") + form, {shape}, [](X x) {
      const auto [u, s, vh] = tg::svd(spread(x[0]));
      return joined({s, tg::matmul(u * tg::cos(s), vh), tg::matmul(u * s, adjoint(u))});
    });
    add(std::string("lstsq_") + form, {shape, {shape[0]}},
        [](X x) { return tg::lstsq(spread(x[0]), x[1]); });
  }
  add("cholesky", {{3, 3}}, [](X x) { return tg::cholesky(spread(x[0])); });
  add("triangular_solve", {{3, 3}, {2, 3}}, [](X x) {
    return tg::triangular_solve(spread(x[0]), x[1], {.left = false, .conjugate = true});
  });
  add("eigh", {{3, 3}}, [](X x) {
    const auto [w, v] = tg::eigh(spread(x[0]));
    return tg::matmul(v * tg::log(w), adjoint(v));
  });
  add("eig", {{3, 3}}, [](X x) {
    const auto [w, v] = tg::eig(spread(x[0]));
    return tg::sum(v * v * tg::sin(w), 1);
  });
  add("solve", {{3, 3}, {3, 2}}, [](X x) { return tg::solve(spread(x[0]), x[1]); });
  add("det", {{3, 3}}, [](X x) { return tg::det(tg::reverse(spread(x[0]), 0) / 3); });
  add("slogdet", {{3, 3}}, [](X x) {
    const auto [sign, log_abs] = tg::slogdet(spread(x[0]));
    return sign * log_abs;
  });
  add("expm", {{2, 2}}, [](X x) { return tg::expm(x[0] + tg::tensor({{0.0, 6.0}, {-6.0, 0.0}})); });
  add("hermitian_log", {{3, 3}}, [](X x) { return tg::hermitian_log(spread(x[0])); });
  return all;
}

std::vector<Case> cases() {
  return tg::ir::concat(basic_cases(), further_elementwise_cases(), indexing_cases(),
                        network_cases(), control_cases(), matrix_cases());
}

// Those of f64 and c128 that the case takes.
std::vector<DType> widest_inexact(const Case& c) {
  std::vector<DType> dtypes = c.dtypes();
  std::erase_if(dtypes, [](DType dtype) { return real_of(dtype) != DType::f64; });
  return dtypes;
}

std::vector<Case> differentiable_cases() {
  std::vector<Case> all = cases();
  std::erase_if(all, [](const Case& c) {
    return !(c.types & kInexact) ||
           !is_inexact(c.function(c.inputs(widest_inexact(c)[0], 0)).dtype());
  });
  return all;
}

double tolerance_for(DType a, DType b) {
  const auto of = [](DType dtype) {
    if (is_half(dtype)) return dtype == DType::f16 ? 1e-3 : 8e-3;  // One rounding.
    return real_of(dtype) == DType::f32 ? 2e-6 : 1e-13;
  };
  return std::max(of(a), of(b));
}

Tensor inner_product(X a, X b) {
  const auto wide = [](X all) {
    return tg::map_fields([](auto x) { return tg::convert(x, DType::c128); }, all);
  };
  return tg::real(tg::dot_fields(wide(a), wide(b)));
}

std::string name_of_case(const testing::TestParamInfo<Case>& info) { return info.param.name; }

class Op : public testing::TestWithParam<Case> {};
class Derivative : public testing::TestWithParam<Case> {};

// Element by element, unless the case has an op whose terms cancel, so that its rounding follows
// those and not the result.
auto comparison_for(const Case& c) {
  tg::save(scratch_file("terms.mlir"), c.function, c.inputs(c.dtypes()[0], 1));
  const bool cancels = testing::Value(
      contents_of(scratch_file("terms.mlir")),
      testing::ContainsRegex("tg[.](reduce_sum|cumsum|scatter_add|dot_general|einsum|scan|while|"
                             "triangular_solve|cholesky|lu|qr|svd|eigh?|lgamma|polygamma) "));
  return [cancels](const Tensor& actual, const Tensor& expected, double tolerance) {
    return cancels ? close_in_norm(actual, expected, tolerance)
                   : close(actual, expected, tolerance);
  };
}

TEST_P(Op, CompiledMatchesReference) {
  const Case& c = GetParam();
  const auto agree = comparison_for(c);
  for (DType dtype : c.dtypes()) {
    const Tensors x = c.inputs(dtype, 1);
    const Tensor expected = tg::jit(c.function, {.target = tg::Target::reference})(x);
    EXPECT_TRUE(agree(compiled(c.function)(x), expected, tolerance_for(dtype, expected.dtype())));
  }
}

TEST_P(Op, VmapMatchesALoop) {
  const Case& c = GetParam();
  const auto agree = comparison_for(c);
  const DType dtype = c.types & kFloats ? DType::f64 : c.dtypes()[0];
  const std::vector<Tensors> members = {c.inputs(dtype, 1), c.inputs(dtype, 11),
                                        c.inputs(dtype, 21)};
  // Each operand alone is mapped, and then all are.
  for (size_t only = c.shapes.size() > 1 ? 0 : 1; only <= c.shapes.size(); ++only) {
    const auto with_shared = [&](Tensors own) {
      for (size_t i = 0; i < own.size() && only < own.size(); ++i)
        own[i] = i == only ? own[i] : members[0][i];
      return c.function(own);
    };
    const auto stacked = [](auto... parts) { return tg::stack({parts...}); };
    const Tensor actual = compiled(tg::vmap(with_shared))(
        tg::map_fields(stacked, members[0], members[1], members[2]));
    const Tensor expected =
        stacked(with_shared(members[0]), with_shared(members[1]), with_shared(members[2]));
    EXPECT_TRUE(agree(actual, expected, tolerance_for(dtype, expected.dtype()))) << only;
  }
}

// The result, and a pullback where there is one.
Tensors with_pullback(const Case& c, X x) {
  const Tensor y = c.function(x);
  if (!is_inexact(x[0].dtype()) || !is_inexact(y.dtype())) return {y};
  return tg::ir::concat(Tensors{y}, tg::vjp(c.function, x).second(y));
}

// Every axis of `size` has two more elements, which a count that only the run knows cuts off.
Tensors with_bounded_axes(const Case& c, X x, int64_t size) {
  const auto spoiled = [&](const Tensor& part) {
    const auto spare = [&](int64_t own) { return tg::Padding{.high = own == size ? 2 : 0}; };
    return tg::pad(part, tg::ir::map(part.shape(), spare),
                   is_inexact(part.dtype()) ? tg::Operand(NAN) : tg::Operand(true));
  };
  const auto bounded = [&](Tensors own, const Tensor& count) {
    for (size_t i = 0; i < own.size(); ++i) {
      for (int64_t axis = 0; axis < own[i].rank(); ++axis) {
        if (c.shapes[i][axis] == size) own[i] = tg::dynamic_truncate(own[i], axis, count);
      }
    }
    return with_pullback(c, own);
  };
  return compiled(bounded)(tg::ir::map(x, spoiled), tg::tensor(size));
}

Tensors with_symbolic_axes(const Case& c, X x, int64_t size) {
  const auto example = [&](const Tensor& part) {
    const auto named = [&](int64_t own) { return own == size ? tg::Extent("n") : own; };
    return tg::placeholder(tg::ir::map(part.shape(), named), part.dtype());
  };
  return tg::trace_once([&](X own) { return with_pullback(c, own); }, tg::ir::map(x, example))(x);
}

TEST_P(Op, NamedExtentsGiveTheStaticResultOrARefusal) {
  const Case& c = GetParam();
  const auto agree = comparison_for(c);
  const Tensors x = c.inputs(c.types & kFloats ? DType::f64 : c.dtypes()[0], 1);
  const Tensors expected = with_pullback(c, x);
  std::set<int64_t> sizes;
  for (const Shape& shape : c.shapes) sizes.insert(shape.begin(), shape.end());
  for (int64_t size : sizes) {
    for (const auto run : {with_bounded_axes, with_symbolic_axes}) {
      try {
        const Tensors actual = run(c, x, size);
        for (size_t i = 0; i < actual.size(); ++i)
          EXPECT_TRUE(agree(actual[i], expected[i], tolerance_for(x[0].dtype(), actual[i].dtype())))
              << "size " << size << ", result " << i;
      } catch (const tg::Error& error) {
        EXPECT_THAT(
            error.what(),
            testing::ContainsRegex(
                "static|has no size|cannot (broadcast|fit|stretch)|for each window|in each group"));
      }
    }
  }
}

void expect_jvp_matches_differences(const std::function<Tensor(X)>& f, X x, X dx) {
  const Tensor dy = compiled([&](X at, X along) { return tg::jvp(f, at, along).second; })(x, dx);
  if (real_of(dy.dtype()) != DType::f64) {
    // A conversion that rounds has no differences to speak of, but it is linear.
    EXPECT_TRUE(close(dy, f(dx)));
    return;
  }
  const double step = 1e-6;
  const auto value_at = [&](double distance) {
    return f(tg::add_fields(x, tg::scale_fields(dx, distance)));
  };
  // A difference has the rounding of the values, however small it is.
  EXPECT_TRUE(close_in_norm(dy, (value_at(step) - value_at(-step)) / (2 * step), 1e-7));
}

TEST_P(Derivative, JvpMatchesFiniteDifferences) {
  const Case& c = GetParam();
  for (DType dtype : widest_inexact(c)) {
    const Tensors dx = tg::scale_fields(c.inputs(dtype, 100), 1 / c.high);
    expect_jvp_matches_differences(c.function, c.inputs(dtype, 1), dx);
  }
}

TEST_P(Derivative, JvpOfVjpMatchesFiniteDifferences) {
  const Case& c = GetParam();
  const DType dtype = widest_inexact(c).back();
  if (real_of(c.function(c.inputs(dtype, 1)).dtype()) != DType::f64) return;
  // With a cotangent made of the result, even a linear op has a second derivative to check.
  const auto pulled_back = [&](X at) {
    const auto [y, pull_back] = tg::vjp(c.function, at);
    return tg::concatenate(
        tg::map_fields([](auto part) { return tg::flatten(part); }, pull_back(y * (y + 1))));
  };
  expect_jvp_matches_differences(pulled_back, c.inputs(dtype, 1),
                                 tg::scale_fields(c.inputs(dtype, 100), 1 / c.high));
}

TEST_P(Derivative, VjpIsTheAdjointOfJvp) {
  const Case& c = GetParam();
  for (DType dtype : c.dtypes()) {
    if (!is_inexact(dtype) || dtype == DType::f16 || dtype == DType::c64) continue;
    const Tensors x = c.inputs(dtype, 1);
    const Tensors dx = c.inputs(dtype, 100);
    const Tensor dy = tg::jvp(c.function, x, dx).second;
    const Tensor weights = uniform(dy.shape(), -1, 1, 200, dy.dtype());
    const Tensors pulled = compiled(
        [&](X at, const Tensor& w) { return tg::vjp(c.function, at).second(w); })(x, weights);
    EXPECT_NEAR(
        inner_product(pulled, dx).item(), inner_product({weights}, {dy}).item(),
        tolerance_for(dtype, dy.dtype()) * inner_product({tg::abs(weights)}, {tg::abs(dy)}).item())
        << name_of(dtype);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Op, testing::ValuesIn(cases()), name_of_case);
INSTANTIATE_TEST_SUITE_P(All, Derivative, testing::ValuesIn(differentiable_cases()), name_of_case);

TEST(Cases, CoverEveryOpOfTheDialect) {
  std::string text;
  for (const Case& c : cases()) {
    tg::save(scratch_file("case.mlir"), c.function, c.inputs(c.dtypes()[0], 1));
    text += contents_of(scratch_file("case.mlir"));
  }

  for (int kind = 0; kind < static_cast<int>(tg::ir::OpKind::Foreign); ++kind) {
    // Those are lowered as a trace ends. shapes_test.cc has them.
    if (is_resize(static_cast<tg::ir::OpKind>(kind))) continue;
    // The GPU has no prints. checks_test.cc has them.
    if (static_cast<tg::ir::OpKind>(kind) == tg::ir::OpKind::Print) continue;
    const std::string name(tg::ir::info(static_cast<tg::ir::OpKind>(kind)).name);
    EXPECT_NE(text.find("= tg." + name + " "), std::string::npos) << name;
  }
}

}  // namespace
