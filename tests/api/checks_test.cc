// tg::check and tg::debug_print, which happen when a traced function runs.

#include <dlfcn.h>

#include <array>
#include <complex>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

constexpr std::array kTargets = {tg::Target::cpu, tg::Target::reference};

// Nothing that it returns depends on the check.
Tensor doubled(X sigma) {
  tg::check(sigma > 0, "sigma has to be positive");
  return 2 * sigma;
}

template <typename F>
void expect_checked(const F& f, X good, X bad) {
  for (const tg::Target target : kTargets) {
    const auto run = tg::jit(f, {.target = target});
    EXPECT_EQ(error_of([&] { return run(good); }), "(no error)");
    EXPECT_THAT(error_of([&] { return run(bad); }),
                testing::ContainsRegex("checks_test.cc:.*error: sigma has to be positive"));
  }
}

template <typename F, typename... Args>
void expect_printed(const std::string& lines, const F& f, const Args&... args) {
  for (const tg::Target target : kTargets) {
    testing::internal::CaptureStderr();
    error_of([&] { return tg::jit(f, {.target = target})(args...); });
    EXPECT_EQ(testing::internal::GetCapturedStderr(), lines);
  }
}

TEST(Check, FailsWithItsMessageUnderEveryTransform) {
  const Tensor good = tensor(1.);
  const Tensor bad = tensor(-1.);
  EXPECT_REFUSED(doubled(bad), "sigma has to be positive");
  EXPECT_REFUSED(tg::check(good, "?"), "check needs a condition of bools");
  expect_checked(doubled, good, tensor(NAN * 1.0));
  expect_checked(tg::grad(doubled), good, bad);
  expect_checked(tg::hessian(doubled), good, bad);
  expect_checked(tg::grad(tg::checkpoint(doubled)), good, bad);
  expect_checked(tg::vmap(tg::grad(doubled)), tensor({1., 2.}), tensor({1., 0.}));
  const auto with_rule = tg::custom_jvp(doubled, [](X, X, X dx) { return 2 * dx; });
  expect_checked(tg::grad(with_rule), good, bad);
  for (const char* name : {"checked.mlir", "checked.mlirbc"}) {
    tg::save(scratch_file(name), doubled, good);
    expect_checked(tg::grad(tg::load(scratch_file(name))), good, bad);
  }
}

TEST(Check, KeepsALoopWhoseResultIsUnused) {
  const auto f = [](X sigma) {
    tg::for_loop(0, 3, [](X, X own) { return doubled(own) / 2 - 1; }, sigma);
    return sigma;
  };
  expect_checked(f, tensor(2.5), tensor(1.5));
  expect_checked(tg::grad(f), tensor(2.5), tensor(1.5));
  const auto endless = [](X sigma) {
    return tg::while_loop([](X own) { return own != 0; },
                          [](X own) { return doubled(own) / 2 - 1; }, sigma);
  };
  expect_checked(endless, tensor(2.), tensor(2.5));
}

TEST(Check, HoldsOnlyInTheBranchThatIsTaken) {
  const auto f = [](X x) {
    const auto checked = [&] {
      doubled(x);
      return std::tuple();
    };
    tg::cond(x > -5, checked, [] { return std::tuple(); });
    return x;
  };
  expect_checked(f, tensor(-9.), tensor(-1.));
  expect_checked(tg::vmap(f), tensor({-9., 1.}), tensor({-9., -1.}));
}

TEST(Check, FailsACallOfALibraryAsAnIndexDoes) {
  tg::Library library;
  library.add(
      "look_up", [](X x) { return x[tg::convert(doubled(x), tg::DType::i32)]; }, tg::ones({2}));
  library.save(scratch_file("libchecked.so"));
  void* const handle = dlopen(scratch_file("libchecked.so").c_str(), RTLD_NOW);
  ASSERT_NE(handle, nullptr);
  const auto complaint = [&](std::array<double, 2> x) -> std::string {
    std::array<double, 2> result{};
    auto* const call =
        reinterpret_cast<int (*)(const void*, void*, void*)>(dlsym(handle, "checked_look_up"));
    if (call(x.data(), result.data(), nullptr) == 0) return "";
    return reinterpret_cast<const char* (*)()>(dlsym(handle, "checked_last_error"))();
  };
  EXPECT_EQ(complaint({0.25, 0.5}), "");
  EXPECT_THAT(complaint({0.25, 0}), HasSubstr("sigma has to be positive"));
  EXPECT_THAT(complaint({0.25, 1}), HasSubstr("of size 2: it needs an index from -2 to 1, not 2"));
}

