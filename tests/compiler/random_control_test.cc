// Seeded random graphs of nested loops, branches, checkpoints and custom rules, under every
// transform. TANGRAM_RANDOM_PROGRAMS sets how many.

#include <algorithm>
#include <array>
#include <random>

#include "compiler/ad/batching/batch.h"
#include "compiler/ad/custom.h"
#include "compiler/ad/derive.h"
#include "compiler/ad/linearize.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/loops.h"
#include "compiler/ir/saved_form.h"
#include "compiler/reference/evaluator.h"
#include "tests/support/random_support.h"

namespace tangram {
namespace {

using ad::Mode;
using ir::all_after;
using ir::concat;
using ir::first_of;
using ir::Value;
using ir::Values;
using Arrays = std::vector<Array>;
using enum ir::OpKind;

constexpr int64_t kMostTrips = 3;

// The arguments are a scalar, two vectors, a matrix and an index. The first result is a scalar.
class Generator : Dice {
 public:
  explicit Generator(int seed) : Dice(seed) {}

  ir::Graph program(bool scalar_only) {
    ir::Graph graph;
    ir::Builder builder(graph.add_function("main"));
    const ir::Builder::Scope scope(builder);
    // Now and then large enough for tiles and threads.
    const bool is_large = between(0, 7) == 0;
    const int64_t rows = is_large ? 70 : one_of(std::array{1, 2, 3, 5, 7, 19});
    const int64_t columns = is_large ? 130 : one_of(std::array{1, 3, 4, 9});
    max_depth_ = is_large ? 1 : 3;
    for (const ir::Shape& shape : {ir::Shape{}, {rows}, {rows}, {rows, columns}})
      values_.push_back(builder.add_argument({DType::f64, shape}));
    indices_ = {builder.add_argument({DType::i64, {}})};

    add_steps(between(0, 2));
    add_control();
    add_steps(between(0, 3));
    Values results = {ir::full({DType::f64, {}}, 0)};
    for (Value x : all_after(values_, 4)) {
      if (between(0, 3) > 0 || x == values_.back()) results[0] = results[0] + mean(sin(x));
      if (between(0, 3) == 0 && !scalar_only) results.push_back(x);
    }
    EXPECT_EQ(builder.finish_unnamed(results), absl::OkStatus());
    return graph;
  }

  Arrays arrays(const std::vector<ir::Parameter>& parameters) {
    return map(types_of(values_of(parameters)), [&](const ir::Type& type) {
      Array array = Array::uninitialized(type.dtype, type.sizes());
      std::uniform_real_distribution<double> uniform(-1, is_float(type.dtype) ? 1 : 4);
      for (int64_t i = 0, size = array.size(); i < size; ++i) array.set_real(i, uniform(random_));
      return array;
    });
  }

 private:
  Value recent() { return between(0, 1) == 0 ? values_.back() : one_of(values_); }

  // Of the type of `x`: usually the latest, but it may be any, such as another carry.
  Value like(Value x) {
    const Values fitting = pick(
        values_, positions_where(values_, [&](Value value) { return value.type() == x.type(); }));
    if (fitting.empty()) return x;
    return between(0, 2) > 0 ? fitting.back() : one_of(fitting);
  }
  Values like(const Values& models) {
    return map(models, [&](Value x) { return like(x); });
  }
  Values some_values(int64_t fewest, int64_t most) {
    return map(Values(between(fewest, most)), [&](Value) { return recent(); });
  }

  static Value mean(Value x) {
    return sum(x, ir::all_axes(x.rank())) /
           std::max(1.0, static_cast<double>(x.type().element_count()));
  }
  static Value spread(Value scalar, const ir::Shape& shape) {
    return broadcast_in_dim(scalar, shape, {});
  }
  Value index() { return one_of(indices_); }
  Value coin() { return between(0, 1) == 0 ? greater(mean(recent()), 0.01) : less(index(), 2); }

