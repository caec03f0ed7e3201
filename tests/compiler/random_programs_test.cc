// Holds compiled code against the reference evaluator on seeded random graphs and their VJPs, at
// every vector width. TANGRAM_RANDOM_PROGRAMS sets how many. Programs with a negative seed also
// index, sort and convolve.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "compiler/ad/batching/batch.h"
#include "compiler/ad/derive.h"
#include "compiler/ad/linearize.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/ordering.h"
#include "compiler/composites/windows.h"
#include "compiler/ir/op_builders.h"
#include "compiler/ir/saved_form.h"
#include "compiler/reference/evaluator.h"
#include "tests/support/random_support.h"

namespace tangram {
namespace {

using ir::Value;
using enum ir::OpKind;

constexpr int64_t kMaxElements = 60'000;

class Generator : Dice {
 public:
  explicit Generator(int seed) : Dice(seed), indexes_(seed < 0) {}

  ir::Graph program() {
    ir::Graph graph;
    ir::Builder builder(graph.add_function("main"));
    const ir::Builder::Scope scope(builder);
    values_ = {builder.add_argument({DType::f64, shape()})};
    for (int64_t steps = between(3, 16); steps > 0; --steps) {
      const Value x = recent();
      const Value value = indexes_ && x.rank() > 0 && between(0, 1) ? indexing_step(x) : step(x);
      if (value.type().element_count() <= kMaxElements && value.rank() <= 5)
        values_.push_back(value);
    }
    std::vector<ir::Parameter> results = {{values_.back()}};
    for (int64_t more = between(0, 2); more > 0; --more) results.push_back({one_of(values_)});
    EXPECT_EQ(builder.finish(results), absl::OkStatus());
    return graph;
  }

  Array array(const ir::Type& type) {
    Array array = Array::uninitialized(type.dtype, type.sizes());
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int64_t i = 0, size = array.size(); i < size; ++i) array.set_real(i, uniform(random_));
    return array;
  }

 private:
  Value recent() { return between(0, 3) > 0 ? values_.back() : one_of(values_); }
  int64_t extent() { return one_of(std::array{1, 2, 3, 3, 4, 5, 8, 9, 16, 17, 33, 64, 130, 700}); }
  int64_t axis_of(Value x) { return between(0, x.rank() - 1); }

  ir::Shape shape() {
    for (;;) {
      Ints sizes(between(1, 4));
      for (int64_t& size : sizes) size = extent();
      if (product(sizes) <= kMaxElements) return ir::shape_of(sizes);
    }
  }

  Ints shuffled_axes(int64_t rank) {
    Ints axes = ir::all_axes(rank);
    std::ranges::shuffle(axes, random_);
    return axes;
  }

  Ints some_axes(int64_t rank) {
    Ints axes = shuffled_axes(rank);
    axes.resize(between(0, rank));
    return axes;
  }

  Value fresh(const ir::Shape& shape) {
    const ir::Type type{DType::f64, shape};
    return between(0, 7) == 0 ? ir::constant(array(type))
                              : ir::Builder::current().add_argument(type);
  }

  // An earlier value if one fits, or else a broadcast of a new one.
  Value like(Value x) {
    ir::Values fitting = values_;
    std::erase_if(fitting, [&](Value value) { return value == x || value.type() != x.type(); });
    if (!fitting.empty() && between(0, 3) > 0) return one_of(fitting);
    const Ints axes = some_axes(x.rank());
    return broadcast_in_dim(fresh(ir::pick(x.shape(), axes)), x.shape(), axes);
  }

  Value reduced(Value x, const Ints& axes) {
    const int64_t terms = product(ir::pick(x.type().sizes(), axes));
    switch (between(0, 4)) {
      case 0: return reduce(ReduceMax, x, axes);
      case 1: return reduce(ReduceMin, x, axes);
      case 2: return reduce(ReduceProd, 1 + sin(x) / (terms + 1.0), axes);
      default: return sum(x, axes) / std::sqrt(terms + 1.0);
    }
  }

  Value contracted(Value x) {
    const Ints axes = some_axes(x.rank());
    const int64_t batch = between(0, std::ssize(axes));
    ir::Shape other = ir::pick(x.shape(), axes);
    for (int64_t free = between(0, 2); free > 0; --free)
      other.emplace_back(std::min<int64_t>(extent(), 33));
    if (ir::Type{DType::f64, other}.element_count() > kMaxElements) return x;
    const Ints order = shuffled_axes(std::ssize(other));
    const Ints places = ir::inverse_permutation(order);
    const Value y = between(0, 1) ? fresh(ir::pick(other, order)) : transpose(fresh(other), order);
    const ir::DotAxes pairs = {{axes.begin(), axes.begin() + batch},
                               {places.begin(), places.begin() + batch},
                               {axes.begin() + batch, axes.end()},
                               {places.begin() + batch, places.begin() + std::ssize(axes)}};
    const double terms = product(ir::pick(x.type().sizes(), pairs.lhs_contracting));
    return (between(0, 1) ? dot_general(x, y, pairs) : dot_general(y, x, pairs.swapped())) /
           std::sqrt(terms + 1);
  }

