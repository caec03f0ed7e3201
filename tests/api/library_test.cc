// Libraries that are compiled ahead of time, against the JIT. compile.sh calls them from C.

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <thread>

#include <numbers>
#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::DType;
using tg::Tensor;

enum Status { kOk, kFailedCheck, kBadArgument };

// A library whose functions each have one input and one output.
class Loaded {
 public:
  Loaded(const tg::Library& library, std::string name, const tg::LibraryOptions& options = {})
      : name_(std::move(name)) {
    const std::string path = scratch_file("lib" + name_ + ".so");
    library.save(path, options);
    handle_ = dlopen(path.c_str(), RTLD_NOW);
    if (!handle_) throw std::runtime_error(dlerror());
  }

  std::string header() const { return contents_of(scratch_file(name_ + ".h")); }
  std::string last_error() const { return find<const char*()>("last_error")(); }

  template <typename Signature = int(const void*, void*, void*)>
  Signature* find(const std::string& function) const {
    return reinterpret_cast<Signature*>(dlsym(handle_, (name_ + "_" + function).c_str()));
  }

  Tensor call(const std::string& function, const Tensor& x, void* workspace = nullptr) const {
    std::vector<double> result(x.size());
    EXPECT_EQ(find(function)(x.data<double>().data(), result.data(), workspace), kOk)
        << last_error();
    return tg::tensor(result, x.shape());
  }

 private:
  std::string name_;
  void* handle_;
};

TEST(Library, CarriesItsOwnFft) {
  // Keeping the three lowest frequencies leaves the slow wave.
  const auto low_pass = [](const Tensor& x) {
    const Tensor spectrum = tg::rfft(x);
    return tg::irfft(spectrum * (tg::arange(spectrum.size()) < 3), {.n = x.size()});
  };
  const Tensor angle = tg::arange(202) * (2 * std::numbers::pi / 202);
  for (const std::string cpu : {"native", "x86-64"}) {
    const Loaded library(tg::Library().add("low_pass", low_pass, angle),
                         "filter" + std::to_string(cpu.size()), {.cpu = cpu});
    EXPECT_TRUE(close_in_norm(library.call("low_pass", tg::cos(angle) + tg::sin(9 * angle)),
                              tg::cos(angle)));
  }
}

const auto kSlopeOfLayers = tg::grad([](const Tensor& x) {
  return tg::sum(tg::sort(tg::tanh(tg::matmul(x, x))) * tg::cumsum(tg::sin(1e7 * x)));
});

TEST(Library, GivesTheBitsOfTheJit) {
  const Tensor x = uniform({200, 200}, -0.1, 0.1, 1);
  const Loaded loaded(tg::Library().add("slope", kSlopeOfLayers, x), "layers", {.threads = 3});
  const Tensor expected = tg::jit(kSlopeOfLayers, {.threads = 3})(x);
  EXPECT_THAT(loaded.header(), HasSubstr("Link with: -lm -pthread\n"));
  EXPECT_THAT(loaded.header(), HasSubstr("_SHAPE {200, 200}"));

  const std::string macro = "LAYERS_SLOPE_WORKSPACE_BYTES";
  const size_t bytes =
      std::stoul(loaded.header().substr(loaded.header().find(macro) + macro.size()));
  std::vector<std::jthread> callers;
  for (size_t skipped : {0, 1, 17, 63}) {
    callers.emplace_back([&, skipped] {
      std::vector<char> workspace(skipped + bytes + 1, 'x');
      EXPECT_TRUE(close(loaded.call("slope", x, &workspace[skipped]), expected, 0));
      EXPECT_EQ(workspace.back(), 'x');
      EXPECT_TRUE(close(loaded.call("slope", x), expected, 0));
    });
  }
}

TEST(Library, RunsOnOlderProcessors) {
  const Tensor x = uniform({40, 40}, -0.1, 0.1, 1);
  const Tensor expected = tg::jit(kSlopeOfLayers, {.target = tg::Target::reference})(x);
  const auto library = tg::Library().add("slope", kSlopeOfLayers, x);
  EXPECT_TRUE(close(Loaded(library, "oldest", {.cpu = "x86-64"}).call("slope", x), expected));
  EXPECT_TRUE(close(Loaded(library, "older", {.cpu = "x86-64-v2"}).call("slope", x), expected));

  const auto halved = [](const Tensor& y) { return tg::convert(y, DType::f16); };
  EXPECT_REFUSED(tg::Library().add("f", halved, x).save(scratch_file("half.o"), {.cpu = "x86-64"}),
                 "f16 needs a processor with f16c");
}

