#include <ceres/crs_matrix.h>
#include <ceres/solver.h>
#include <tangram/ceres.h>

#include <array>
#include <cmath>

#include "tests/support/support.h"

namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;
using tg::Tensor;
using X = const Tensor&;
using Sample = std::pair<Tensor, Tensor>;

// y = a · exp(b · t) + c, with a and b in one parameter block.
class Decay : public testing::TestWithParam<bool> {
 protected:
  Decay() : problem_(options()) {
    for (int i = 0; i < times_.size(); ++i)
      residuals_.add(problem_, i, nullptr, {curve_.data(), &offset_});
  }

  static Tensor miss(X curve, X offset, const Sample& sample) {
    return curve[0] * tg::exp(curve[1] * sample.first) + offset[0] - sample.second;
  }

  ceres::Problem::Options options() {
    ceres::Problem::Options own;
    if (GetParam()) own.evaluation_callback = &residuals_;
    return own;
  }

  Tensor times_ = tg::tensor({0.0, 1.0, 2.0, 3.0, 5.0});
  std::array<double, 2> curve_ = {1, -1};
  double offset_ = 0;
  tg::CeresResiduals<2, 1> residuals_{miss, Sample(times_, 3 * tg::exp(-0.5 * times_) + 2)};
  ceres::Problem problem_;
};

TEST_P(Decay, HasItsJacobianInClosedForm) {
  ceres::CRSMatrix jacobian;
  ASSERT_TRUE(problem_.Evaluate({}, nullptr, nullptr, nullptr, &jacobian));
  std::vector<double> expected;
  for (const double t : times_.to_vector())
    expected.insert(expected.end(), {std::exp(-t), t * std::exp(-t), 1});
  EXPECT_THAT(jacobian.values, Pointwise(DoubleNear(1e-15), expected));
}

TEST_P(Decay, IsFittedWithABlockHeldConstant) {
  offset_ = 2;
  problem_.SetParameterBlockConstant(&offset_);
  ceres::Solver::Summary summary;
  ceres::Solve({}, &problem_, &summary);
  EXPECT_THAT(curve_, ElementsAre(DoubleNear(3, 1e-7), DoubleNear(-0.5, 1e-7)));
  EXPECT_REFUSED(residuals_.add(problem_, 5, nullptr, {curve_.data(), &offset_}),
                 "no row 5 among 5");
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutTheCallback, Decay, testing::Bool());

}  // namespace