  Value reshaped(Value x) {
    Ints sizes = x.type().sizes();
    const int64_t axis = axis_of(x);
    if (axis > 0 && between(0, 1)) {
      sizes[axis - 1] *= std::exchange(sizes[axis], 1);
    }
    const int64_t factor = between(1, 8);
    if (sizes[axis] % factor == 0) {
      sizes[axis] /= factor;
      sizes.insert(sizes.begin() + axis + between(0, 1), factor);
    }
    if (between(0, 3) == 0) std::ranges::shuffle(sizes, random_);
    if (between(0, 1)) std::erase(sizes, 1);
    return reshape(x, ir::shape_of(sizes));
  }

  Value sliced(Value x) {
    Ints start(x.rank(), 0);
    Ints limit = x.type().sizes();
    Ints stride(x.rank(), 1);
    for (int64_t axis : some_axes(x.rank())) {
      start[axis] = between(0, limit[axis] / 2);
      limit[axis] -= between(0, (limit[axis] - start[axis]) / 2);
      stride[axis] = one_of(std::array{1, 1, 1, 2, 3});
    }
    return slice(x, start, limit, stride);
  }

  Value padded(Value x) {
    Ints low(x.rank(), 0);
    Ints high = low;
    Ints interior = low;
    for (int64_t axis : some_axes(x.rank())) {
      const int64_t most_cropped = x.shape()[axis].size() / 2;
      low[axis] = std::max(between(-2, 5), -most_cropped);
      high[axis] = std::max(between(-2, 5), -most_cropped);
      interior[axis] = one_of(std::array{0, 0, 0, 0, 1, 2});
    }
    return pad(x, between(0, 1) ? fresh({}) : ir::full({DType::f64, {}}, 0), low, high, interior);
  }

  Value joined(Value x) {
    const int64_t axis = axis_of(x);
    const int64_t size = x.shape()[axis].size();
    if (between(0, 1)) {  // A roll.
      const int64_t cut = between(0, size);
      return ir::concatenate({slice_axis(x, axis, cut, size), slice_axis(x, axis, 0, cut)}, axis);
    }
    ir::Values parts = {x};
    for (int64_t more = between(1, 6); more > 0; --more) {
      parts.push_back(slice_axis(like(x), axis, between(0, size), size));
    }
    return concatenate(parts, axis);
  }

  Value step(Value x) {
    switch (between(0, x.rank() == 0 ? 7 : 18)) {
      case 0: return apply(one_of(std::array{Tanh, Sin, Cos, Erf, Logistic, Neg}), x);
      case 1: return x * like(x);
      case 2: return x + like(x);
      case 3: return x - like(x) * 0.3;
      case 4: return x / (2 + sin(like(x)));
      case 5: return ir::apply(Max, {x, full_like(x, 0.123)});
      case 6:
      case 7: {
        ir::Shape shape = x.shape();
        const int64_t axis = between(0, x.rank());
        shape.insert(shape.begin() + axis, extent());
        return unreduce(x, shape, {axis});
      }
      case 8: return reduced(x, some_axes(x.rank()));
      case 9:
      case 10: {
        const Ints axes = between(0, 1) ? Ints{x.rank() - 1} : some_axes(x.rank());
        return x * unreduce(cos(reduced(x, axes)), x.shape(), axes);
      }
      case 11:
      case 12: return contracted(x);
      case 13: return transpose(x, shuffled_axes(x.rank()));
      case 14: return reshaped(x);
      case 15: return sliced(x);
      case 16: return padded(x);
      case 17: return joined(x);
      default: {
        const ir::Type indices = x.type().with(DType::i32);
        const Value first = ir::iota(indices, axis_of(x));
        const Value is_after = greater(first, ir::iota(indices, axis_of(x)));
        return select(is_after, x, like(x));
      }
    }
  }

  // Indices in a gather's `shape` that vary along some axes, and overshoot `extent` at both ends.
  Value indices(const ir::Shape& shape, int64_t extent) {
    const Ints axes = some_axes(std::ssize(shape));
    const Value scaled = (fresh(ir::pick(shape, axes)) * 0.7 + 0.5) * static_cast<double>(extent);
    return broadcast_in_dim(convert(scaled, between(0, 1) ? DType::i32 : DType::i64), shape, axes);
  }

  // A gather from `x`, or a scatter into it, with windows, strides and indices on any of its axes.
  Value indexed(Value x, bool scatters) {
    ir::Indexing indexing{.indexed = some_axes(x.rank()), .clamps = between(0, 1) == 0};
    ir::Shape shape(between(0, 1), between(1, 40));
    for (int64_t axis : between(0, 2) > 0 ? ir::all_axes(x.rank()) : shuffled_axes(x.rank())) {
      int64_t room = x.shape()[axis].size() - 1;
      for (int64_t walks = one_of(std::array{0, 1, 1, 1, 1, 2}); walks > 0; --walks) {
        const int64_t step = one_of(std::array{1, 1, 1, 2, 3});
        const int64_t last = between(0, 1) ? room / step : between(0, room / step);
        indexing.walks.push_back({axis, std::ssize(shape), step});
        shape.emplace_back(last + 1);
        room -= last * step;
      }
    }
    if (ir::Type{DType::f64, shape}.element_count() > kMaxElements) return x;
    ir::Values starts;
    for (int64_t axis : indexing.indexed) starts.push_back(indices(shape, x.shape()[axis].size()));
    const Value read = gather(x, starts, indexing, shape);
    if (!scatters) return read;
    const ir::OpKind kind = one_of(std::array{ScatterAdd, ScatterAdd, ScatterSet, ScatterMax});
    return scatter(kind, like(x), between(0, 1) ? sin(read) * like(read) : fresh(shape), starts,
                   indexing);
  }

