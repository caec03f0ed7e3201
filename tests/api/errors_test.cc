// What an error tells a program, beside its message.

#include <fstream>

#include "tests/support/support.h"

namespace {

using tg::ErrorKind;
using tg::Tensor;
using X = const Tensor&;

template <typename Action>
tg::Error thrown_by(const Action& action) {
  try {
    action();
  } catch (const tg::Error& error) {
    return error;
  }
  return tg::Error("(no error)", ErrorKind::internal);
}

// `expression` throws an error of that kind, whose location is the macro's line.
#define EXPECT_THROWS_HERE(kind_wanted, ...)                         \
  do {                                                               \
    const tg::Error error = thrown_by([&] { return __VA_ARGS__; });  \
    EXPECT_EQ(error.kind(), ErrorKind::kind_wanted) << error.what(); \
    EXPECT_EQ(error.location().file, __FILE__) << error.what();      \
    EXPECT_EQ(error.location().line, __LINE__) << error.what();      \
  } while (false)

TEST(Errors, OfMisuse) {
  const Tensor x = tg::ones({2, 3});
  EXPECT_THROWS_HERE(invalid_argument, tg::matmul(x, x));
  EXPECT_THROWS_HERE(invalid_argument, tg::jit([](X y) { return tg::cholesky(y); })(x));
}

TEST(Errors, OfDerivatives) {
  const auto halve = [](X y) { return y / 2; };
  const Tensor x = tg::tensor(5.);
  EXPECT_THROWS_HERE(no_derivative, tg::grad(tg::custom_call("f", x))(x));
  const auto squared = [](X, X, X y_bar) { return y_bar * y_bar; };
  EXPECT_THROWS_HERE(no_derivative, tg::jvp(tg::custom_vjp(halve, squared), x, x));
  EXPECT_THROWS_HERE(no_derivative, tg::jacfwd(tg::custom_vjp(halve, squared))(x));
}

TEST(Errors, AtRunTime) {
  tg::register_function("fails", [](const tangram_frame*) { return "always"; });
  const Tensor x = tg::ones({2});
  for (const tg::Target target : {tg::Target::cpu, tg::Target::reference}) {
    const auto run = [&](const auto& f) { return tg::jit(f, {.target = target})(x); };
    EXPECT_THROWS_HERE(failed_check, run([](X y) { return tg::check(y < 0, "negative"), y; }));
    EXPECT_THROWS_HERE(failed_check, run([](X y) { return y[tg::argmax(y) + 2]; }));
    EXPECT_THROWS_HERE(custom_call, run(tg::custom_call("fails", x)));
    EXPECT_EQ(thrown_by([&] { run(tg::custom_call("absent", x)); }).kind(), ErrorKind::custom_call);
  }
  EXPECT_THROWS_HERE(failed_check,
                     tg::jit([](X y) { return tg::log(-y); }, {.debug_nans = true})(x));
}

TEST(Errors, OfTargets) {
  const Tensor x = tg::ones({2});
  EXPECT_THROWS_HERE(unsupported, tg::jit(tg::custom_call("f", x), {tg::Target::cuda})(x));
  EXPECT_EQ(thrown_by([] { tg::iota({int64_t{1} << 43}, 0).at({0}); }).kind(),
            ErrorKind::out_of_memory);
}

TEST(Errors, OfFiles) {
  const std::string path = scratch_file("broken.mlir");
  EXPECT_EQ(thrown_by([&] { tg::load(path); }).kind(), ErrorKind::file);
  std::ofstream(path) << "module attributes {tg.version = 2 : i32} {\n  nonsense\n}\n";
  const tg::Error error = thrown_by([&] { tg::load(path); });
  EXPECT_EQ(error.kind(), ErrorKind::file);
  EXPECT_EQ(error.location().file, path);
  EXPECT_EQ(error.location().line, 2);
  EXPECT_EQ(error.location().column, 3);
  EXPECT_EQ(thrown_by([&] { tg::load_arrays(scratch_file("absent.npz")); }).kind(),
            ErrorKind::file);
}

}  // namespace