TEST(Library, CallsLapackAndKeepsWhatWasCaptured) {
  const Tensor shift = 20 * tg::eye(30);
  const auto slope = tg::grad([&](const Tensor& a) {
    const Tensor complex = tg::complex(a + shift, a * a);
    return tg::sum(tg::cholesky(a + shift)) + tg::sum(tg::abs(tg::inverse(complex))) +
           tg::sum(tg::pinv(complex - shift / 2) != 0) + tg::sum(tg::hermitian_exp(a));
  });
  const Tensor a = uniform({30, 30}, -0.1, 0.1, 2);
  const Loaded loaded(tg::Library().add("slope", slope, a), "factors");
  EXPECT_TRUE(close(loaded.call("slope", a), tg::jit(slope)(a), 0));
  EXPECT_THAT(loaded.header(), HasSubstr("Link with: -lopenblas"));
}

TEST(Library, NeedsNoLapackForSmallMatrices) {
  const auto slope = tg::grad([](const Tensor& a) {
    return tg::sum(tg::solve(a, a[0])) + tg::sum(tg::qr(a).r) + tg::svd(a).s[0];
  });
  const Tensor a = uniform({6, 6}, -1, 1, 2);
  const Loaded loaded(tg::Library().add("slope", slope, a), "small");
  EXPECT_TRUE(close(loaded.call("slope", a), tg::jit(slope)(a), 0));
  EXPECT_THAT(loaded.header(), testing::Not(HasSubstr("openblas")));
}

TEST(Library, ReportsWhyACallFailed) {
  const auto checked = [](const Tensor& a) { return tg::validate_nonsingular(a) * 2; };
  const Loaded loaded(tg::Library().add("twice", checked, tg::zeros({2, 1, 1})), "checked");
  const auto twice = loaded.find("twice");
  std::array<double, 4> memory = {3, 0};
  EXPECT_EQ(twice(memory.data(), &memory[2], nullptr), kFailedCheck);
  EXPECT_THAT(loaded.last_error(), testing::ContainsRegex("library_test.cc:[0-9]+.* 1$"));
  EXPECT_EQ(twice(nullptr, &memory[2], nullptr), kBadArgument);
  EXPECT_THAT(loaded.last_error(), testing::MatchesRegex("checked_twice: in_.* is null"));
  EXPECT_EQ(twice(memory.data(), &memory[1], nullptr), kBadArgument);
  EXPECT_THAT(loaded.last_error(), HasSubstr("overlaps in_"));
  memory[1] = 4;
  EXPECT_EQ(twice(memory.data(), &memory[2], nullptr), kOk);
  EXPECT_THAT(memory, testing::ElementsAre(3, 4, 6, 8));
}

TEST(Library, GivesTheSizeOfABoundedResult) {
  const auto positive = [](const Tensor& x) { return tg::dynamic_truncate(x, 0, tg::sum(x > 0)); };
  const Loaded loaded(tg::Library().add("head", positive, tg::zeros({3})), "bounded");
  const std::array<double, 3> x = {5, 6, -7};
  std::array<double, 3> head = {};
  int64_t size = 0;
  const auto function = loaded.find<int(const double*, double*, int64_t*, void*)>("head");
  EXPECT_EQ(function(x.data(), head.data(), &size, nullptr), kOk);
  EXPECT_THAT(head, testing::ElementsAre(5, 6, 0));
  EXPECT_EQ(size, 2);
  EXPECT_THAT(loaded.header(), HasSubstr("int64_t* out_result_extent0,"));
}

TEST(Library, RefusesWhatCHasNoWordsFor) {
  const auto same = [](const Tensor& x) { return x; };
  const std::string path = scratch_file("librefused.so");
  EXPECT_REFUSED(tg::Library().save(path), "no functions");
  EXPECT_REFUSED(tg::Library().add("+", same, tg::zeros({1})).save(path), "no ASCII letter");
  EXPECT_REFUSED(tg::Library().add("last error", same, tg::zeros({1})).save(path),
                 "refused_last_error");
  EXPECT_REFUSED(tg::Library().add("f", same, tg::placeholder({"batch"})).save(path), "batch");
}

}  // namespace
