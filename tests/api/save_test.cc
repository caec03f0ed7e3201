#include <cmath>
#include <fstream>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

struct Line {
  Tensor slope, offset;
};
TANGRAM_FIELDS(Line, slope, offset);

TEST(Save, GivesAFunctionLikeAnyOther) {
  const Tensor x = tensor({1., 2., 3.});
  const Tensor used = tensor({true, false, true});
  const auto loss = [&](const Line& line) {
    return tg::sum(
        tg::select(used, tg::square(line.slope * x + tg::stop_gradient(line.offset)), 0));
  };
  const Line line = {tensor(2.), tensor(1.)};
  for (const std::string name : {"loss.mlir", "loss.mlirbc"}) {
    tg::save(scratch_file(name), loss, line);
    const auto loaded = tg::load(scratch_file(name));
    EXPECT_EQ(loaded(line).item(), 58);
    EXPECT_EQ(loaded(tensor(0.), tensor(1.)).item(), 2);
    const Line slope = tg::jit(tg::grad(loaded))(line);
    EXPECT_EQ(slope.slope.item(), 48);
    EXPECT_EQ(slope.offset.item(), 0);
  }
}

TEST(Save, KeepsEveryBitOfConstants) {
  Tensor awkward = tensor({0.1, -0., 5e-324, HUGE_VAL, 1. / 3, std::nan("")});
  tg::save(scratch_file("constant.mlir"), [&] { return awkward; });
  EXPECT_EQ(to_string(tg::load(scratch_file("constant.mlir"))()), to_string(awkward));
}

TEST(Save, WritesTheVersionNamesAndLines) {
  const std::string path = scratch_file("named.mlir");
  const auto f = [](const Line& line, X x) { return Line{line.slope * x, x}; };
  const std::string place = "save_test.cc\":" + std::to_string(__LINE__ - 1);
  tg::save(path, f, tg::named("a \"line\"", Line{tensor(1.), tensor(2.)}), tensor(3.));
  for (const std::string& expected : std::vector<std::string>{
           "tg.version = 2", R"("a \22line\22.slope")", "\"arg1\"", "\"result.offset\"", place}) {
    EXPECT_THAT(contents_of(path), HasSubstr(expected));
  }
  EXPECT_EQ(tg::load<Line>(path)(tensor(2.), tensor(0.), tensor(4.)).slope.item(), 8);
  EXPECT_EQ(tg::load<std::vector<Tensor>>(path)(tensor(2.), tensor(0.), tensor(4.)).size(), 2);
}

TEST(Load, ReadsStableHlo) {
  const std::string path = scratch_file("erf.mlir");
  std::ofstream(path) << R"(func.func @f(%x: tensor<f32>) -> tensor<f32> {
    %0 = chlo.square %x : tensor<f32> -> tensor<f32>
    return %0 : tensor<f32>
  })";
  EXPECT_EQ(tg::grad(tg::load(path, {.entry = "f"}))(tensor(3.f)).item(), 6);
}

TEST(Load, SaysWhatDoesNotFit) {
  const std::string path = scratch_file("pair.mlir");
  tg::save(path, [](X x) { return std::pair(x, x); }, tensor({1., 2.}));
  EXPECT_THAT(error_of([&] { tg::load(path); }),
              HasSubstr("has 2 results, but the type to load them into holds 1"));
  const auto loaded = tg::load<std::pair<Tensor, Tensor>>(path);
  EXPECT_THAT(error_of([&] { loaded(); }),
              HasSubstr("the function takes 1 tensors, but was given 0"));
  EXPECT_THAT(error_of([&] { loaded(tensor(1.)); }),
              HasSubstr("argument 0 (arg0) has to be f64[2], but is f64[]"));
  EXPECT_THAT(error_of([] { tg::load("absent.mlir"); }),
              HasSubstr("absent.mlir: error: cannot read the file"));
  EXPECT_THAT(error_of([] { tg::save("/absent/f.mlir", tg::exp, tensor(1.)); }),
              HasSubstr("cannot write the file"));
}

TEST(Load, RefusesDamagedBytecode) {
  const std::string path = scratch_file("cut.mlirbc");
  tg::save(path, tg::grad(tg::tanh), tensor(1.));
  const std::string whole = contents_of(path);
  for (size_t length = 0; length < whole.size(); length += 7) {
    std::ofstream(path, std::ios::binary) << whole.substr(0, length);
    EXPECT_THAT(error_of([&] { tg::load(path); }), HasSubstr("error: ")) << length;
  }
  for (size_t position = 64; position < whole.size(); ++position) {
    std::string flipped = whole;
    flipped[position] ^= 4;
    std::ofstream(path, std::ios::binary) << flipped;
    EXPECT_THAT(error_of([&] { tg::load(path); }), HasSubstr("the file is damaged")) << position;
  }
}

TEST(Load, BindsNamedExtentsInEachCall) {
  const std::string path = scratch_file("named.mlir");
  std::ofstream(path) << R"(!v = tensor<?xf64, #tg.extents<"n">>
    module attributes {tg.version = 2 : i32} {
      func.func @main(%a: !v, %b: !v) -> !v {
        %0 = tg.mul %a, %b : !v
        return %0 : !v
      }
    })";
  const auto product = tg::load(path);
  for (int64_t size : {0, 1, 70}) {
    const tg::Tensor x = uniform({size}, 0, 1, 1);
    EXPECT_GIVES(tg::grad([&](const tg::Tensor& y) { return tg::sum(product(y, y)); })(x), 2 * x);
  }
  EXPECT_REFUSED(product(tg::ones({2}), tg::ones({3})),
                 "argument 1 has to be f64[n], but its shape is [3], and n is 2 already");
}

}  // namespace