  Value indexed(Value x) {
    const ir::Shape row = all_after(x.shape(), 1);
    ir::Indexing indexing{.indexed = {0}, .clamps = between(0, 1) == 0, .unique = true};
    for (int64_t axis = 1; axis < x.rank(); ++axis) indexing.walks.push_back({axis, axis - 1});
    const Value read = gather(x, {spread(index(), row)}, indexing, row);
    if (between(0, 2) == 0) return read;
    const Value update = sin(read) * like(read);
    const ir::OpKind kind = one_of(std::array{ScatterSet, ScatterAdd});
    return scatter(kind, x, update, {spread(index(), row)}, indexing);
  }

  Value plain_step(Value x) {
    switch (between(0, x.rank() == 0 || is_empty(x.shape()) ? 5 : 12)) {
      case 0: return sin(x);
      case 1: return ir::apply(Tanh, {x * like(x)});
      case 2: return x * 0.6 + like(x) * 0.5;
      case 3: return x * spread(cos(mean(recent())), x.shape());
      case 4: return between(0, 3) == 0 ? zeros_like(x) : mean(x);
      case 5: return imag(exp(complex(sin(x), like(x))));
      case 6:
        return ir::concatenate({slice_axis(x, 0, 1, ir::kToEnd), slice_axis(x, 0, 0, 1)}, 0) * 0.9;
      case 7: return reverse(x, {0});
      case 8:
        return sin(
            dot_general(x, like(x),
                        {{0}, {0}, ir::axes_between(1, x.rank()), ir::axes_between(1, x.rank())}) *
            0.2);
      case 9: {
        const int64_t first = between(0, x.shape()[0].size() - 1);
        const Value flat = reshape(x, {x.type().element_count()});
        return mean(slice_axis(between(0, 1) == 0 ? flat : x, 0, first, first + 1));
      }
      default: return indexed(x);
    }
  }

  void add_steps(int64_t count) {
    for (; count > 0; --count) {
      if (depth_ < max_depth_ && between(0, 4) == 0) {
        add_control();
      } else {
        values_.push_back(plain_step(recent()));
      }
    }
  }

  // Random steps on `own` and all that is around them, and then values like `models` and `more`.
  Values region(const Values& own, const Values& models, int64_t more = 0) {
    const auto outer = std::pair(values_, indices_);
    for (Value x : own) (is_float(x.dtype()) ? values_ : indices_).push_back(x);
    ++depth_;
    add_steps(between(0, 4));
    --depth_;
    Values results = like(models);
    results = concat(results, some_values(more, more));
    std::tie(values_, indices_) = outer;
    return results;
  }

  // The same ops each time that it is called, as a body has to give.
  auto repeatable(auto build) {
    return [this, build, seed = random_()](const Values& own) {
      const std::mt19937_64 outer = std::exchange(random_, std::mt19937_64(seed));
      Values results = build(own);
      random_ = outer;
      return results;
    };
  }

  Values scan() {
    const Values carries = concat(Values{index()}, some_values(1, 3));
    Values inputs = some_values(0, 3);
    const ir::Extent rows = values_[1].shape()[0];
    std::erase_if(
        inputs, [&](Value x) { return x.rank() == 0 || x.shape()[0] != rows || rows.size() > 7; });
    const int64_t length = inputs.empty() ? between(0, 5) : rows.size();
    const int64_t outputs = between(0, 2);
    const auto body = repeatable([&](const Values& own) {
      return concat(Values{own[0] + 1},
                    region(own, first_of(all_after(own, 1), carries.size() - 1), outputs));
    });
    const bool reverse = between(0, 1) == 0;
    return all_after((between(0, 3) == 0 ? scan_in_blocks(carries, inputs, length, reverse, body)
                                         : ir::scan(carries, inputs, length, reverse, body))
                         .value(),
                     1);
  }

  Values while_loop() {
    const Values carries = concat(Values{zeros_like(indices_[0])}, some_values(1, 2));
    const Value limit = minimum(index() + 1, kMostTrips);
    const auto step = [&](const Values& own) {
      return concat(Values{own[0] + 1}, region(own, all_after(own, 1)));
    };
    const auto test = [&](const Values& own) {
      return Values{less(own[0], limit) & less(mean(own[1]), 0.4)};
    };
    // Only without so low a bound does reverse mode take checkpoints.
    const auto bound = carries.size() > 2 ? std::optional<int64_t>(kMostTrips) : std::nullopt;
    return all_after(ir::while_loop(carries, bound, step, test).value(), 1);
  }

