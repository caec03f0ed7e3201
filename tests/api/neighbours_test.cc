// Printing, and tensors on other libraries' memory.

#include <tangram/dlpack.h>
#include <tangram/eigen.h>
#include <tangram/eigen_sparse.h>
#include <tangram/fmt.h>

#include <iomanip>
#include <sstream>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;

TEST(Printing, AlignsWhatIsLongForOneLine) {
  EXPECT_EQ(to_string(tensor({{1, -20}, {3, 4}})), "i32[2, 2] [[1, -20], [3, 4]]");
  EXPECT_EQ(to_string(tg::reshape(tg::pow(-10, tg::arange(12)), {2, 2, 3})), R"(i64[2, 2, 3]
[[[            1,           -10,           100],
  [        -1000,         10000,       -100000]],

 [[      1000000,     -10000000,     100000000],
  [  -1000000000,   10000000000, -100000000000]]])");
  EXPECT_EQ(to_string(tg::reshape(tg::arange(1010), {10, 101})), R"(i64[10, 101]
[[   0,    1,    2, ...,   98,   99,  100],
 [ 101,  102,  103, ...,  199,  200,  201],
 [ 202,  203,  204, ...,  300,  301,  302],
 ...,
 [ 707,  708,  709, ...,  805,  806,  807],
 [ 808,  809,  810, ...,  906,  907,  908],
 [ 909,  910,  911, ..., 1007, 1008, 1009]])");
  EXPECT_EQ(to_string(Tensor()), "(empty)");
}

TEST(Printing, FollowsStreamsAndFmt) {
  const Tensor x = tensor({1. / 3, 2.});
  EXPECT_EQ((std::ostringstream() << std::fixed << std::setprecision(2) << x).str(),
            "f64[2] [0.33, 2.00]");
  EXPECT_EQ(fmt::format("{}", x), "f64[2] [0.3333333333333333, 2]");
  EXPECT_EQ(fmt::format("{:.1e}!", x), "f64[2] [3.3e-01, 2.0e+00]!");
  EXPECT_EQ(fmt::format("{:+.1f}", tg::complex(x, x)), "c128[2] [+0.3+0.3j, +2.0+2.0j]");
  EXPECT_EQ(fmt::format("{:.1f}", tensor(3)), "i32[] 3");
}

TEST(Eigen, SharesMemoryBothWays) {
  Eigen::Matrix<double, 3, 4> matrix = Eigen::VectorXd::LinSpaced(12, 0, 11).reshaped(3, 4);
  const Tensor block = tg::from_eigen(matrix.block(1, 1, 2, 2));
  matrix(1, 2) = -1;
  EXPECT_THAT(block.to_vector(), ElementsAre(4, -1, 5, 8));
  EXPECT_THAT(tg::from_eigen(matrix.row(2)).to_vector(), ElementsAre(2, 5, 8, 11));
  EXPECT_THAT(tg::from_eigen(matrix.transpose()).shape(), ElementsAre(4, 3));
  EXPECT_EQ(tg::to_eigen(block).data(), &matrix(1, 1));

  const Tensor product =
      compiled(tg::matmul)(tg::from_eigen(matrix), tg::from_eigen(matrix.transpose()));
  EXPECT_EQ(tg::to_eigen(product), matrix * matrix.transpose());
  const Tensor column = tensor({1.f, 2.f});
  EXPECT_EQ(tg::to_eigen<float>(column), Eigen::Vector2f(1, 2));
  EXPECT_REFUSED(tg::to_eigen(column), "needs f64 with at most 2 axes, not f32 with 1");
}

TEST(Dlpack, SharesMemoryBothWays) {
  for (const tg::DType dtype : tg::all_dtypes) {
    const Tensor x = tg::convert(tensor({{1, 0, 2}, {0, 3, 4}}), dtype);
    const Tensor back = tg::from_dlpack(tg::to_dlpack(x));
    EXPECT_TRUE(close(back, x, 0));
    EXPECT_EQ(strided_memory(back).origin, strided_memory(x).origin);
  }
  auto* const old = tg::to_dlpack<DLManagedTensor>(tg::zeros({2, 3}, tg::DType::bf16));
  EXPECT_EQ(old->dl_tensor.dtype.code, kDLBfloat);
  EXPECT_THAT(std::span(old->dl_tensor.strides, 2), ElementsAre(3, 1));
  old->deleter(old);
}

TEST(Dlpack, ReleasesItsSourceWithTheLastUser) {
  std::array<float, 4> memory = {1, 2, 3, 4};
  int64_t extent = 2;
  int64_t stride = -2;
  int releases = 0;
  DLManagedTensor source{{memory.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &extent, &stride, 12},
                         &releases,
                         [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  Tensor x = tg::from_dlpack(&source);
  EXPECT_THAT((x * 2).to_vector(), ElementsAre(8, 4));
  EXPECT_EQ(releases, 0);
  x = Tensor();
  EXPECT_EQ(releases, 1);

  source.dl_tensor.byte_offset = 13;
  EXPECT_REFUSED(tg::from_dlpack(&source), "aligned");
  source.dl_tensor.dtype.bits = 8;
  EXPECT_REFUSED(tg::from_dlpack(&source), "no element type");
  source.dl_tensor.device.device_type = kDLROCM;
  EXPECT_THAT(error_of([&] { tg::from_dlpack(&source); }), HasSubstr("move it to the CPU"));
  EXPECT_EQ(releases, 4);
}

TEST(EigenSparse, ViewsEitherCompressedFormat) {
  const auto f = [](const Tensor& x) { return tg::stack({x[0] * x[2], 5 * x[1]}); };
  const Tensor x = tensor({2.0, 3.0, 4.0});
  const Eigen::MatrixXd expected{{4, 0, 2}, {0, 5, 0}};
  const tg::SparseMatrix by_columns =
      tg::sparse_jacobian(f, {tg::SparseFormat::compressed_columns})(x);
  const tg::SparseMatrix by_rows = tg::sparse_jacobian(f, {tg::SparseFormat::compressed_rows})(x);
  EXPECT_EQ(Eigen::MatrixXd(tg::to_eigen(by_columns)), expected);
  EXPECT_EQ(Eigen::MatrixXd(tg::to_eigen<double, Eigen::RowMajor>(by_rows)), expected);
  EXPECT_REFUSED(tg::to_eigen(by_rows).nonZeros(), "compressed_columns");
}

}  // namespace
