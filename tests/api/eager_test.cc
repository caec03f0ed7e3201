// Ops outside any trace, which each thread remembers.

#include <malloc.h>

#include <cmath>
#include <limits>
#include <thread>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tg::DType;
using tg::Range;
using tg::Shape;
using tg::Tensor;
using X = const Tensor&;
using Numbers = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Each test runs twice on one thread: first its ops are new, and then all are remembered.
#define TEST_TWICE(suite, name) \
  void suite##name();           \
  TEST(suite, name) {           \
    suite##name();              \
    suite##name();              \
  }                             \
  void suite##name()

#define EXPECT_TEXT(expression, text) EXPECT_EQ(tg::to_string(expression), text)

Tensor square() { return tg::tensor({{1., 2.}, {3., 4.}}); }

// ---- One op is not taken for another

TEST_TWICE(ARememberedOp, TakesNewValuesAndLeavesOldResultsAlone) {
  std::vector<Tensor> results;
  for (double x : {1, 2, 3}) results.push_back(tg::tensor({x, -x}) * (x + 1));
  EXPECT_TEXT(results[0], "f64[2] [2, -2]");
  EXPECT_TEXT(results[1], "f64[2] [6, -6]");
  EXPECT_TEXT(results[2], "f64[2] [12, -12]");
}

TEST_TWICE(ARememberedOp, IsNotAnotherWithTheSameOperands) {
  const Tensor a = tg::tensor({6., 1.});
  const Tensor b = tg::tensor({2., 4.});
  EXPECT_TEXT(a + b, "f64[2] [8, 5]");
  EXPECT_TEXT(a - b, "f64[2] [4, -3]");
  EXPECT_TEXT(-a, "f64[2] [-6, -1]");
  EXPECT_TEXT(tg::pow(a, b), "f64[2] [36, 1]");
  EXPECT_TEXT(a < b, "bool[2] [false, true]");
  EXPECT_TEXT(tg::dot(a, b), "f64[] 16");
  EXPECT_TEXT(tg::sum(a), "f64[] 7");
  EXPECT_TEXT(tg::prod(a), "f64[] 6");
  EXPECT_TEXT(tg::mean(a), "f64[] 3.5");
  EXPECT_TEXT(tg::cumsum(a), "f64[2] [6, 7]");
  EXPECT_TEXT(tg::cumprod(a), "f64[2] [6, 6]");
  EXPECT_TEXT(tg::tril(square()), "f64[2, 2] [[1, 0], [3, 4]]");
  EXPECT_TEXT(tg::triu(square()), "f64[2, 2] [[1, 2], [0, 4]]");
}

TEST_TWICE(ARememberedOp, KnowsWhichOperandsAreOneTensor) {
  const Tensor a = tg::tensor({1});
  const Tensor b = tg::tensor({2});
  EXPECT_TEXT(a - a, "i32[1] [0]");
  EXPECT_TEXT(a - b, "i32[1] [-1]");
  EXPECT_TEXT(tg::concatenate({a, a, b}), "i32[3] [1, 1, 2]");
  EXPECT_TEXT(tg::concatenate({a, b, a}), "i32[3] [1, 2, 1]");
  EXPECT_TEXT(tg::concatenate({a, b, b}), "i32[3] [1, 2, 2]");
}