  // x · sin(z), with the true derivative as its rule, so that every order has to agree.
  Values with_rule() {
    const Value x = recent();
    const bool is_forward = between(0, 1) == 0;
    ir::Graph graph;
    const auto function = [&](int64_t count, auto body) {
      ir::Builder builder(graph.add_function("f"));
      const ir::Builder::Scope scope(builder);
      EXPECT_EQ(builder.finish_unnamed(
                    body(builder.add_arguments(std::vector<ir::Parameter>(count, {x})))),
                absl::OkStatus());
      return ir::Bound{builder.function(), {}};
    };
    const ir::Bound f = function(2, [](const Values& a) { return Values{a[0] * sin(a[1])}; });
    const ir::Bound rule = function(is_forward ? 5 : 4, [&](const Values& a) {
      const Values terms = {sin(a[1]) * a[3], (a[0] * cos(a[1])) * a.back()};
      return is_forward ? Values{terms[0] + terms[1]} : terms;
    });
    return (is_forward ? ad::custom_jvp : ad::custom_vjp)({x, like(x)}, f, rule).value();
  }

  Values control() {
    const Values models = some_values(1, 3);
    switch (between(0, 8)) {
      case 0: return switch_on(coin(), 2, [&](int64_t) { return region({}, models); }).value();
      case 1:
        return switch_on(between(0, 1) == 0 ? index() : coin(), 3,
                         [&](int64_t) { return region({}, models); })
            .value();
      case 2: return ir::checkpoint(false, [&] { return region({}, models, 1); }).value();
      case 3: return with_rule();
      case 4:
      case 5: return while_loop();
      default: return scan();
    }
  }

  void add_control() {
    const Values results = control();
    values_ = concat(values_, results);
  }

  Values values_;
  Values indices_;
  int depth_ = 0;
  int max_depth_ = 0;
};

double inner_product(const Arrays& a, const Arrays& b) {
  double total = 0;
  for (size_t k = 0; k < a.size(); ++k) {
    for (int64_t i = 0, size = a[k].size(); i < size; ++i) total += a[k].real(i) * b[k].real(i);
  }
  return total;
}

Arrays scalar(double value) { return {Array::scalar(DType::f64, value)}; }

class RandomControlFlow : public testing::TestWithParam<int> {
 protected:
  void start(bool scalar_only) {
    graph_ = generator_.program(scalar_only);
    x_ = generator_.arrays(graph_.entry().arguments());
    dx_ = directions();
  }

  void TearDown() override {
    if (HasFailure()) ADD_FAILURE() << serialize(graph_, ir::Encoding::kListing);
  }

  static Ints floats() { return {0, 1, 2, 3}; }
  Arrays directions() { return generator_.arrays(first_of(graph_.entry().arguments(), 4)); }
  static ir::Graph derived(const ir::Graph& graph, Mode mode) {
    return derive(graph.entry(), mode, floats()).value();
  }
  static Arrays evaluated(const ir::Graph& graph, const Arrays& arguments) {
    return reference::evaluate(graph.entry(), arguments).value();
  }
  static Arrays compiled(const ir::Graph& graph, const Arrays& arguments) {
    const TargetChoices options{.threads = 1 + GetParam() % 3,
                                .vector_bytes = 16 << GetParam() % 3};
    return run_compiled(graph.entry(), options, arguments);
  }

