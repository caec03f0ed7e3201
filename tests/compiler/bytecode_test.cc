#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "compiler/ir/saved_form.h"

namespace tangram::ir {
namespace {

constexpr std::string_view kGraph = R"(
!v = tensor<?xf32, #tg.extents<"n">>
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: !v {tg.name = "gr\C3\B6\22"}, %y: tensor<3xf64>)
      -> (!v, tensor<2xf64>, tensor<9xi1>, tensor<2xcomplex<f32>>, tensor<0xui8>, tensor<4096x4096x4096xbf16>) {
    %0 = tg.mul %x, %x : !v loc("label"("a.cc":3:4))
    %1 = tg.constant dense<[1.5, -0.0, 0x7FF8000000000001]> : tensor<3xf64>
    %2 = tg.add %y, %1 : tensor<3xf64> loc(callsite("b.py":5:6 to :9 at "c.py":1:2))
    %3 = tg.slice %2 from [0] to [3] by [2] : (tensor<3xf64>) -> tensor<2xf64>
    %4 = tg.constant dense<[true, false, true, true, false, false, false, false, true]> : tensor<9xi1>
    %5 = tg.constant dense<(1.0, -2.0)> : tensor<2xcomplex<f32>>
    %6 = tg.constant dense<> : tensor<0xui8>
    %7 = tg.constant dense<2.0> : tensor<4096x4096x4096xbf16>
    return %0, %3, %4, %5, %6, %7
        : !v, tensor<2xf64>, tensor<9xi1>, tensor<2xcomplex<f32>>, tensor<0xui8>, tensor<4096x4096x4096xbf16>
  }
})";

std::string bytecode() {
  return serialize(parse_saved(kGraph, "graph", "").value(), Encoding::kBytecode);
}

TEST(Bytecode, KeepsConstantsNamesAndPlaces) {
  const std::string listing =
      serialize(parse_saved(bytecode(), "graph", "").value(), Encoding::kListing);
  for (const char* part :
       {R"(tg.name = "gr\C3\B6\22")", "// label, a.cc:3:4", "// b.py:5:6", R"(#tg.extents<"n">)",
        "[1.500000e+00, -0.000000e+00, 0x7FF8000000000001]", "from [0] to [3] by [2]",
        "[true, false, true, true, false, false, false, false, true]",
        "dense<(1.000000e+00,-2.000000e+00)>", "dense<> : tensor<0xui8>",
        "dense<2.000000e+00> : tensor<4096x4096x4096xbf16>"})
    EXPECT_THAT(listing, testing::HasSubstr(part));
}

// A file whose checksum was made to match is refused, unless it is another valid graph.
TEST(Bytecode, ThatIsForgedIsAnError) {
  const std::string whole = bytecode();
  const size_t first = whole.find('\0') + 1;
  int refused = 0;
  const auto read = [&](const std::string& forged) {
    const absl::StatusOr<Graph> graph = parse_saved(with_checksum(forged), "forged", "");
    if (graph.ok()) {
      EXPECT_TRUE(parse_saved(serialize(*graph, Encoding::kText), "again", "").ok());
    } else {
      EXPECT_THAT(graph.status().message(), testing::Not(testing::HasSubstr("checksum")));
      ++refused;
    }
  };
  for (size_t length = first; length < whole.size(); ++length) read(whole.substr(0, length));
  EXPECT_EQ(refused, whole.size() - first);

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (size_t position = first; position < whole.size(); ++position) {
    for (const unsigned byte : {0U, 0xffU, whole[position] + 2U, static_cast<unsigned>(random())}) {
      std::string forged = whole;
      forged[position] = static_cast<char>(byte);
      read(forged);
    }
  }
  EXPECT_GT(refused, 3 * (whole.size() - first));
}

}  // namespace
}  // namespace tangram::ir
