// Holds first and second derivatives of seeded random programs, at singular inputs, against finite
// differences of the reference evaluator. TANGRAM_RANDOM_PROGRAMS sets how many.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <random>

#include "compiler/ad/derive.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/saved_form.h"
#include "compiler/reference/evaluator.h"
#include "tests/support/random_support.h"

namespace tangram {
namespace {

using ir::Value;
using Numbers = std::vector<double>;
using enum ir::OpKind;

// A square matrix, in a power of the argument's unit. Only like powers are added, so no term is
// lost beside another however huge or tiny the unit is, and finite differences stay meaningful.
struct Term {
  Value value;
  int power;
  bool has_kinks = false;
};

class Generator : Dice {
 public:
  explicit Generator(int seed)
      : Dice(seed),
        size_(between(2, 3)),
        unit_(std::ldexp(1., one_of(std::array{0, 0, 0, 0, -100, -30, 30, 100}))) {}

  // A scalar function of one matrix.
  ir::Graph program(int order) {
    ir::Graph graph;
    ir::Builder builder(graph.add_function("main"));
    const ir::Builder::Scope scope(builder);
    terms_ = {{builder.add_argument({DType::f64, {size_, size_}}), 1}};
    for (int64_t steps = between(1, 5); steps > 0; --steps) {
      Term next = step(between(0, 2) > 0 ? terms_.back() : one_of(terms_), order);
      if (std::abs(next.power) > 2) next = {in_units(next, 1), 1, next.has_kinks};
      terms_.push_back(next);
    }
    const Value weights = ir::constant(array(numbers(), 1));
    EXPECT_EQ(builder.finish({{sum(in_units(terms_.back(), 0) * weights, {0, 1})}}),
              absl::OkStatus());
    return graph;
  }

  Numbers numbers() {
    Numbers all(size_ * size_);
    for (double& x : all) x = std::uniform_real_distribution<double>(-1, 1)(random_);
    return all;
  }

  Numbers singular_numbers() {
    Numbers a = numbers();
    const Numbers u = numbers();
    const int64_t kind = between(0, 7);
    const double level = one_of(std::array{0., 0.5, 1., 1., -1.});
    const double nearness = std::pow(10., -static_cast<double>(between(4, 16)));
    for (int64_t i = 0; i < size_ * size_; ++i) {
      const double diagonal = i / size_ == i % size_ ? level : 0;
      switch (kind) {
        case 0: a[i] = between(0, 1) ? a[i] : 0; break;
        case 1: a[i] = static_cast<double>(between(-1, 1)); break;
        case 2: a[i] = level; break;
        case 3: a[i] = diagonal; break;
        case 4: a[i] = diagonal + u[i / size_] * u[i % size_]; break;
        case 5: a[i] = (i / size_ == i % size_ ? 1 : 0) + nearness * a[i]; break;
        case 6: a[i] = u[i / size_] * u[size_ + i % size_]; break;
        default: break;
      }
    }
    return a;
  }

  Array array(const Numbers& numbers, double scale) const {
    Array array = Array::uninitialized(DType::f64, {size_, size_});
    for (int64_t i = 0; i < array.size(); ++i) array.set_real(i, numbers[i] * scale);
    return array;
  }
  Array argument(const Numbers& numbers) const { return array(numbers, unit_); }

 private:
  Value in_units(const Term& x, int power) const {
    return x.power == power ? x.value : x.value * std::pow(unit_, power - x.power);
  }

  Value smooth(Value x) {
    switch (between(0, 4)) {
      case 0: return ir::apply(Tanh, {x});
      case 1: return sin(x);
      case 2: return exp(-(x * x));
      case 3: return log1p(x * x);
      default: return x / (1 + x * x);
    }
  }