  Generator generator_{GetParam()};
  ir::Graph graph_;
  Arrays x_;
  Arrays dx_;
};

TEST_P(RandomControlFlow, CompiledMatchesEvaluatorAndVjpMatchesJvp) {
  start(/*scalar_only=*/false);
  const Arrays y = evaluated(graph_, x_);
  EXPECT_TRUE(agree(compiled(graph_, x_), y));

  const ir::Graph jvp = derived(graph_, Mode::kJvp);
  const Arrays forward = compiled(jvp, concat(x_, dx_));
  EXPECT_TRUE(agree(forward, evaluated(jvp, concat(x_, dx_))));
  const auto value_at = [&](double distance) {
    Arrays moved = x_;
    for (size_t k = 0; k < dx_.size(); ++k) {
      moved[k] = Array::uninitialized(DType::f64, x_[k].shape());
      for (int64_t i = 0; i < moved[k].size(); ++i)
        moved[k].set_real(i, x_[k].real(i) + distance * dx_[k].real(i));
    }
    return evaluated(graph_, moved)[0].real(0);
  };
  EXPECT_NEAR(forward[y.size()].real(0), (value_at(1e-6) - value_at(-1e-6)) / 2e-6, 1e-6);

  // By way of the saved form.
  const ir::Graph vjp = ir::parse_saved(serialize(derived(graph_, Mode::kVjp),
                                                  GetParam() % 2 == 0 ? ir::Encoding::kText
                                                                      : ir::Encoding::kBytecode),
                                        "vjp", "")
                            .value();
  const Arrays weights = generator_.arrays(graph_.entry().results());
  const Arrays backward = compiled(vjp, concat(x_, weights));
  EXPECT_TRUE(agree(backward, evaluated(vjp, concat(x_, weights))));
  EXPECT_TRUE(agree(scalar(inner_product(all_after(backward, y.size()), dx_)),
                    scalar(inner_product(all_after(forward, y.size()), weights))));
}

TEST_P(RandomControlFlow, VmapMatchesALoop) {
  start(/*scalar_only=*/false);
  const auto expect_batched = [&](const ir::Graph& single, const ir::Graph& batched,
                                  const Ints& mapped) {
    const Arrays first = generator_.arrays(single.entry().arguments());
    const Arrays fresh = generator_.arrays(single.entry().arguments());
    Arrays second = first;
    Arrays both = first;
    for (int64_t i : mapped) {
      second[i] = fresh[i];
      both[i] = stacked(first[i], second[i]);
    }
    Arrays expected = evaluated(single, first);
    std::ranges::transform(expected, evaluated(single, second), expected.begin(), stacked);
    EXPECT_TRUE(agree(compiled(batched, both), expected));
  };
  const auto batched = [](const ir::Graph& graph, const Ints& mapped) {
    return ad::batch(graph.entry(), mapped, 2).value();
  };
  const Ints some = ir::positions_where(
      ir::all_axes(5), [](int64_t i) { return ((GetParam() * 7 % 31 + 1) >> i & 1) != 0; });
  expect_batched(graph_, batched(graph_, some), some);

  const ir::Graph vjp = derived(graph_, Mode::kVjp);
  if (GetParam() % 2 == 0) return expect_batched(vjp, batched(vjp, some), some);
  expect_batched(vjp, derived(batched(graph_, ir::all_axes(5)), Mode::kVjp),
                 ir::all_axes(std::ssize(vjp.entry().arguments())));
}

TEST_P(RandomControlFlow, AllSecondOrdersAgree) {
  start(/*scalar_only=*/true);
  const ir::Graph jvp = derived(graph_, Mode::kJvp);
  const ir::Graph gradient = derived(graph_, Mode::kGrad);
  const Arrays other = directions();
  const Arrays product = all_after(compiled(derived(gradient, Mode::kJvp), concat(x_, dx_)), 4);
  EXPECT_TRUE(
      agree(all_after(compiled(derived(gradient, Mode::kVjp), concat(x_, dx_)), 4), product))
      << "reverse over reverse";
  EXPECT_TRUE(
      agree(all_after(compiled(derived(jvp, Mode::kVjp), concat(x_, dx_, scalar(0), scalar(1))), 2),
            product))
      << "reverse over forward";
  EXPECT_TRUE(agree(all_after(compiled(derived(jvp, Mode::kJvp), concat(x_, dx_, other)), 3),
                    scalar(inner_product(product, other))))
      << "forward over forward";
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomControlFlow, testing::Range(0, program_count(40)));

}  // namespace

}  // namespace tangram
