#include "tests/gpu/programs.h"

#include "tests/support/support.h"

namespace {

class Programs : public testing::TestWithParam<Program> {};

TEST_P(Programs, GiveTheResultsOfTheCpu) {
  const Program& program = GetParam();
  if (program.is_too_large_for_mock) GTEST_SKIP() << "`./dev bundle` takes it to a card";
  const tg::Tensor expected = tg::jit(program.function)(program.input);
  ASSERT_TRUE(tg::all(tg::is_finite(expected)).item<bool>());
  const auto on_gpu = tg::jit(program.function, {.target = tg::Target::cuda});
  EXPECT_TRUE(close_in_norm(on_gpu(program.input), expected, 1e-9));
}

INSTANTIATE_TEST_SUITE_P(Gpu, Programs, testing::ValuesIn(all_programs()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