TEST_TWICE(ARememberedOp, KnowsItsParameters) {
  const Tensor m = square();
  EXPECT_TEXT(tg::sum(m, 0), "f64[2] [4, 6]");
  EXPECT_TEXT(tg::sum(m, 1), "f64[2] [3, 7]");
  EXPECT_TEXT(tg::sum(m, 1, {.keep_dims = true}), "f64[2, 1] [[3], [7]]");
  EXPECT_TEXT(tg::sum(m), "f64[] 10");
  EXPECT_TEXT(tg::sum(m, Shape()), "f64[2, 2] [[1, 2], [3, 4]]");
  EXPECT_TEXT(tg::variance(m, 0), "f64[2] [1, 1]");
  EXPECT_TEXT(tg::variance(m, 0, {.correction = 1}), "f64[2] [2, 2]");
  EXPECT_TEXT(tg::cumsum(m, 1), "f64[2, 2] [[1, 3], [3, 7]]");
  EXPECT_TEXT(tg::cumsum(m, 1, {.reverse = true}), "f64[2, 2] [[3, 2], [7, 4]]");
  EXPECT_TEXT(tg::reshape(m, {4}), "f64[4] [1, 2, 3, 4]");
  EXPECT_TEXT(tg::reshape(m, {1, 4}), "f64[1, 4] [[1, 2, 3, 4]]");
  EXPECT_TEXT(tg::convert(m[0], DType::i8), "i8[2] [1, 2]");
  EXPECT_TEXT(tg::convert(m[0], DType::f32), "f32[2] [1, 2]");
  EXPECT_TEXT(tg::einsum("ij->i", m), "f64[2] [3, 7]");
  EXPECT_TEXT(tg::einsum("ij->j", m), "f64[2] [4, 6]");
  // The same numbers, in other lists.
  EXPECT_TEXT(tg::dot_general(m, m, {{0}, {0}, {1}, {1}}), "f64[2] [10, 20]");
  EXPECT_TEXT(tg::dot_general(m, m, {{0, 1}, {0, 1}}), "f64[] 30");

  const Tensor key = tg::random::key(1);
  EXPECT_LT(tg::random::uniform(key, {}, {.low = 0.25, .high = 0.5}).item(), 0.5);
  EXPECT_GE(tg::random::uniform(key, {}, {.low = 0.5, .high = 0.75}).item(), 0.5);
}

TEST_TWICE(ARememberedOp, KnowsEachFieldOfItsOptions) {
  const Tensor x = tg::tensor({{0, 1, 2}, {3, 4, 5}});
  EXPECT_TEXT(tg::slice(x, {.axis = 0, .start = 1}), "i32[1, 3] [[3, 4, 5]]");
  EXPECT_TEXT(tg::slice(x, {.axis = 1, .start = 1}), "i32[2, 2] [[1, 2], [4, 5]]");
  EXPECT_TEXT(tg::slice(x, {.axis = 1, .start = 2}), "i32[2, 1] [[2], [5]]");
  EXPECT_TEXT(tg::slice(x, {.axis = 1, .start = 1, .step = 2}), "i32[2, 1] [[1], [4]]");
  EXPECT_EQ(tg::slice(x, {.axis = 1, .start = 1, .stop = 0}).size(), 0);
}

TEST_TWICE(ARememberedOp, KnowsItsSubscripts) {
  const Tensor m = square();
  const Tensor one = tg::tensor(1);
  EXPECT_TEXT(m[0], "f64[2] [1, 2]");
  EXPECT_TEXT(m[1], "f64[2] [3, 4]");
  EXPECT_TEXT((m[{tg::ellipsis, 1}]), "f64[2] [2, 4]");
  EXPECT_TEXT((m[{tg::new_axis, 1}]), "f64[1, 2] [[3, 4]]");
  EXPECT_TEXT((m[{one, 0}]), "f64[] 3");
  EXPECT_TEXT((m[{0, one}]), "f64[] 2");
  EXPECT_TEXT(m[Range{.start = 1}], "f64[1, 2] [[3, 4]]");
  EXPECT_TEXT(m[Range{.stop = 1}], "f64[1, 2] [[1, 2]]");
  EXPECT_TEXT(tg::take(m, 0, 1), "f64[2] [1, 3]");
  EXPECT_TEXT(tg::take(m, 1, 1), "f64[2] [2, 4]");
  EXPECT_TEXT(tg::gather(m, tg::tensor(2), {tg::OutOfRange::clamp}), "f64[2] [3, 4]");
  EXPECT_TEXT(tg::gather(m, tg::tensor(2), {tg::OutOfRange::drop}), "f64[2] [0, 0]");
  EXPECT_TEXT(tg::scatter(m[0], one, 5), "f64[2] [1, 5]");
  EXPECT_TEXT(tg::scatter(m[0], one, 5, {.combine = tg::Combine::add}), "f64[2] [1, 7]");
}