  Value convolved(Value x) {
    if (x.rank() < 3 || x.type().element_count() > kMaxElements / 8) return x;
    ir::Convolution convolution{ir::Window(x.rank() - 2), 1, between(0, 1) == 0};
    ir::Shape kernel = {between(1, 9), x.shape()[1]};
    for (ir::WindowAxis& along : convolution.window) {
      along = {.stride = between(1, 2), .low = between(0, 2), .high = 2};
      kernel.emplace_back(between(1, 3));
    }
    return convolve(x, fresh(kernel) * 0.2, convolution).value();
  }

  // Fresh numbers have no near ties, which rounding could break differently on the two targets.
  Value indexing_step(Value x) {
    if (x.type().element_count() == 0) return step(x);  // There is no index to choose.
    const int64_t axis = axis_of(x);
    const int64_t size = x.shape()[axis].size();
    switch (between(0, 9)) {
      case 0: return reverse(x, some_axes(x.rank()));
      case 1: return cumulative(Cumsum, x, axis) / std::sqrt(size + 1.0);
      case 2: return x * cumulative(Cummax, fresh(x.shape()), axis);
      case 3:
        return take_along_axis(
            x, sorting_order(sort_keys(fresh(x.shape()), false), axis, between(1, size)), axis);
      case 4: return convolved(x);
      case 5: {
        const Value z = complex(x, like(x));
        return imag(z * conj(exp(complex(sin(x), like(x)))));
      }
      default: return indexed(x, /*scatters=*/between(0, 1) == 0);
    }
  }

  static Value apply(ir::OpKind kind, Value x) { return ir::apply(kind, {x}); }

  bool indexes_;
  ir::Values values_;
};

class RandomPrograms : public testing::TestWithParam<int> {};

TEST_P(RandomPrograms, CompileToWhatTheEvaluatorGives) {
  const int seed = std::abs(GetParam());
  Generator generator(GetParam());
  ir::Graph graph = generator.program();
  if (seed % 2 == 1) {
    const Ints wrt = ad::inexact_positions(graph.entry().arguments());
    graph = derive(graph.entry(), ad::Mode::kVjp, wrt).value();
  }
  std::vector<Array> arguments;
  for (const ir::Parameter& parameter : graph.entry().arguments())
    arguments.push_back(generator.array(parameter.value.type()));

  const TargetChoices options{.threads = 1 + seed % 5, .vector_bytes = 16 << seed % 3};
  EXPECT_TRUE(agree(run_compiled(graph.entry(), options, arguments),
                    reference::evaluate(graph.entry(), arguments).value()))
      << serialize(graph, ir::Encoding::kListing);
}

class RandomTransforms : public testing::TestWithParam<int> {};

TEST_P(RandomTransforms, BatchAsALoopWould) {
  Generator generator(GetParam());
  const ir::Graph graph = generator.program();
  std::array<std::vector<Array>, 2> members;
  std::vector<Array> arguments;
  Ints mapped;
  for (const ir::Parameter& parameter : graph.entry().arguments()) {
    const int64_t position = std::ssize(arguments);
    const bool is_mapped = (position + GetParam()) % 3 != 0;
    members[0].push_back(generator.array(parameter.value.type()));
    members[1].push_back(is_mapped ? generator.array(parameter.value.type()) : members[0].back());
    arguments.push_back(is_mapped ? stacked(members[0].back(), members[1].back())
                                  : members[0].back());
    if (is_mapped) mapped.push_back(position);
  }

  std::vector<Array> expected = reference::evaluate(graph.entry(), members[0]).value();
  std::ranges::transform(expected, reference::evaluate(graph.entry(), members[1]).value(),
                         expected.begin(), stacked);
  const ir::Graph batched = ad::batch(graph.entry(), mapped, 2).value();
  EXPECT_TRUE(agree(run_compiled(batched.entry(), {}, arguments), expected))
      << serialize(graph, ir::Encoding::kListing);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomTransforms,
                         testing::Range(-program_count(120) / 2, program_count(120) / 4));
INSTANTIATE_TEST_SUITE_P(Seed, RandomPrograms, testing::Range(0, program_count(120)));
INSTANTIATE_TEST_SUITE_P(Indexing, RandomPrograms, testing::Range(-program_count(120), 0));
// These pad on several axes, and crash or go wrong without `unfoldable` in codegen/code.cc.
INSTANTIATE_TEST_SUITE_P(PartlyConstantMask, RandomPrograms, testing::Values(277, 1837));

}  // namespace
}  // namespace tangram
