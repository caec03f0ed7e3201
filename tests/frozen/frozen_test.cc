// Graphs that earlier releases saved still open, and mean what they meant.

#include <filesystem>
#include <fstream>

#include "compiler/composites/matrix_calls.h"
#include "compiler/composites/windows.h"
#include "compiler/ir/callee.h"
#include "tests/frozen/twice.h"
#include "tests/support/support.h"

namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using tg::Tensor;
using Tensors = std::vector<Tensor>;

std::vector<fs::path> frozen(const std::string& extension) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator("tests/frozen")) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  return paths;
}

void expect_frozen_results(const fs::path& graph, tg::Target target) {
  SCOPED_TRACE(graph);
  const tg::NamedArrays arrays = tg::load_arrays(fs::path(graph).replace_extension("safetensors"));
  const auto f = tg::load<Tensors>(graph);
  const Tensors results = tg::jit(f, {target})(arrays.at("x"), arrays.at("y"));
  ASSERT_EQ(results.size() + 4, arrays.size());
  for (size_t i = 0; i < results.size(); ++i)
    EXPECT_TRUE(close(results[i], arrays.at("result" + std::to_string(i)))) << "result " << i;

  const auto total = [&](const Tensor& x, const Tensor& y) { return f(x, y)[0]; };
  const auto [x_bar, y_bar] =
      tg::jit(tg::grad<0, 1>(total), {target})(arrays.at("x"), arrays.at("y"));
  EXPECT_TRUE(close(x_bar, arrays.at("grad_x"), 1e-10));
  EXPECT_TRUE(close(y_bar, arrays.at("grad_y"), 1e-10));
}

TEST(Frozen, GraphsGiveTheirResultsAndGradients) {
  const std::vector<fs::path> texts = frozen(".mlir");
  ASSERT_FALSE(texts.empty());
  tg::register_function("twice", twice);
  for (const fs::path& text : texts) {
    const bool needs_cpu =
        text.stem() == "checks" || text.stem() == "outside" || text.stem() == "schur";
    for (const tg::Target target :
         {tg::Target::reference, needs_cpu ? tg::Target::cpu : compiled_target()}) {
      expect_frozen_results(text, target);
      expect_frozen_results(fs::path(text).replace_extension("mlirbc"), target);
    }
  }
}

TEST(Frozen, GraphsHaveEveryOpAndCallee) {
  std::string all;
  for (const fs::path& text : frozen(".mlir")) all += contents_of(text);
  for (int kind = 0; kind < static_cast<int>(tg::ir::OpKind::Foreign); ++kind) {
    const std::string name(tg::ir::info(static_cast<tg::ir::OpKind>(kind)).name);
    EXPECT_NE(all.find("= tg." + name + " "), std::string::npos)
        << "add " << name << " to freeze.cc";
  }
  for (const tg::ir::Callee* callee : tg::ir::all_callees()) {
    const std::string name(callee->traits().name);
    if (name == tg::ir::kTransposedSolve || name == tg::ir::kSvdValues ||
        name == tg::ir::kEighValues || name == tg::ir::kCudnnConvolution)
      continue;
    EXPECT_NE(all.find("custom_call \"" + name + '"'), std::string::npos)
        << "add " << name << " to freeze.cc";
  }
}

TEST(Frozen, ANewerVersionIsRefusedAsSuch) {
  for (const char* name : {"bits.mlir", "bits.mlirbc"}) {
    std::string contents = contents_of(std::string("tests/frozen/v1/") + name);
    contents.replace(contents.find("tg.version = 1"), 14, "tg.version = 9");
    std::ofstream(scratch_file(name)) << contents;
    EXPECT_THAT(error_of([&] { tg::load(scratch_file(name)); }),
                ContainsRegex("format version 9, .* a newer one is needed"));
  }
}

}  // namespace