  Term spectral(const Term& x) {
    const bool is_svd = between(0, 1) == 0;
    const Term a = x.power == 0 ? x : Term{in_units(x, 1), 1};
    const ir::Values factors = factorize(is_svd ? ir::kSvd : ir::kEigh, a.value);
    const Value values = in_units({factors[is_svd ? 1 : 0], a.power}, 0);
    const ir::Shape shape = x.value.shape();
    // Only even functions of a singular value, or odd ones between the vectors, are smooth at 0.
    const Value changed = smooth(is_svd ? values * values / 2 : values);
    if (between(0, 2) == 0) return {unreduce(sum(changed, {0}), shape, {0, 1}), 0, x.has_kinks};
    const Value left = factors[is_svd ? 0 : 1];
    return {matmul(left * by_column(is_svd ? changed * values : changed, shape),
                   is_svd ? factors[2] : transposed(left)),
            0, x.has_kinks};
  }

  // One kink inside another has the middle slope by convention, whatever the two come to.
  Term kinked(const Term& x, const Term& y, int order) {
    if (x.has_kinks || y.has_kinks) return x;
    const Value a = x.value;
    const Value b = in_units(y, x.power);
    const Value z = in_units(x, 0);
    switch (between(0, order == 1 ? 8 : 7)) {
      case 0: return {abs(a), x.power, true};
      case 1: return {maximum(a, b), x.power, true};
      case 2: return {maximum(z, 0) + log1p(exp(-abs(z))), 0, true};
      case 3: return {maximum(a, b) * minimum(a, b), 2 * x.power, true};
      case 4: return {cos(in_units({hypot(a, b), x.power}, 0)), 0, true};
      case 5: return {abs(a) * abs(a), 2 * x.power, true};
      case 6: return {sign(z) * ir::apply(Tanh, {abs(z)}), 0, true};
      case 7: return {maximum(a * a, 0), 2 * x.power, true};
      default: return {unreduce(reduce(ReduceMax, a, {1}), a.shape(), {1}), x.power, true};
    }
  }

  Term step(const Term& x, int order) {
    const Term y = one_of(terms_);
    const bool has_kinks = x.has_kinks || y.has_kinks;
    const Value a = x.value;
    const int size = static_cast<int>(size_);
    switch (between(0, 15)) {
      case 0: return {a * y.value, x.power + y.power, has_kinks};
      case 1: return {transposed(a) - in_units(y, x.power), x.power, has_kinks};
      case 2: return {matmul(a, transposed(y.value)), x.power + y.power, has_kinks};
      case 3: return {smooth(in_units(x, 0)), 0, x.has_kinks};
      case 4:
        return {unreduce(reduce(ReduceProd, a, {1}), a.shape(), {0}), size * x.power, x.has_kinks};
      case 5: return {cumulative(Cumprod, in_units(x, 0), 1), 0, x.has_kinks};
      case 6: return {pow(a, 2), 2 * x.power, x.has_kinks};
      case 7:
        return {for_each_matrix(determinant(a).value(), a.shape()), size * x.power, x.has_kinks};
      case 8: return {matrix_exponential(in_units(x, 0) / 2).value(), 0, x.has_kinks};
      case 9: {
        const Value b = in_units(x, 1);
        // The shift keeps the condition low enough for differences to be more than rounding.
        const Value shift = unreduce(sum(b * b, {0, 1}), b.shape(), {0, 1}) / 1024 + unit_ * unit_;
        const Value definite = matmul(b, transposed(b)) + identity(b.type()) * shift;
        return {ir::solve(definite, y.value).value(), y.power - 2, has_kinks};
      }
      case 10: {
        // The rows that are discarded are NaN.
        const Value roots = sqrt(in_units(x, 0) + 0.123);
        const Value fit =
            matmul(rows_in_order(roots, reverse(ir::iota({DType::i64, {size_}}, 0), {0})), y.value);
        return {select(is_nan(fit), 0, fit), y.power, has_kinks};
      }
      case 11:
      case 12: return spectral(x);
      default: return kinked(x, y, order);
    }
  }

  int64_t size_;
  double unit_;
  std::vector<Term> terms_;
};

Numbers moved(Numbers x, const Numbers& way, double step) {
  for (size_t i = 0; i < x.size(); ++i) x[i] += step * way[i];
  return x;
}

// A function's derivative of order 1 or 2 along a line.
class Differences {
 public:
  Differences(ir::Function function, Generator& generator, Numbers way, int order)
      : function_(function), generator_(generator), way_(std::move(way)), order_(order) {}

