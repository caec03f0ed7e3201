// What the ODS declares of each op, against the rules that depend on it.

#include <gtest/gtest.h>

#include "compiler/ad/rules.h"

namespace tangram {
namespace {

TEST(OpProperties, AnOpIsDeclaredLinearExactlyIfItHasATranspose) {
  for (int number = 0; number < static_cast<int>(ir::OpKind::Foreign); ++number) {
    const auto kind = static_cast<ir::OpKind>(number);
    const ir::OpInfo& info = ir::info(kind);
    if (info.linearity == ir::Linearity::Delegated) continue;
    EXPECT_EQ(info.linearity != ir::Linearity::Nonlinear,
              ad::Rules::all().find_transpose(kind) != nullptr)
        << info.name;
  }
}

}  // namespace
}  // namespace tangram
