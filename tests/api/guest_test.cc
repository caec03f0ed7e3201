// What Tangram takes from the process that it is in, and what it leaves there.

#include <cblas.h>
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <functional>
#include <span>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

int64_t allocated_bytes() {
  const struct mallinfo heap = mallinfo();
  return int64_t{heap.uordblks} + heap.hblkhd;
}

int64_t memory_maps() { return std::ranges::count(contents_of("/proc/self/maps"), '\n'); }

std::string warnings_of(const std::function<void()>& work) {
  testing::internal::CaptureStderr();
  work();
  return testing::internal::GetCapturedStderr();
}

void on_stack_of(size_t bytes, std::function<void()> work) {
  // glibc takes thread-local storage out of it, and the toolchain's OpenBLAS has much.
  const auto add_storage = [](dl_phdr_info* library, size_t, void* sum) {
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum))
      *static_cast<size_t*>(sum) += segment.p_type == PT_TLS ? segment.p_memsz : 0;
    return 0;
  };
  dl_iterate_phdr(add_storage, &bytes);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  const auto start = [](void* own) -> void* {
    (*static_cast<std::function<void()>*>(own))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

using Compiled = int(const double*, double*, void*);

// The function `f` of a new shared library.
Compiled* load_compiled(const std::string& name, const tg::Library& library) {
  const std::string path = scratch_file("lib" + name + ".so");
  library.save(path);
  void* const handle = dlopen(path.c_str(), RTLD_NOW);
  if (!handle) throw std::runtime_error(dlerror());
  return reinterpret_cast<Compiled*>(dlsym(handle, (name + "_f").c_str()));
}

TEST(Constants, GoWithTheirLastGraph) {
  constexpr int64_t kCount = 1 << 17;
  const auto round = [](int number) {
    const Tensor table = tg::arange(double{kCount}) + number;
    const std::string path = scratch_file(number % 2 == 0 ? "table.mlir" : "table.mlirbc");
    const auto step = [&](X, X total) { return total + tg::sum(table + 0 * total); };
    tg::save(path, [&](X x) { return tg::for_loop(0, 2, step, x); }, tensor(1.));
    const double expected = 1 + 2 * kCount * (number + (kCount - 1) / 2.);
    EXPECT_EQ(tg::load(path)(tensor(1.)).item(), expected);
    // Here the constant is inside a region.
    const auto loaded = tg::load(path);
    const auto again = [&](X, X total) { return loaded(total); };
    EXPECT_EQ(tg::for_loop(0, 2, again, tensor(1.)).item(), 2 * expected - 1);
    // An executable outlives the graph that it was made from.
    const auto fast =
        tg::jit(tg::load(path), {.target = tg::Target::reference}).compile(tensor(1.));
    const double one = 1;
    double result = 0;
    fast.run({one}, {result});
    EXPECT_EQ(result, expected);
  };
  round(0);
  round(1);
  const int64_t before = allocated_bytes();
  for (int number = 2; number < 8; ++number) round(number);
  EXPECT_LT(allocated_bytes() - before, kCount * 8 / 2);
}

TEST(Constants, OfPlainNumbersGoToo) {
  const auto sweep = [](int first) {
    for (int r = first; r < first + 2000; ++r)
      ASSERT_EQ(tg::grad([r](X x) { return x * r; })(tensor(1.)).item(), r);
  };
  sweep(0);
  const int64_t before = allocated_bytes();
  sweep(2000);
  EXPECT_LT(allocated_bytes() - before, 2000 * 16);
}

TEST(Constants, InOneSlotAfterAnotherShareNoCachedCode) {
  const Tensor ones = tg::ones({100'000});
  for (const double r : {2., 3., 4.})
    EXPECT_TRUE(close(tg::grad([r](X x) { return tg::sum(x * r); })(ones), ones * r));
}

TEST(JitCache, KeepsWhatWasUsedLastAndUnmapsTheRest) {
  int traces = 0;
  const auto f = tg::jit([&](X x) {
    ++traces;
    return x;
  });
  const tg::Executable first = f.compile(tg::ones({1}));
  const auto sweep = [&](int64_t start, int64_t end) {
    for (int64_t size = start; size < end; ++size) {
      f(tg::zeros({size}));
      f(tensor(0.));
    }
  };
  sweep(2, 140);
  const int64_t maps = memory_maps();
  const int64_t bytes = allocated_bytes();
  sweep(140, 240);
  EXPECT_EQ(traces, 240);
  EXPECT_LT(memory_maps() - maps, 50);
  EXPECT_LT(allocated_bytes() - bytes, 1 << 20);
  f(tg::zeros({1}));
  EXPECT_EQ(traces, 241);
  const double x = 5;
  double y = 0;
  first.run({x}, {y});
  EXPECT_EQ(y, 5);
}

struct Settings {
  int layers;
  double rate;
};
TANGRAM_FIELDS(Settings, layers, rate);

TEST(JitCache, NamesAChangingNumberOnce) {
  const tg::JitOptions quick = {.target = tg::Target::reference};
  const auto scale = tg::jit([](X x, double r) { return x * r; }, quick);
  const std::string said = warnings_of([&] {
    for (int r = 0; r < 40; ++r) EXPECT_EQ(scale(tensor(2.), r * 0.5).item(), r);
  });
  EXPECT_THAT(
      said, testing::MatchesRegex(
                "tests/api/guest_test.cc:[^\n]*warning: [^\n]*argument 1 [^\n]*\nhelp: [^\n]*\n"));

  const auto step = tg::jit([](const Settings& own, X x) { return x * own.rate; }, quick);
  EXPECT_THAT(warnings_of([&] {
                for (int i = 0; i < 20; ++i) step(Settings{3, 0.1 * i}, tensor(2.));
              }),
              HasSubstr("argument 0 (arg0.rate)"));
}

TEST(JitCache, SaysNothingOfAFlagOrOfANumberThatFollowsAShape) {
  const auto scale = tg::jit([](X x, int r) { return x * r; }, {.target = tg::Target::reference});
  EXPECT_EQ(warnings_of([&] {
              for (int i = 0; i < 40; ++i) scale(tensor(2.), i % 3);
              for (int i = 0; i < 40; ++i) scale(tg::zeros({i}), i);
            }),
            "");
}

TEST(SmallStack, CompilesAndRuns) {
  const auto slope = tg::grad([](X a) {
    Tensor power = a;
    for (int i = 1; i < 40; ++i) power = tg::matmul(power, a);
    return tg::sum(power);
  });
  on_stack_of(64 << 10, [&] {
    EXPECT_TRUE(close(tg::jit(slope)(tg::eye(200)), 40 * tg::ones({200, 200})));
    EXPECT_NEAR(tg::det(2 * tg::eye(100)).item(), 0x1p100, 0x1p60);
    const auto checked = tg::jit([](X a) { return tg::validate_nonsingular(a); });
    EXPECT_REFUSED(checked(tg::zeros({2, 2})), "has a zero");
  });
}

Tensor nested_branches(int depth, X x) {
  if (depth == 0) return x * x;
  return tg::cond(x > depth, [&] { return nested_branches(depth - 1, x); }, [&] { return x; });
}

TEST(SmallStack, DifferentiatesDeepNests) {
  on_stack_of(64 << 10, [&] {
    const auto slope = tg::grad([](X x) { return nested_branches(36, x); });
    EXPECT_EQ(slope(tensor(50.)).item(), 100);
  });
}

TEST(SmallStack, SavesLoadsAndCallsALibrary) {
  on_stack_of(64 << 10, [&] {
    const auto square = [](X a) { return tg::matmul(a, a); };
    const Tensor a = tg::ones({200, 200});
    tg::save(scratch_file("square.mlirbc"), square, a);
    Compiled* const f =
        load_compiled("square", tg::Library().add("f", tg::load(scratch_file("square.mlirbc")), a));
    std::vector<double> result(a.size());
    on_stack_of(32 << 10,
                [&] { EXPECT_EQ(f(a.data<double>().data(), result.data(), nullptr), 0); });
    EXPECT_THAT(result, testing::Each(200));
  });
}

TEST(Library, LeavesSignalHandlersAndOpenBlasAsTheyAre) {
  const auto handlers = [] {
    std::vector<void*> all;
    for (int number = 1; number < 32; ++number) {
      struct sigaction action = {};
      sigaction(number, nullptr, &action);
      all.push_back(reinterpret_cast<void*>(action.sa_handler));
    }
    return all;
  };
  const std::vector<void*> before = handlers();
  const auto spectrum = [](X a) { return tg::eigh(a).values; };
  Compiled* const f = load_compiled("spectrum", tg::Library().add("f", spectrum, tg::eye(2)));

  openblas_set_num_threads(3);
  const std::array<double, 4> a = {2, 1, 1, 2};
  std::array<double, 2> values = {};
  EXPECT_EQ(f(a.data(), values.data(), nullptr), 0);
  EXPECT_EQ(openblas_get_num_threads(), 3);
  openblas_set_num_threads(1);
  EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(1e-14), {1, 3}));
  EXPECT_EQ(handlers(), before);
}

}  // namespace