TEST_TWICE(ARememberedOp, KnowsItsOperandsTypes) {
  EXPECT_TEXT(tg::tensor({7}) / 2, "i32[1] [3]");
  EXPECT_TEXT(tg::tensor({7.F}) / 2, "f32[1] [3.5]");
  EXPECT_TEXT(tg::tensor({7}) / 2.0, "f64[1] [3.5]");
  EXPECT_TEXT(tg::tensor({-1}) < tg::tensor({1}), "bool[1] [true]");
  EXPECT_TEXT(tg::tensor({~0U}) < tg::tensor({1U}), "bool[1] [false]");
  EXPECT_TEXT(square() + tg::tensor({10., 20.}, {1, 2}), "f64[2, 2] [[11, 22], [13, 24]]");
  EXPECT_TEXT(square() + tg::tensor({10., 20.}, {2, 1}), "f64[2, 2] [[11, 12], [23, 24]]");
}

TEST_TWICE(ARememberedOp, KnowsWhichOperandsAreWeak) {
  const Tensor strong = tg::tensor({0.5});
  const Tensor weak = tg::tensor({1}) * 0.5;
  const Tensor single = tg::tensor({2.F});
  EXPECT_TEXT(strong * single, "f64[1] [1]");
  EXPECT_TEXT(weak * single, "f32[1] [1]");
  // These differ only in whether their results are weak.
  EXPECT_TEXT(-strong * single, "f64[1] [-1]");
  EXPECT_TEXT(-weak * single, "f32[1] [-1]");
}

TEST_TWICE(ARememberedOp, RoundsAHalfOnceWhicheverNumberItMeets) {
  const Tensor x = tg::convert(tg::tensor(1.0), DType::f16);
  EXPECT_EQ((x + 2048).item(), 2048);  // A tie.
  EXPECT_EQ((x + 2049).item(), 2050);  // An f16 cannot hold this number.
  EXPECT_EQ((x + 2049).dtype(), DType::f16);
  EXPECT_EQ((x + tg::tensor(2049.F)).dtype(), DType::f32);
}

TEST_TWICE(ARememberedOp, KnowsItsOperandsLayouts) {
  const Numbers memory = {1, 2, 3, 4};
  EXPECT_TEXT(-tg::view(memory, {2, 2}), "f64[2, 2] [[-1, -2], [-3, -4]]");
  EXPECT_TEXT(-tg::view(memory, {2, 2}, tg::Layout::column_major),
              "f64[2, 2] [[-1, -3], [-2, -4]]");
  EXPECT_TEXT(-tg::strided_view(memory, {2, 2}, {0, 1}), "f64[2, 2] [[-1, -2], [-1, -2]]");
  EXPECT_TEXT(-tg::strided_view(memory, {2, 2}, {-2, 1}, 2), "f64[2, 2] [[-3, -4], [-1, -2]]");
}

TEST_TWICE(ARememberedOp, SharesNoMemoryWithTheCaller) {
  Numbers memory = {1, 2};
  const Tensor same = tg::reshape(tg::view(memory), {2});
  const Tensor column = tg::reshape(tg::view(memory), {2, 1});
  memory[0] = 0;
  EXPECT_TEXT(same, "f64[2] [1, 2]");
  EXPECT_TEXT(column, "f64[2, 1] [[1], [2]]");
}

TEST_TWICE(ARememberedOp, IsStillRecordedInATrace) {
  const Tensor zero = tg::tensor(0.0);
  EXPECT_TRUE(std::isnan((zero / zero).item()));
  EXPECT_REFUSED(tg::jit([&](X x) { return x + zero / zero; }, {.debug_nans = true})(zero),
                 "tg.div makes a NaN");
  EXPECT_TRUE(std::isnan((zero / zero).item()));
}

TEST_TWICE(AnOp, WithTooManyOperandsToRememberIsNotTakenForAnother) {
  std::vector<Tensor> parts(200, tg::tensor({1}));
  EXPECT_TEXT(tg::sum(tg::concatenate(parts)), "i32[] 200");
  parts.back() = tg::tensor({5, 5});
  EXPECT_TEXT(tg::sum(tg::concatenate(parts)), "i32[] 209");
}

// ---- Errors

template <typename Action>
unsigned line_of_error(const Action& action) {
  try {
    action();
  } catch (const tg::Error& error) {
    return error.location().line;
  }
  return 0;
}

