#include <atomic>
#include <cmath>
#include <complex>
#include <stdexcept>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::DType;
using tg::Frame;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

std::atomic<int> calls_of_log = 0;

const char* c_log(const tangram_frame* frame) {
  ++calls_of_log;
  const auto* x = static_cast<const double*>(frame->inputs[0].data);
  auto* y = static_cast<double*>(frame->outputs[0].data);
  for (int64_t i = 0; i < frame->outputs[0].size; ++i) {
    if (x[i] <= 0) return "its argument has to be positive";
    y[i] = std::log(x[i]);
  }
  return nullptr;
}

void divide(const Frame& frame) {
  const std::span<double> quotient = frame.output<double>(0);
  for (size_t i = 0; i < quotient.size(); ++i)
    quotient[i] = frame.input<double>(0)[i] / frame.input<double>(1)[i];
}

class CustomCall : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    tg::register_function("c_log", c_log);
    tg::register_function("divide", divide);
  }

  const Tensor x_ = tensor({0.5, 2., 4.});
};

Tensor plain_log(X x) { return tg::custom_call("c_log", x)(x); }
Tensor outside_quotient(X a, X b) { return tg::custom_call("divide", a)(a, b); }
const auto kLog = tg::custom_jvp(plain_log, [](X x, X, X dx) { return dx / x; });

TEST_F(CustomCall, RunsAtOnceAndCompiled) {
  EXPECT_TRUE(close(plain_log(x_), tg::log(x_)));
  EXPECT_TRUE(
      close(on_both_targets([](X x) { return 2 * plain_log(x + 1); }, x_), 2 * tg::log1p(x_)));
  EXPECT_GIVES(plain_log(tensor({1., 1.})), tg::zeros({2}));
}

TEST_F(CustomCall, PassesStructuresOfAnyElementTypeInRowMajorOrder) {
  tg::register_function("mixed", [](const Frame& frame) {
    EXPECT_THAT(frame.input_shape(0), testing::ElementsAre(3, 2));
    EXPECT_EQ(frame.input<double>(3).size(), 0);
    const auto z = frame.input<std::complex<float>>(0);
    frame.output<std::complex<double>>(0)[1] = z[frame.input<int>(1)[0]];
    frame.output<bool>(1)[0] = !frame.input<bool>(2)[0];
    frame.output<tg::Float16>(2)[0] = frame.input<tg::Float16>(4)[0];
  });
  const auto f = [](X z, X i) {
    const std::tuple like(tg::zeros({2}, DType::c128), tensor(false), tg::zeros({}, DType::f16));
    return tg::custom_call("mixed", like)(std::pair(tg::transpose(z), i), i < 0, tg::zeros({0}),
                                          tg::convert(i, DType::f16));
  };
  const Tensor z = uniform({2, 3}, -1, 1, 1, DType::c64);
  for (const tg::Target target : {tg::Target::cpu, tg::Target::reference}) {
    const auto [picked, flag, half] = tg::jit(f, {.target = target})(z, tensor(1));
    EXPECT_TRUE(close(picked, tg::convert(z[1][0], DType::c128) * tensor({0., 1.})));
    EXPECT_TRUE(flag.item<bool>());
    EXPECT_EQ(half.item(), 1);
  }
}

TEST_F(CustomCall, TakesARuleInTangramCodeAtAnyOrder) {
  const auto total = [](X x) { return tg::sum(tg::square(kLog(x))); };
  EXPECT_TRUE(close(on_both_targets(tg::grad(total), x_), 2 * tg::log(x_) / x_));
  EXPECT_TRUE(close(on_both_targets(tg::hessian(total), x_),
                    tg::eye(3) * 2 * (1 - tg::log(x_)) / (x_ * x_)));
}

TEST_F(CustomCall, TakesRulesThatAreOutsideFunctions) {
  const auto tangent = [](X x, X, X dx) { return outside_quotient(dx, x); };
  const auto forward = [&](const auto& f) {
    return tg::jit([&](X x) { return tg::jvp(f, x, x * x).second; })(x_);
  };
  const auto backward = [&](const auto& f) {
    return tg::jit(tg::grad([&](X x) { return tg::sum(3 * f(x)); }))(x_);
  };
  EXPECT_TRUE(close(forward(tg::custom_jvp(plain_log, tangent)), x_));
  EXPECT_TRUE(close(backward(tg::custom_vjp(plain_log, tangent)), 3 / x_));
  const auto both = tg::custom_jvp(plain_log, tangent, tangent);
  EXPECT_TRUE(close(forward(both), x_));
  EXPECT_TRUE(close(backward(both), 3 / x_));
  EXPECT_TRUE(close(tg::jit(tg::jacobian(both))(x_), tg::eye(3) / x_));
  EXPECT_REFUSED(backward(tg::custom_jvp(plain_log, tangent)), "give custom_jvp a pullback");
}

TEST_F(CustomCall, WithoutARuleHasNoDerivative) {
  EXPECT_REFUSED(tg::grad([](X x) { return tg::sum(plain_log(x)); })(x_),
                 "the function c_log has no derivative");
  const auto weighted = [](X x) { return tg::sum(x * plain_log(tg::stop_gradient(x))); };
  EXPECT_TRUE(close(tg::grad(weighted)(x_), tg::log(x_)));
}

