// Optional: Ceres's residual blocks and their Jacobians, all computed in one call. Needs Ceres 2.2.

#ifndef TANGRAM_CERES_H_
#define TANGRAM_CERES_H_

#include <ceres/cost_function.h>
#include <ceres/evaluation_callback.h>
#include <ceres/problem.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tangram/indexing.h"
#include "tangram/jit.h"
#include "tangram/transforms.h"
#include "tangram/vmap.h"

namespace tangram {

// Residual blocks of one kind, each with parameter blocks of `kSizes`. Make it the problem's
// `evaluation_callback`; without that it computes one block at a time. It has to outlive the
// problem.
template <int... kSizes>
class CeresResiduals : public ceres::EvaluationCallback {
  static constexpr std::size_t kBlocks = sizeof...(kSizes);
  static constexpr std::array<std::int64_t, kBlocks> kSizeOf = {kSizes...};
  template <int>
  using Block = Tensor;

 public:
  // `residual` takes an f64 vector for each parameter block, and then one row of `data`: a
  // structure of tensors with a row for each residual block.
  template <typename F, typename Data>
  CeresResiduals(const F& residual, const Data& data, const JitOptions& options = {},
                 Site site = Site::current())
      : count_(rows_of(data, site)), places_(count_) {
    const auto flat = [&](const Block<kSizes>&... x, const Data& row) -> Tensor {
      Tensor own = reshape(residual(x..., row), {-1});
      residuals_ = own.size(site);
      return own;
    };
    const auto with_jacobians = [&](const Block<kSizes>&... x, const Data& row) {
      return [&]<std::size_t... kBlock>(std::index_sequence<kBlock...>) {
        return std::array{flat(x..., row), jacobian<kBlock>(flat, site)(x..., row)...};
      }(std::make_index_sequence<kBlocks>());
    };
    const auto one = jit(
        [&](const Block<kSizes>&... x, const Tensor& i) {
          return with_jacobians(x..., map_fields([&](const Tensor& all) { return all[i]; }, data));
        },
        options, site);
    const auto for_all = [&](const auto& f) {
      return jit(
                 [&](const Block<kSizes>&... x) {
                   return vmap(f, detail::CallSite(site))(x..., data);
                 },
                 options, site)
          .compile(zeros({count_, kSizes})...);
    };
    one_ = one.compile(zeros({kSizes})..., tensor(std::int64_t{0}));
    values_ = for_all(flat);
    jacobians_ = for_all(with_jacobians);
    for (std::size_t k = 0; k < kBlocks; ++k) parameters_[k].resize(count_ * kSizeOf[k]);
    results_ = results_for(count_);
  }

  // Adds the residual block of the row `i` to `problem`.
  ceres::ResidualBlockId add(ceres::Problem& problem, std::int64_t i, ceres::LossFunction* loss,
                             const std::array<double*, kBlocks>& parameters,
                             Site site = Site::current()) {
    if (i < 0 || i >= count_)
      detail::fail("there is no row " + std::to_string(i) + " among " + std::to_string(count_),
                   site);
    places_[i] = parameters;
    return problem.AddResidualBlock(new Cost(*this, i), loss, parameters.data(),
                                    static_cast<int>(kBlocks));
  }

  void PrepareForEvaluation(bool wants_jacobians, bool) override {
    known_ = 0;
    // A row that is not in the problem runs at the parameters of one that is.
    const auto added =
        std::ranges::find_if(places_, [](const auto& own) { return own[0] != nullptr; });
    if (added == places_.end()) return;
    std::vector<Input> inputs;
    for (std::size_t k = 0; k < kBlocks; ++k) {
      for (std::int64_t i = 0; i < count_; ++i) {
        const double* const own = (places_[i][0] ? places_[i] : *added)[k];
        std::copy_n(own, kSizeOf[k], &parameters_[k][i * kSizeOf[k]]);
      }
      inputs.emplace_back(parameters_[k]);
    }
    const std::vector<Output> outputs(results_.begin(),
                                      results_.begin() + (wants_jacobians ? kBlocks + 1 : 1));
    (wants_jacobians ? jacobians_ : values_).value().run(inputs, outputs);
    known_ = outputs.size();
  }

 private:
  // The residuals, and then the Jacobian in each parameter block.
  using Results = std::array<std::vector<double>, kBlocks + 1>;

  class Cost : public ceres::CostFunction {
   public:
    Cost(CeresResiduals& all, std::int64_t row) : all_(all), row_(row) {
      set_num_residuals(static_cast<int>(all.residuals_));
      *mutable_parameter_block_sizes() = {kSizes...};
    }
    // Its parameter blocks may be freed next.
    ~Cost() override { all_.places_[row_] = {}; }

    bool Evaluate(const double* const* parameters, double* residuals,
                  double** jacobians) const override {
      if (all_.knows(row_, parameters, jacobians != nullptr)) {
        all_.copy(all_.results_, row_, residuals, jacobians);
        return true;
      }
      std::vector<Input> inputs;
      inputs.reserve(kBlocks + 1);
      for (std::size_t k = 0; k < kBlocks; ++k)
        inputs.emplace_back(std::span(parameters[k], kSizeOf[k]));
      inputs.emplace_back(row_);
      Results own = all_.results_for(1);
      all_.one_.value().run(inputs, std::vector<Output>(own.begin(), own.end()));
      all_.copy(own, 0, residuals, jacobians);
      return true;
    }

   private:
    CeresResiduals& all_;
    std::int64_t row_;
  };

  template <typename Data>
  static std::int64_t rows_of(const Data& data, Site site) {
    const std::vector<Tensor> tensors = tensors_of(data);
    if (tensors.empty() || tensors[0].rank(site) == 0 || tensors[0].extent(0, site) == 0)
      detail::fail("the data need a tensor with a row for each residual block", site);
    return tensors[0].extent(0, site);
  }

  Results results_for(std::int64_t rows) const {
    return {std::vector<double>(rows * residuals_),
            std::vector<double>(rows * residuals_ * kSizes)...};
  }

  // Whether the last call for all rows was at these parameters.
  bool knows(std::int64_t row, const double* const* parameters, bool wants_jacobians) const {
    for (std::size_t k = 0; k < kBlocks; ++k) {
      if (!std::equal(parameters[k], parameters[k] + kSizeOf[k], &parameters_[k][row * kSizeOf[k]]))
        return false;
    }
    return known_ > (wants_jacobians ? kBlocks : 0);
  }

  void copy(const Results& from, std::int64_t row, double* residuals, double** jacobians) const {
    std::copy_n(from[0].data() + row * residuals_, residuals_, residuals);
    for (std::size_t k = 0; k < kBlocks && jacobians; ++k) {
      const std::int64_t size = residuals_ * kSizeOf[k];
      if (jacobians[k]) std::copy_n(from[k + 1].data() + row * size, size, jacobians[k]);
    }
  }

  std::int64_t count_;
  std::int64_t residuals_ = 0;  // In one block.
  std::vector<std::array<double*, kBlocks>> places_;
  std::optional<Executable> one_;
  std::optional<Executable> values_;
  std::optional<Executable> jacobians_;

  // Of the last call for all rows.
  std::array<std::vector<double>, kBlocks> parameters_;
  Results results_;
  std::size_t known_ = 0;  // So many of its results hold.
};

}  // namespace tangram

#endif  // TANGRAM_CERES_H_