TEST_TWICE(ARememberedOp, FailsAtTheLineOfEachCall) {
  const Tensor x = tg::tensor({1., 2., 3.});
  const Tensor inside = tg::tensor(1);
  const Tensor outside = tg::tensor(3);
  EXPECT_TEXT(x[inside], "f64[] 2");
  EXPECT_EQ(line_of_error([&] { return x[outside]; }), __LINE__);
  EXPECT_EQ(line_of_error([&] { return x[outside]; }), __LINE__);
  EXPECT_REFUSED(x[outside], "it needs an index from -3 to 2, not 3");
  EXPECT_TEXT(tg::one_hot(inside, 3), "f64[3] [0, 1, 0]");
  EXPECT_EQ(line_of_error([&] { return tg::one_hot(outside, 3); }), __LINE__);
  EXPECT_EQ(line_of_error([&] { return tg::one_hot(-inside, 3); }), __LINE__);
  EXPECT_EQ(line_of_error([&] { return x + square(); }), __LINE__);
  EXPECT_EQ(line_of_error([&] { return x + square(); }), __LINE__);
}

TEST_TWICE(AnIndex, IsHeldAgainstItsOwnAxis) {
  const Tensor x = tg::ones({4, 2, 4});
  const Tensor two = tg::tensor(2);
  EXPECT_THAT((x[{tg::ellipsis, two}]).shape(), ElementsAre(4, 2));
  EXPECT_REFUSED((x[{tg::ellipsis, two, 0}]), "out of range on axis 1");
  EXPECT_REFUSED((x[{tg::ellipsis, two, tg::new_axis, 0}]), "out of range on axis 1");
  EXPECT_REFUSED((x[{tg::new_axis, two, two}]), "out of range on axis 1");
  EXPECT_REFUSED(tg::scatter(x, {0, two}, 0), "out of range on axis 1");
  EXPECT_REFUSED(tg::take(x, two, -2), "out of range on axis 1");
}

TEST_TWICE(ARememberedOp, RefusesWhatItAlwaysDid) {
  const Tensor x = tg::tensor<int8_t>({1});
  EXPECT_TEXT(x + 100, "i8[1] [101]");
  EXPECT_REFUSED(x + 200, "the number 200 does not fit i8");
  EXPECT_TEXT(-x, "i8[1] [-1]");
  EXPECT_REFUSED(-tg::placeholder({1}, DType::i8), "has no values");
  Tensor escaped;
  tg::jit([&](X traced) { return escaped = traced; }, {.target = tg::Target::reference})(x);
  EXPECT_THAT(error_of([&] { return -escaped; }), HasSubstr("a trace that has ended"));
}

// ---- The bits are the reference evaluator's

std::string bits_of(X x) {
  const tg::StridedMemory memory = tg::strided_memory(x);
  std::string text = std::string(name_of(x.dtype())) + testing::PrintToString(x.shape());
  return text.append(static_cast<const char*>(memory.origin), x.size() * size_of(x.dtype()));
}

template <typename F, typename... Args>
testing::AssertionResult has_reference_bits(F f, const Args&... x) {
  Tensor expected;
  const std::string refusal =
      error_of([&] { expected = tg::jit(f, {.target = tg::Target::reference})(x...); });
  for (int call = 0; call < 2; ++call) {
    Tensor actual;
    const std::string own_refusal = error_of([&] { actual = f(x...); });
    if (actual.has_state() != expected.has_state())
      return testing::AssertionFailure() << own_refusal << "\nis not\n" << refusal;
    if (actual.has_state() && bits_of(actual) != bits_of(expected))
      return testing::AssertionFailure() << actual << "\nis not\n" << expected;
  }
  return testing::AssertionSuccess();
}

