#include <gtest/gtest.h>
#include <tangram/tangram.h>

namespace {

namespace tg = tangram;

TEST(SharedLibrary, CompilesAndThrows) {
  EXPECT_EQ(tg::jit(tg::grad(tg::square))(tg::tensor(3.)).item(), 6);
  EXPECT_THROW(tg::exp(tg::tensor(1)), tg::Error);
}

}  // namespace
