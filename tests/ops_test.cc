// For every op: JVP against finite differences, VJP against JVP, and compiled code against the
// reference evaluator.

#include <functional>

#include "compiler/ir/op_spec.h"
#include "tests/support.h"

namespace {

using tg::DType;
using tg::Shape;
using tg::Tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensors&;

enum Types : uint8_t { kFloats = 1, kIntegers = 2, kBools = 4, kNumbers = 3, kBits = 6, kAll = 7 };

struct Case {
  std::string name;
  Types types;
  std::vector<Shape> shapes;
  std::function<Tensor(X)> function;
  double low = -2;  // The inputs lie between this and 2.

  Tensors inputs(DType dtype, uint64_t seed) const {
    Tensors all;
    for (const Shape& shape : shapes) {
      const uint64_t own_seed = seed + all.size();
      const auto [from, to] =
          is_integer(dtype) ? std::pair(-9., 10.) : std::pair(is_float(dtype) ? low : 0, 2.);
      all.push_back(uniform(shape, from, to, own_seed, dtype));
    }
    return all;
  }

  std::vector<DType> dtypes() const {
    std::vector<DType> all;
    if (types & kFloats) all.insert(all.end(), {DType::f32, DType::f64});
    if (types & kIntegers) all.insert(all.end(), {DType::i32, DType::i64});
    if (types & kBools) all.push_back(DType::boolean);
    return all;
  }
};

std::ostream& operator<<(std::ostream& stream, const Case& c) { return stream << c.name; }

// Whole vectors and a tail, at any width.
Shape plain() { return {3, 37}; }

Case unary(std::string name, Types types, Tensor (*op)(const tg::Operand&), double low = -2) {
  return {std::move(name), types, {plain()}, [op](X x) { return op(x[0]); }, low};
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
  return {"convert_to_" + std::string(name_of(to)), kAll, {plain()}, [to](X x) {
            return tg::convert(x[0], to);
          }};
}

std::vector<Case> cases() {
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
      unary("exp", kFloats, tg::exp),
      unary("expm1", kFloats, tg::expm1),
      unary("log", kFloats, tg::log, 0.2),
      unary("log1p", kFloats, tg::log1p, -0.8),
      unary("sin", kFloats, tg::sin),
      unary("cos", kFloats, tg::cos),
      unary("tanh", kFloats, tg::tanh),
      unary("logistic", kFloats, tg::logistic),
      unary("erf", kFloats, tg::erf),
      unary("sqrt", kFloats, tg::sqrt, 0.2),
      unary("rsqrt", kFloats, tg::rsqrt, 0.2),
      {"is_finite", kFloats, {plain()}, [](X x) { return tg::is_finite(tg::log(x[0])); }},
      {"stop_gradient",
       kFloats,
       {plain()},
       [](X x) { return x[0] * tg::stop_gradient(tg::sign(x[0])); }},
      {"select",
       kAll,
       {plain(), plain(), {37}},
       [](X x) { return tg::select(x[0] > 0, x[1], x[2]); }},
      conversion(DType::f32),
      conversion(DType::f64),
      conversion(DType::i32),
      conversion(DType::i64),
      conversion(DType::boolean),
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
      product("dot_blas", {23, 41}, {17, 23}, {.lhs_contracting = {0}, .rhs_contracting = {1}}),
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

std::vector<Case> differentiable_cases() {
  std::vector<Case> all = cases();
  std::erase_if(all, [](const Case& c) {
    return !(c.types & kFloats) || !is_float(c.function(c.inputs(DType::f64, 0)).dtype());
  });
  return all;
}

double tolerance_for(DType a, DType b) { return a == DType::f32 || b == DType::f32 ? 2e-6 : 1e-13; }

std::string name_of_case(const testing::TestParamInfo<Case>& info) { return info.param.name; }

class Op : public testing::TestWithParam<Case> {};
class Derivative : public testing::TestWithParam<Case> {};

TEST_P(Op, CompiledMatchesReference) {
  const Case& c = GetParam();
  for (DType dtype : c.dtypes()) {
    const Tensors x = c.inputs(dtype, 1);
    const Tensor expected = tg::jit(c.function, {.target = tg::Target::reference})(x);
    EXPECT_TRUE(close(tg::jit(c.function)(x), expected, tolerance_for(dtype, expected.dtype())));
  }
}

TEST_P(Derivative, JvpMatchesFiniteDifferences) {
  const Case& c = GetParam();
  const Tensors x = c.inputs(DType::f64, 1);
  const Tensors dx = c.inputs(DType::f64, 100);
  const Tensor dy =
      tg::jit([&](X at, X along) { return tg::jvp(c.function, at, along).second; })(x, dx);
  const bool is_f32 = dy.dtype() == DType::f32;
  const double step = is_f32 ? 1e-2 : 1e-6;
  const auto value_at = [&](double distance) {
    return c.function(tg::add_fields(x, tg::scale_fields(dx, distance)));
  };
  EXPECT_TRUE(close(dy, (value_at(step) - value_at(-step)) / (2 * step), is_f32 ? 1e-4 : 1e-7));
}

TEST_P(Derivative, VjpIsTheAdjointOfJvp) {
  const Case& c = GetParam();
  for (DType dtype : {DType::f32, DType::f64}) {
    const Tensors x = c.inputs(dtype, 1);
    const Tensors dx = c.inputs(dtype, 100);
    const Tensor dy = tg::jvp(c.function, x, dx).second;
    const Tensor weights = uniform(dy.shape(), -1, 1, 200, dy.dtype());
    const Tensors pulled = tg::jit(
        [&](X at, const Tensor& w) { return tg::vjp(c.function, at).second(w); })(x, weights);
    EXPECT_NEAR(tg::dot_fields(pulled, dx).item(), tg::dot_fields(weights, dy).item(),
                tolerance_for(dtype, dy.dtype()) * tg::sum(tg::abs(weights * dy)).item());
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
    const std::string name(tg::ir::info(static_cast<tg::ir::OpKind>(kind)).name);
    EXPECT_NE(text.find("= tg." + name + " "), std::string::npos) << name;
  }
}

}  // namespace