Tensor shown(X x) {
  tg::debug_print("x = {}", x);
  return x * x;
}

TEST(DebugPrint, WritesValuesOfEveryType) {
  const auto f = [](X x) {
    tg::debug_print("{} {} {} {} {}", tg::convert(x, tg::DType::bf16), x > 1, 7,
                    tg::complex(x[0], x[1]), tg::zeros({2, 0}));
    tg::debug_print("{}", tg::arange(2000));
    return std::tuple();
  };
  expect_printed("[0.5, 2] [false, true] 7 (0.5 + 2j) [[], []]\n[0, 1, 2, ..., 1997, 1998, 1999]\n",
                 f, tensor({0.5, 2.}));
  EXPECT_REFUSED(tg::debug_print("{} {}", 1), "for each of its 1 values, but has 2");
}

TEST(DebugPrint, WritesOnceEachTimeAndInOrder) {
  const Tensor two = tensor(2.);
  expect_printed("x = 2\nx = 2\nx = 8\n", [](X x) { return shown(shown(x) + shown(x)); }, two);
  expect_printed("x = 2\n", tg::hessian(tg::checkpoint(shown)), two);
  expect_printed("x = [1, 2]\n", tg::vmap(tg::grad(shown)), tensor({1., 2.}));
  const auto loops = [](X x) {
    tg::for_loop(0, 2, [&](X, X) { return shown(x); }, x);
    return tg::while_loop([](X y) { return y < 10; }, shown, x + 1, {.max_trips = 5});
  };
  expect_printed("x = 2\nx = 2\nx = 3\nx = 9\n", loops, two);
  expect_printed("x = 2\nx = 2\nx = 3\nx = 9\n", tg::grad(loops), two);
  expect_printed(
      "x = -2\n",
      [](X x) {
        const Tensor first = shown(x);
        return shown(first + doubled(x));
      },
      -two);
  tg::save(scratch_file("shown.mlir"), shown, two);
  expect_printed("x = 2\n", tg::grad(tg::load(scratch_file("shown.mlir"))), two);
}

TEST(DebugPrint, ShowsACotangentFromARule) {
  const auto watched = tg::custom_vjp([](X x) { return x; },
                                      [](X, X, X bar) {
                                        shown(bar);
                                        return bar;
                                      });
  expect_printed("x = 3\n", tg::grad([&](X x) { return 3 * watched(x); }), tensor(1.));
}

TEST(DebugPrint, IsRefusedInALibrary) {
  const auto save = [] {
    tg::Library library;
    library.add("shown", shown, tensor(1.));
    library.save(scratch_file("libshown.so"));
  };
  EXPECT_REFUSED(save(), "debug_print (tg.print) is not supported in a compiled library");
}

TEST(Print, HappensOnceInAJacobianOfManyBlocks) {
  const auto product = [](const std::pair<Tensor, Tensor>& p) {
    tg::debug_print("here");
    return p.first * p.second;
  };
  expect_printed("here\n", tg::jacfwd(product), std::pair(tensor(1.), tensor(2.)));
}

TEST(Print, HappensOnceWhereADerivativeIsALimit) {
  const auto f = [](X x) {
    tg::debug_print("here");
    return tg::abs(x) * tg::abs(x);
  };
  expect_printed("here\n", tg::hessian(f), tensor(0.));
  expect_printed("here\n", [&](X x) { return tg::jvp(tg::grad(f), x, x); }, tensor(0.));
}

TEST(Print, HappensOnceForEachTestOfABatchedLoop) {
  const auto goes_on = [](X y) {
    tg::debug_print("test");
    return y < 2;
  };
  const auto f = [&](X x) { return tg::while_loop(goes_on, [](X y) { return y + 1; }, x); };
  expect_printed("test\ntest\ntest\n", tg::vmap(f), tensor({0., 1.}));
}

TEST(Check, ComesBeforeALaterStepsBadIndex) {
  const auto step = [](X total, X i) {
    tg::check(i < 3, "bad label");
    return total + tensor({1., 2., 3.})[i];
  };
  const auto f = [&](X labels) { return tg::fold(step, tensor(0.), labels); };
  EXPECT_REFUSED(tg::jit(f)(tensor({0, 1, 7})), "bad label");
}

}  // namespace