TEST_F(CustomCall, UnderVmapIsCalledForEachBatchElementOrOnce) {
  const Tensor rows = uniform({5, 3}, 1, 2, 1);
  const auto count_calls = [&](tg::CustomCallOptions options) {
    const auto f = tg::jit(tg::vmap([&](X x) { return tg::custom_call("c_log", x, options)(x); }));
    calls_of_log = 0;
    EXPECT_TRUE(close(f(rows), tg::log(rows)));
    return calls_of_log.load();
  };
  EXPECT_EQ(count_calls({}), 5);
  EXPECT_EQ(count_calls({.vectorized = true}), 1);
  EXPECT_TRUE(close(on_both_targets(tg::vmap([&](X x) { return outside_quotient(x_, x); }), rows),
                    x_ / rows));
  EXPECT_TRUE(close(on_both_targets(tg::vmap(tg::grad([](X x) { return tg::sum(kLog(x)); })), rows),
                    1 / rows));
}

TEST_F(CustomCall, InLoopsWithTheirDerivatives) {
  const auto iterated = [](const auto& log) {
    return tg::grad([=](X x) {
      const Tensor y = tg::for_loop(0, 4, [&](X, X z) { return log(z + 2); }, x);
      return tg::sum(tg::while_loop([](X z) { return tg::max(z) > 1; },
                                    [&](X z) { return log(z + 1); }, y, {.max_trips = 9}));
    });
  };
  EXPECT_TRUE(
      close(on_both_targets(iterated(kLog), x_), iterated([](X x) { return tg::log(x); })(x_)));
}

TEST_F(CustomCall, IsNotCalledWhereTheProgramDoesNotReachIt) {
  const auto guarded = [](X x) { return tg::cond(x > 0, kLog, [](X y) { return y; }, x); };
  const Tensor x = tensor({-1., 2.});
  EXPECT_TRUE(close(on_both_targets(tg::vmap(guarded), x), tensor({-1., std::log(2.)})));
  EXPECT_TRUE(close(on_both_targets(tg::vmap(tg::grad(guarded)), x), tensor({1., 0.5})));
  EXPECT_GIVES(guarded(tensor(-1.)), tensor(-1.));
  const auto never = [](X y) {
    return tg::while_loop([](X z) { return z > 0; }, [&](X z) { return z + plain_log(y); }, y);
  };
  EXPECT_TRUE(close(on_both_targets(never, tensor(-1.)), tensor(-1.)));
}

// The limit at the kink of abs tries inputs on both sides of these.
TEST_F(CustomCall, MayFailBesideTheInputsOfASecondDerivative) {
  const auto f = [](X x) { return tg::sum(tg::square(tg::abs(kLog(x)))); };
  const Tensor x = tensor({1., 1e-7});
  EXPECT_TRUE(
      close(on_both_targets(tg::hessian(f), x), tg::eye(2) * 2 * (1 - tg::log(x)) / (x * x)));
}

TEST_F(CustomCall, FailsWithItsMessage) {
  tg::register_function("throws", [](const Frame&) { throw std::runtime_error("no table"); });
  const auto in_loop = [](X x) {
    return tg::for_loop(0, 9, [](X, X y) { return plain_log(y); }, x);
  };
  for (const tg::Target target : {tg::Target::cpu, tg::Target::reference}) {
    const auto f = tg::jit(plain_log, {.target = target});
    EXPECT_REFUSED(f(-x_), "the function c_log failed: its argument has to be positive");
    EXPECT_TRUE(close(f(x_), tg::log(x_)));
    EXPECT_REFUSED(tg::jit(in_loop, {.target = target})(x_), "custom_call_test.cc:");
    EXPECT_REFUSED(tg::jit(tg::custom_call("throws", x_), {.target = target})(x_),
                   "the function throws failed: no table");
  }
}

TEST_F(CustomCall, MayItselfUseTangram) {
  tg::register_function("inner", [](const Frame& frame) {
    const Tensor x = tensor(frame.input<double>(0)[0]);
    frame.output<double>(0)[0] = tg::jit(tg::grad([](X y) { return y * y; }))(x).item();
  });
  EXPECT_TRUE(close(on_both_targets(tg::custom_call("inner", tensor(0.)), tensor(3.)), tensor(6.)));
}

TEST_F(CustomCall, IsSavedByName) {
  tg::save(scratch_file("log.mlir"), kLog, tg::placeholder({"n"}));
  EXPECT_THAT(contents_of(scratch_file("log.mlir")), HasSubstr("symbol = \"c_log\""));
  const auto loaded = tg::load(scratch_file("log.mlir"));
  EXPECT_TRUE(close(on_both_targets(tg::grad([&](X x) { return tg::sum(x * loaded(x)); }), x_),
                    tg::log(x_) + 1));
}

TEST_F(CustomCall, RefusesMisuse) {
  EXPECT_REFUSED(tg::custom_call("absent", x_)(x_), "absent");
  EXPECT_REFUSED(tg::jit(tg::custom_call("abort", x_))(x_), "register_function");
  EXPECT_REFUSED(tg::custom_call("a b", x_)(x_), "needs a C identifier");
  EXPECT_REFUSED(tg::custom_call("c_log", x_)(x_, 2.0), "passes only tensors");
  EXPECT_REFUSED(tg::custom_call("divide", x_)(x_), "it asks for input 1, but the call has only 1");
  EXPECT_REFUSED(tg::custom_call("divide", x_)(x_, x_ > 0),
                 "it asks for input 1 as f64, but it is bool");
  EXPECT_REFUSED(tg::register_function("c_log", divide), "another function is registered as c_log");
  EXPECT_NO_THROW(tg::register_function("c_log", c_log));
  EXPECT_REFUSED(tg::jit(plain_log, {.target = tg::Target::cuda})(x_), "not supported on the GPU");
}

}  // namespace