class OfEachType : public testing::TestWithParam<DType> {
 protected:
  static Tensor typed(X x) { return tg::convert(x, GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(, OfEachType, testing::ValuesIn(tg::all_dtypes),
                         [](const auto& test) { return std::string(name_of(test.param)); });

#define EXPECT_REFERENCE_BITS(expression)                                            \
  EXPECT_TRUE(has_reference_bits(                                                    \
      [&]([[maybe_unused]] X a, [[maybe_unused]] X b) { return expression; }, a, b)) \
      << #expression

TEST_P(OfEachType, ElementwiseOpsHaveTheReferenceBits) {
  const Tensor b = typed(tg::tensor({0., -0., 1., -1., 0.1, -2.5, 3., 31., 64., 1e-310, 1e-40,
                                     16777217., -3e9, 1e19, 1e300, kInfinity, -kInfinity, kNan}));
  const Tensor a = tg::reshape(b, {-1, 1});
  for (const char* op :
       {"add", "sub", "mul", "div", "rem", "pow", "max", "min", "atan2",      "next_after",
        "eq",  "ne",  "lt",  "le",  "gt",  "ge",  "and", "xor", "shift_left", "shift_right"})
    EXPECT_REFERENCE_BITS(tg::detail::elementwise(op, a, b)) << op;
  for (const char* op : {"neg", "abs", "sign", "not", "popcount", "leading_zeros", "exp", "log",
                         "sqrt", "logistic", "round", "is_finite", "stop_gradient"})
    EXPECT_REFERENCE_BITS(tg::detail::elementwise(op, b)) << op;
  for (DType dtype : tg::all_dtypes) {
    EXPECT_REFERENCE_BITS(tg::convert(b, dtype)) << name_of(dtype);
    EXPECT_REFERENCE_BITS(tg::bitcast(b, dtype)) << name_of(dtype);
  }
  EXPECT_REFERENCE_BITS(tg::select(a < b, a, b));
  EXPECT_REFERENCE_BITS(tg::complex(a, b));
  EXPECT_REFERENCE_BITS(tg::max(tg::minimum(a, b)[Range{.stop = -1}], 0));
  EXPECT_REFERENCE_BITS(tg::min(tg::maximum(a, b)[Range{.stop = -1}], 0));
}

TEST_P(OfEachType, SumsHaveTheReferenceBits) {
  // Terms of many sizes, so that the order of a sum shows.
  const auto terms = [](const Shape& shape, uint64_t seed) {
    return typed(uniform(shape, -9, 9, seed) * tg::exp(uniform(shape, -8, 8, seed + 1)));
  };
  const Tensor a = terms({3, 4, 5}, 1);
  const Tensor b = terms({3, 5, 4}, 3);
  for (const Shape& axes : {Shape{0}, Shape{1}, Shape{2}, Shape{2, 0}, Shape{0, 1, 2}}) {
    EXPECT_REFERENCE_BITS(tg::sum(a, axes));
    EXPECT_REFERENCE_BITS(tg::prod(a, axes));
    EXPECT_REFERENCE_BITS(tg::max(a, axes));
    EXPECT_REFERENCE_BITS(tg::argmin(a, axes));
    EXPECT_REFERENCE_BITS(tg::norm(a, axes));
    EXPECT_REFERENCE_BITS(tg::variance(a, axes));
    EXPECT_REFERENCE_BITS(tg::softmax(a, axes));
  }
  EXPECT_REFERENCE_BITS(tg::sum(a[Range{.stop = 0}], 0));
  EXPECT_REFERENCE_BITS(tg::cumsum(a, 1));
  EXPECT_REFERENCE_BITS(tg::matmul(a, b));
  EXPECT_REFERENCE_BITS(tg::matmul(a, b[0]));
  EXPECT_REFERENCE_BITS(tg::outer(a[0][0], b[0]));
  EXPECT_REFERENCE_BITS(tg::dot_general(a, b, {{2, 0}, {1, 0}, {1}, {2}}));
  EXPECT_REFERENCE_BITS(tg::einsum("ijk,lkj->li", a, b));
}

TEST_P(OfEachType, MovesHaveTheReferenceBits) {
  const Tensor a = typed(uniform({3, 4, 5}, 0, 100, 1));
  const Tensor b = tg::tensor({{3, -1}, {0, 7}});
  EXPECT_REFERENCE_BITS(tg::transpose(a, {2, 0, 1}));
  EXPECT_REFERENCE_BITS(tg::reverse(a, {0, 2}));
  EXPECT_REFERENCE_BITS(tg::tile(a, {2, 30, 1, 2}));
  EXPECT_REFERENCE_BITS((a[{Range{.step = -2}, 1, Range{1, 5, 3}}]));
  EXPECT_REFERENCE_BITS(tg::slice(a, {.start = 1, .step = 1 << 30}));
  EXPECT_REFERENCE_BITS(tg::pad(a, {{1, 0, 2}, {-1, 2}, {-3, -1, 1}}, true));
  EXPECT_REFERENCE_BITS(tg::pad(a, {{-3, 2}, {}, {}}));
  EXPECT_REFERENCE_BITS(tg::concatenate({a, a[{Range{}, Range{1, 3}}], a}, 1));
  EXPECT_REFERENCE_BITS(tg::concatenate({a, a[Range{.stop = 0}]}));
  EXPECT_REFERENCE_BITS(tg::unstack(a, 1)[2]);
  EXPECT_REFERENCE_BITS(tg::extract_diag(a, {.offset = 1}));
  EXPECT_REFERENCE_BITS(tg::embed_diag(a));
  for (tg::OutOfRange mode : {tg::OutOfRange::error, tg::OutOfRange::clamp, tg::OutOfRange::drop}) {
    EXPECT_REFERENCE_BITS(tg::gather(a, {Range{1}, b, Range{.step = 2}}, {mode}));
    EXPECT_REFERENCE_BITS(tg::gather(a, {b, Range{}, b[0]}, {mode}));
    EXPECT_REFERENCE_BITS(tg::scatter(a, {1, b}, a[0][0], {.out_of_range = mode}));
    EXPECT_REFERENCE_BITS(tg::dynamic_slice(a, {1, b[0][0], 2}, {2, 2, 2}, {mode}));
    EXPECT_REFERENCE_BITS(tg::dynamic_slice(a, {1, b[1][0], 2}, {2, 2, 2}, {mode}));
  }
}

TEST_TWICE(ARememberedOp, TakesAnyByteButZeroAsTrue) {
  const std::array<uint8_t, 3> bytes = {0, 1, 2};
  const Tensor x = tg::strided_view({DType::boolean, bytes.data(), {3}, {}});
  EXPECT_TEXT(x & true, "bool[3] [false, true, true]");
  EXPECT_TEXT(x == true, "bool[3] [false, true, true]");
  EXPECT_TEXT(tg::select(x, 7, 8), "i64[3] [8, 7, 7]");
  EXPECT_TEXT(tg::sum(x), "i64[] 2");
}

// ---- Memory and threads

TEST(AThread, ForgetsOpsRatherThanGrow) {
  const auto heap_in_use = [] { return int64_t{mallinfo().uordblks}; };
  const int64_t before = heap_in_use();
  // Each keeps its 80 kB of elements, which would come to 80 MB.
  for (int64_t size = 10'000; size < 11'000; ++size)
    ASSERT_EQ(tg::iota({size}).at<int64_t>({-1}), size - 1);
  EXPECT_LT(heap_in_use() - before, 16 << 20);
}

TEST(Threads, ComputeOnOneTensorAtOnce) {
  const Tensor m = square();
  std::array<double, 8> totals = {};
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int thread = 0; thread < std::ssize(totals); ++thread) {
      threads.emplace_back([&, thread] {
        for (int i = 0; i < 1000; ++i) totals[thread] += tg::sum(m[i % 2] * thread).item();
      });
    }
  }
  EXPECT_THAT(totals, ElementsAre(0, 5000, 10000, 15000, 20000, 25000, 30000, 35000));
}

TEST(AThread, ComputesWhileItEnds) {
  struct Last {
    double* result;
    ~Last() { *result = tg::sum(square()).item(); }
  };
  double first = 0;
  double last = 0;
  std::thread([&] {
    // MLIR's thread-locals have to be older, since no graph can be built once they are gone.
    tg::jit([](X x) { return -x; }, {.target = tg::Target::reference})(square());
    thread_local const Last outlives_the_ops{&last};
    first = tg::sum(square()).item();
  }).join();
  EXPECT_EQ(first, 10);
  EXPECT_EQ(last, 10);
}

}  // namespace