  // Nothing unless two step sizes agree.
  std::optional<double> converged(const Numbers& x, double tolerance) const {
    const std::array steps = {central(x, 2e-3), central(x, 1e-3), central(x, 5e-4)};
    const double coarse = (4 * steps[1] - steps[0]) / 3;
    const double fine = (4 * steps[2] - steps[1]) / 3;
    const double rounding = 1e-15 * std::abs(at(x)) / std::pow(5e-4, order_);
    if (std::abs(coarse - fine) + rounding < tolerance / 10 * std::max(1., std::abs(fine)))
      return fine;
    return std::nullopt;
  }

  // Central differences also converge on a real kink, to the mean of its sides. Just off the kink
  // they are then far from `limit`.
  bool jumps(const Numbers& x, double limit, double by) const {
    const double distance = order_ == 1 ? 1e-6 : 1e-3;
    for (int tries = 0; tries < 40; ++tries) {
      const Numbers beside = moved(x, generator_.numbers(), distance);
      if (!(std::abs(central(beside, distance / 30) - limit) < by)) return true;
    }
    return false;
  }

 private:
  double at(const Numbers& x) const {
    return reference::evaluate(function_, {{generator_.argument(x)}}).value()[0].real(0);
  }

  double central(const Numbers& x, double step) const {
    const double ahead = at(moved(x, way_, step));
    const double behind = at(moved(x, way_, -step));
    return order_ == 1 ? (ahead - behind) / (2 * step)
                       : (ahead - 2 * at(x) + behind) / (step * step);
  }

  ir::Function function_;
  Generator& generator_;
  Numbers way_;
  int order_;
};

double dot(const Array& a, const Array& b) {
  double total = 0;
  for (int64_t i = 0; i < a.size(); ++i) total += a.real(i) * b.real(i);
  return total;
}

// Whether there was a derivative to compare.
bool check_program(int seed) {
  const int order = 1 + seed % 2;
  const bool is_forward = seed % 4 == 0;
  const double tolerance = order == 1 ? 1e-7 : 1e-4;
  Generator generator(seed);
  const ir::Graph graph = generator.program(order);
  const Numbers x = generator.singular_numbers();
  const Numbers way = generator.numbers();
  const Differences differences(graph.entry(), generator, way, order);
  const std::optional<double> right = differences.converged(x, tolerance);
  if (!right) return false;

  const ad::Mode first_order = is_forward ? ad::Mode::kJvp : ad::Mode::kGrad;
  const ad::Mode mode = order == 2 ? ad::Mode::kHvp : first_order;
  const ir::Graph derivative = derive(graph.entry(), mode, {0}).value();
  std::vector<Array> arguments = {generator.argument(x)};
  if (mode != ad::Mode::kGrad) arguments.push_back(generator.argument(way));
  // Compiling takes most of the time, so only some are.
  const Array result = seed % 101 < 1
                           ? run_compiled(derivative.entry(), {}, arguments).back()
                           : reference::evaluate(derivative.entry(), arguments).value().back();
  const double got = is_forward ? result.real(0) : dot(result, generator.argument(way));
  const double error = std::abs(got - *right);
  if (error <= tolerance * std::max(1., std::abs(*right))) return true;
  if (std::isfinite(got) && differences.jumps(x, *right, error / 4)) return false;
  ADD_FAILURE() << "seed " << seed << ": derivative " << order << " is " << got << ", not "
                << *right << ", at " << testing::PrintToString(x) << " of\n"
                << serialize(graph, ir::Encoding::kListing);
  return true;
}

constexpr int kParts = 4;

class RandomDerivatives : public testing::TestWithParam<int> {};

TEST_P(RandomDerivatives, AreWhatFiniteDifferencesConvergeTo) {
  const int count = program_count(400) / kParts;
  int compared = 0;
  for (int i = 0; i < count; ++i) compared += check_program(GetParam() * count + i);
  RecordProperty("compared", compared);
  EXPECT_GT(compared, count * 3 / 4);
}

INSTANTIATE_TEST_SUITE_P(Part, RandomDerivatives, testing::Range(0, kParts));

}  // namespace
}  // namespace tangram
