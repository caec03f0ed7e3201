// What a new user tries, and what could pass for a right number.

#include <cmath>
#include <complex>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

struct Spring {
  Tensor length;
  double stiffness = 3;
  int coils = 8;
};
TANGRAM_FIELDS(Spring, length, stiffness, coils);

Tensor energy(const Spring& s) { return s.stiffness * s.length * s.length; }
Spring stretched(const Spring& s) { return {2 * s.length, s.stiffness}; }

TEST(PlainFloats, AreNanInEveryDerivative) {
  const Spring s{tensor(2.)};
  const Spring slope = tg::jit(tg::grad(energy))(s);
  EXPECT_EQ(slope.length.item(), 12);
  EXPECT_EQ(slope.coils, 8);
  const auto [value, tangent] = tg::jvp(stretched, s, s);
  EXPECT_EQ(value.stiffness, 3);
  for (const Spring& derivative :
       {slope, tangent, tg::vjp(stretched, s).second(s), tg::linear_transpose(stretched, s)(s),
        tg::jacobian(energy)(s), tg::jacfwd(stretched)(s)[0], tg::hessian(energy)(s)[0],
        tg::hvp(energy, s, s), tg::jacrev([](X x) { return Spring{x}; })(s.length)})
    EXPECT_TRUE(std::isnan(derivative.stiffness));
}

TEST(PlainFloats, SurviveAStepAlongAGradient) {
  const auto step = [](X, const Spring& s) {
    const Spring slope = tg::grad(energy)(s);
    const Spring half = tg::map_fields([](X w, X g) { return w - g / 24; }, s, slope);
    return tg::add_fields(tg::scale_fields(slope, -1. / 24), half);
  };
  const Spring last = tg::for_loop(0, 2, step, Spring{tensor(2.)});
  EXPECT_TRUE(close(last.length, tensor(0.5)));
  EXPECT_EQ(last.stiffness, 3);
}

TEST(PlainFloats, OfAGradientStandForAnyInABranch) {
  const Spring s{tensor(2.)};
  const Spring slope = tg::cond(
      s.length > 0, [&] { return tg::grad(energy)(s); }, [&] { return tg::scale_fields(s, 0); });
  EXPECT_EQ(slope.length.item(), 12);
}

TEST(Convert, KeepsTheImaginaryPart) {
  const Tensor z = tensor(std::complex<double>(0, 1));
  for (const DType dtype : {DType::f64, DType::f16, DType::i32, DType::boolean})
    EXPECT_REFUSED(tg::convert(z, dtype), "take tangram::real or tangram::abs");
  EXPECT_REFUSED(tg::linspace(0, z, 3, DType::f64), "tangram::real or tangram::abs");
  EXPECT_EQ(tg::convert(z, DType::c64).item<std::complex<double>>().imag(), 1);
  EXPECT_TRUE(static_cast<bool>(z));
}

TEST(Messages, NameAnUnsetMember) {
  const std::string words = "the Tensor arg0.length is empty";
  EXPECT_REFUSED(tg::jit(energy)(Spring()), words);
  EXPECT_REFUSED(tg::grad(energy)(Spring()), words);
  EXPECT_REFUSED(tg::jit([](X) { return Spring(); })(tensor(1.)), "length is empty");
  EXPECT_REFUSED(tg::scale_fields(Spring(), 2), "length is empty");
  EXPECT_REFUSED(tg::named("spring", Spring()), "spring.length is empty");
}

TEST(Messages, NameTheRanksOfWhatCannotBeJoined) {
  const Tensor x = tensor({1., 2.});
  EXPECT_REFUSED(tg::concatenate({x, tensor(3.)}), "f64[2] has rank 1 and f64[] has rank 0");
  EXPECT_REFUSED(tg::concatenate({0., x}), "f64[] has rank 0 and f64[2] has rank 1");
  EXPECT_REFUSED(tg::concatenate({x[0], x[1]}), "rank 0; tangram::stack");
}

TEST(Stack, TakesPlainNumbers) {
  EXPECT_GIVES(tg::stack({tensor(2.f), 0., 1}), tensor({2.f, 0.f, 1.f}));
  EXPECT_GIVES(tg::grad([](X x) { return tg::prod(tg::stack({x, 3.})); })(tensor(2.)), tensor(3.));
}

Tensor bits_of(X x) { return tg::bitcast(x, DType::i64); }
Tensor float_of(X bits) { return tg::bitcast(bits, DType::f64); }

TEST(Bits, OfAFractionHaveNoDerivative) {
  const auto scaled = [](X x) { return float_of(bits_of(x) + (int64_t{3} << 52)); };
  const auto rough_log = [](X x) { return tg::convert(bits_of(x), DType::f64) / 0x1p52 - 1023; };
  const auto in_parts = [](X x) { return tg::bitcast(tg::bitcast(x, DType::u8), DType::f64); };
  const auto looped = [](X x) {
    return float_of(tg::for_loop(0, 2, [](X, X bits) { return bits + 1; }, bits_of(x)));
  };
  const Tensor x = tensor(1.5);
  const std::string words = "cannot differentiate through a bitcast";
  EXPECT_REFUSED(tg::grad(scaled)(x), words);
  EXPECT_REFUSED(tg::jvp(rough_log, x, x), words);
  EXPECT_REFUSED(tg::grad(in_parts)(x), words);
  EXPECT_REFUSED(tg::grad(looped)(x), words);
  EXPECT_GIVES(tg::grad(tg::custom_jvp(scaled, [](X, X, X dx) { return 8 * dx; }))(x), tensor(8.));
  EXPECT_GIVES(tg::grad([&](X y) { return y * scaled(tg::stop_gradient(y)); })(x), tensor(12.));
}

TEST(Bits, ThatOnlyStepLeaveTheDerivativeAlone) {
  const auto slope = [](auto factor) {
    return tg::grad([&](X x) { return x * factor(x); })(tensor(-6.)).item();
  };
  EXPECT_EQ(slope([](X x) { return tg::convert(bits_of(x) >> 63, DType::f64); }), -1);
  EXPECT_EQ(slope([](X x) { return float_of((bits_of(x) & INT64_MIN) | bits_of(tensor(2.))); }),
            -2);
  EXPECT_EQ(slope([](X x) { return float_of(bits_of(x) & (int64_t{0x7FF} << 52)); }), 4);
  EXPECT_EQ(slope([](X x) { return tg::select(bits_of(x) < 0, 5., 7.); }), 5);
  EXPECT_EQ(slope([](X x) { return tg::convert(tg::argsort(tg::stack({0., x}))[0], DType::f64); }),
            1);
  const Tensor noise = tg::random::uniform(tg::random::key(1), {});
  EXPECT_EQ(slope([](X) { return tg::random::uniform(tg::random::key(1), {}); }), noise.item());
}

}  // namespace
