// The rules that give shaped tensors their types, against the tracer, on seeded random operands.

#include <tangram/shaped_layers.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace {

namespace rules = tg::detail::rules;
using rules::Gives;
using rules::Numbers;
using rules::Takes;
using rules::Type;
using rules::Types;
using tg::Dim;
using tg::DType;
using tg::Tensor;
using Operands = const std::vector<tg::Operand>&;

// The element type, and then each extent.
using Spelling = std::vector<std::string>;

// Names are symbolic extents, or else primes that no product of the numbers here can reach.
enum class Names : std::uint8_t { symbolic, sized };

tg::Extent extent_for(const Dim& dim, Names names) {
  if (!dim.is_name()) return dim.size;
  if (names == Names::symbolic) return dim.name;
  return dim == Dim("m") ? 101 : 103;
}

Spelling spell(const Type& type, Names names) {
  Spelling words = {std::string(name_of(type.dtype))};
  for (int axis = 0; axis < type.rank; ++axis) {
    const auto value = extent_for(type[axis], names).value;
    const auto* size = std::get_if<int64_t>(&value);
    words.push_back(size ? std::to_string(*size) : std::get<std::string>(value));
  }
  return words;
}

bool agree(const Spelling& ruled, const Spelling& traced) {
  return std::ranges::equal(ruled, traced, [](const std::string& a, const std::string& b) {
    return a == b || a == "-1";
  });
}

bool has_dynamic(const Type& type) {
  return std::ranges::any_of(std::span(type.dims).first(type.rank), &Dim::is_dynamic);
}

struct Case {
  std::string name;
  std::vector<Type> operands;
  std::function<Type(Types)> rule;
  std::function<Tensor(Operands)> op;
};

tg::Operand number_of(DType dtype) {
  if (dtype == DType::boolean) return true;
  if (dtype == DType::i64) return 1;
  if (dtype == DType::f64) return 0.5;
  return std::complex(0.5, 1.0);
}

// The type that the tracer gives the result, unless it refuses.
std::optional<Spelling> trace(const Case& given, Names names) {
  std::vector<Tensor> examples;
  for (const Type& type : given.operands) {
    std::vector<tg::Extent> shape;
    shape.reserve(type.rank);
    for (int axis = 0; axis < type.rank; ++axis) shape.push_back(extent_for(type[axis], names));
    examples.push_back(tg::placeholder(shape, type.dtype));
  }
  std::string text;
  const auto run = [&](const std::vector<Tensor>& tensors) {
    std::vector<tg::Operand> operands(tensors.begin(), tensors.end());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (given.operands[i].is_number) operands[i] = number_of(given.operands[i].dtype);
    }
    text = to_string(given.op(operands));
    return std::tuple();
  };
  try {
    tg::trace_once(run, examples);
  } catch (const tg::Error&) {
    return std::nullopt;
  }
  // From "f32[min(m, n), 3] (traced)".
  Spelling words(1);
  int depth = 0;
  for (const char letter : text.substr(0, text.find(']'))) {
    depth += (letter == '(' ? 1 : 0) - (letter == ')' ? 1 : 0);
    if (depth == 0 && (letter == '[' || letter == ',')) {
      words.emplace_back();
    } else if (letter != ' ') {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

Tensor tensor_of(const tg::Operand& operand) { return std::get<Tensor>(operand.value); }

std::vector<Tensor> tensors_of(Operands operands) {
  std::vector<Tensor> tensors;
  tensors.reserve(operands.size());
  for (const tg::Operand& operand : operands) tensors.push_back(tensor_of(operand));
  return tensors;
}

class ShapedRules : public testing::Test {
 protected:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <typename T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }

  DType dtype() { return one_in(3) ? tg::all_dtypes[between(0, 14)] : DType::f32; }
  DType index_dtype() { return one_in(8) ? dtype() : DType::i32; }
  Dim dim() { return one_in(40) ? Dim(0) : one_of<Dim>({1, 2, 3, 3, 4, 6, "m", "n"}); }
  Type type(int least_rank, int most_rank) {
    Type result(dtype());
    for (int rank = between(least_rank, most_rank); rank > 0; --rank) result.push(dim());
    return result;
  }
  // Mostly one that `x` has.
  int axis_of(const Type& x) {
    return one_in(10) || x.rank == 0 ? between(-5, 5) : between(-x.rank, x.rank - 1);
  }
  static Numbers numbers(int count, const std::function<int()>& draw) {
    Numbers result;
    while (result.count < count) result.values[result.count++] = draw();
    return result;
  }
  // Now and then with another extent, or another rank.
  Type perturbed(Type x) {
    if (x.rank > 0 && one_in(5)) x.dims[between(0, x.rank - 1)] = dim();
    if (x.rank > 0 && one_in(15)) --x.rank;
    return x;
  }
  // Mostly one that broadcasts to `batch`, with `last` after that.
  Type within(const Type& batch, std::initializer_list<Dim> last = {}) {
    Type result(dtype());
    for (int axis = between(0, batch.rank); axis < batch.rank; ++axis)
      result.push(one_in(4) ? Dim(1) : batch[axis]);
    return perturbed(result.append(Type(result.dtype, last)));
  }
  Type within_or_number(const Type& batch) {
    if (!one_in(4)) return within(batch);
    Type number(one_of<DType>({DType::boolean, DType::i64, DType::f64, DType::c128}));
    number.is_number = true;
    return number;
  }

  // Whether the tracer takes the operands.
  bool hold(const Case& given) {
    std::ostringstream context;
    context << given.name;
    bool has_names = false;
    for (const Type& operand : given.operands) {
      context << ' ' << testing::PrintToString(spell(operand, Names::symbolic));
      has_names = has_names || spell(operand, Names::symbolic) != spell(operand, Names::sized);
    }
    SCOPED_TRACE(context.str());

    // Where a type has no dynamic extent, the rule knows all that the tracer does.
    const Type ruled = given.rule(given.operands);
    const std::optional<Spelling> sized = trace(given, Names::sized);
    if (!sized) {
      EXPECT_TRUE(!ruled.is_valid() || (has_names && has_dynamic(ruled))) << "the tracer refuses";
      return false;
    }
    EXPECT_TRUE(ruled.is_valid()) << "the rule refuses, with " << static_cast<int>(ruled.misfit);
    EXPECT_PRED2(agree, spell(ruled, Names::sized), *sized);
    EXPECT_TRUE(has_names || !has_dynamic(ruled));
    if (const auto symbolic = has_names ? trace(given, Names::symbolic) : std::nullopt) {
      EXPECT_PRED2(agree, spell(ruled, Names::symbolic), *symbolic);
    }

    // To know less of the operands is never an error, and never claims anything else.
    std::vector<Type> blurred = given.operands;
    for (Type& operand : blurred) {
      for (Dim& extent : operand.dims) {
        if (extent.is_number() && one_in(3)) extent = tg::dynamic;
      }
    }
    const Type vaguely = given.rule(blurred);
    EXPECT_TRUE(vaguely.is_valid()) << "with dynamic extents";
    EXPECT_PRED2(agree, spell(vaguely, Names::sized), *sized);
    return true;
  }

  // The cases have to fall on both sides.
  void hold_all(int count, const std::function<Case()>& draw) {
    int taken = 0;
    for (int i = 0; i < count && !HasFailure(); ++i) taken += hold(draw()) ? 1 : 0;
    EXPECT_GT(taken, count / 5);
    EXPECT_GT(count - taken, count / 20);
  }

 private:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same cases every time.
  std::mt19937_64 random_{20};
};

Case elementwise(std::string name, Takes takes, Gives gives, Tensor (*op)(Operands)) {
  return {std::move(name), {}, [=](Types x) { return rules::elementwise(takes, gives, x); }, op};
}

Case with(Case given, std::vector<Type> operands) {
  given.operands = std::move(operands);
  return given;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define UNARY(name, takes, gives) \
  elementwise(#name, Takes::takes, Gives::gives, [](Operands x) { return tg::name(x[0]); }),
#define BINARY(name, takes, gives) \
  elementwise(#name, Takes::takes, Gives::gives, [](Operands x) { return tg::name(x[0], x[1]); }),
#define OPERATOR(op, takes, gives) \
  elementwise(#op, Takes::takes, Gives::gives, [](Operands x) { return x[0] op x[1]; }),
// NOLINTEND(bugprone-macro-parentheses)

TEST_F(ShapedRules, PromoteAsTheTracerDoes) {
  for (const DType a : tg::all_dtypes) {
    for (const DType b : tg::all_dtypes) EXPECT_EQ(rules::promoted(a, b), tg::promote_types(a, b));
  }
}

TEST_F(ShapedRules, Elementwise) {
  const std::vector<Case> unary = {TANGRAM_SHAPED_UNARY(UNARY)};
  const std::vector<Case> binary = {TANGRAM_SHAPED_BINARY(BINARY)
                                        TANGRAM_SHAPED_OPERATORS(OPERATOR)};
  for (const DType dtype : tg::all_dtypes) {
    const Type x(dtype, {2});
    for (const Case& each : unary) hold(with(each, {x}));
    for (const Case& each : binary) hold(with(each, {x, x}));
  }
  hold_all(600, [&] {
    const Type batch = type(0, 4);
    return with(one_of(binary), {within(batch), within_or_number(batch)});
  });
  hold_all(200, [&] {
    const Type batch = type(0, 4);
    Type condition = within(batch);
    if (!one_in(8)) condition.dtype = DType::boolean;
    return Case{"select",
                {condition, within_or_number(batch), within_or_number(batch)},
                [](Types x) { return rules::select(x[0], x[1], x[2]); },
                [](Operands x) { return tg::select(x[0], x[1], x[2]); }};
  });
}

struct Reduction {
  std::string name;
  Takes takes;
  Gives gives;
  Tensor (*op)(const tg::Operand&, const tg::Axes&, bool);
};
#define REDUCTION(name, takes, gives)                                                              \
  {#name, Takes::takes, Gives::gives, [](const tg::Operand& x, const tg::Axes& axes, bool keeps) { \
     return tg::name(x, axes, {.keep_dims = keeps});                                               \
   }},
#define CUMULATIVE(name, takes, gives)                                                       \
  {#name, Takes::takes, Gives::gives, [](const tg::Operand& x, const tg::Axes& axes, bool) { \
     return tg::name(x, axes.list.value()[0]);                                               \
   }},

tg::Axes axes_or_all(const Numbers& axes) {
  return axes.count == 0 ? tg::Axes(tg::all_axes) : tg::Axes(axes.list());
}

TEST_F(ShapedRules, Reductions) {
  const std::vector<Reduction> reductions = {TANGRAM_SHAPED_REDUCTIONS(REDUCTION)};
  hold_all(500, [&] {
    const Reduction own = one_of(reductions);
    const Type x = type(0, 4);
    const Numbers axes = numbers(between(0, 2), [&] { return axis_of(x); });
    const bool keeps = one_in(2);
    return Case{own.name,
                {x},
                [=](Types x) { return rules::reduction(own.takes, own.gives, axes, keeps, x[0]); },
                [=](Operands x) { return own.op(x[0], axes_or_all(axes), keeps); }};
  });
  const std::vector<Reduction> cumulative = {TANGRAM_SHAPED_CUMULATIVE(CUMULATIVE)};
  hold_all(150, [&] {
    const Reduction own = one_of(cumulative);
    const Type x = type(0, 3);
    const int axis = axis_of(x);
    return Case{own.name,
                {x},
                [=](Types x) { return rules::along(own.takes, own.gives, axis, x[0]); },
                [=](Operands x) { return own.op(x[0], axis, false); }};
  });
}

#define OF_TWO(name, ...)                                                  \
  Case {                                                                   \
    #name, {__VA_ARGS__}, [](Types x) { return rules::name(x[0], x[1]); }, \
        [](Operands x) { return tg::name(x[0], x[1]); }                    \
  }

TEST_F(ShapedRules, Products) {
  hold_all(600, [&] {
    const Type batch = type(0, 2);
    const Dim inner = dim();
    const Type vector = within(batch, {inner});
    const Type matrix = within(batch, {dim(), inner});
    return one_of<Case>({OF_TWO(matmul, vector, within(batch, {inner, dim()})),
                         OF_TWO(matmul, matrix, vector), OF_TWO(matvec, matrix, vector),
                         OF_TWO(dot, vector, within(batch, {inner})),
                         OF_TWO(outer, vector, within(batch, {dim()})),
                         OF_TWO(cross, within(batch, {3}), within(batch, {3}))});
  });
}

TEST_F(ShapedRules, Einsum) {
  hold_all(600, [&] {
    const std::string letters = "ijkA";
    const Type extents = type(4, 4);
    const Type batch = type(0, 2);
    const auto term = [&](Type& operand) {
      std::string text;
      const int count = between(0, 3);
      const int ellipsis = one_in(3) ? between(0, count) : -1;
      for (int i = 0; i <= count; ++i) {
        if (i == ellipsis) {
          text += "...";
          operand.append(within(batch));
        }
        if (i == count) break;
        const int letter = between(0, 3);
        text += letters[letter];
        operand.push(extents[letter]);
      }
      return one_in(40) ? text + one_of<std::string>({"1", ".", " ", "...", ","}) : text;
    };
    std::string equation;
    std::vector<Type> operands(between(1, 3), Type(dtype()));
    for (Type& operand : operands) {
      equation += (&operand == operands.data() ? "" : ",") + term(operand);
      operand = perturbed(operand);
    }
    if (Type unused(DType::f32); one_in(2)) equation += "->" + term(unused);
    return Case{equation, operands, [=](Types x) { return rules::einsum(equation, x); },
                [=](Operands x) { return tg::einsum(equation, tensors_of(x)); }};
  });
}

TEST_F(ShapedRules, Reshapes) {
  hold_all(500, [&] {
    const Type x = type(0, 4);
    Type target = x;
    std::swap(target.dims[0], target.dims[between(0, std::max(x.rank - 1, 0))]);
    if (x.rank > 1 && one_in(2)) target = rules::flatten(0, 1, target);
    if (target.rank > 0 && one_in(2)) target.dims[between(0, target.rank - 1)] = tg::dynamic;
    target = perturbed(target);
    if (one_in(4)) target.push(between(1, 2));
    return Case{"reshape to " + testing::PrintToString(spell(target, Names::symbolic)),
                {x},
                [=](Types x) { return rules::reshape(target, x[0]); },
                [=](Operands given) {
                  if (rules::reshape(target, x).misfit == tg::detail::Misfit::reshape_target)
                    throw tg::Error("a name that the tensor lacks has no size");
                  return tg::detail::reshape_by_names(given[0], x, target);
                }};
  });
  hold_all(900, [&] {
    const Type x = type(0, 4);
    const int axis = axis_of(x);
    const int last = axis_of(x);
    const Numbers axes = numbers(between(1, 2), [&] { return axis_of(x); });
    const Numbers order = numbers(one_in(4) ? 0 : x.rank, [&] { return axis_of(x); });
    const int64_t first_size = between(1, 3);
    const int64_t second_size = one_of<int>({-1, -1, 1, 2});
    const Type sizes(x.dtype, {first_size, second_size});
    return one_of<Case>({
        {"reshape",
         {x},
         [=](Types x) { return rules::reshape(sizes, x[0]); },
         [=](Operands x) { return tg::reshape(x[0], {first_size, second_size}); }},
        {"split_axis",
         {x},
         [=](Types x) { return rules::split_axis(axis, sizes, x[0]); },
         [=](Operands x) { return tg::split_axis(x[0], axis, {first_size, second_size}); }},
        {"flatten",
         {x},
         [=](Types x) { return rules::flatten(axis, last, x[0]); },
         [=](Operands x) { return tg::flatten(x[0], axis, last); }},
        {"squeeze",
         {x},
         [=](Types x) { return rules::squeeze(axis, x[0]); },
         [=](Operands x) { return tg::squeeze(x[0], axis); }},
        {"expand_dims",
         {x},
         [=](Types x) { return rules::expand_dims(axes, x[0]); },
         [=](Operands x) { return tg::expand_dims(x[0], axes.list()); }},
        {"transpose",
         {x},
         [=](Types x) { return rules::transpose(order, x[0]); },
         [=](Operands x) { return tg::transpose(x[0], axes_or_all(order)); }},
        {"broadcast_to",
         {within(Type(x.dtype, {2, 3}))},
         [=](Types x) { return rules::broadcast_to(Type(x[0].dtype, {2, 3}), x[0]); },
         [=](Operands x) { return tg::broadcast_to(x[0], {2, 3}); }},
    });
  });
}

TEST_F(ShapedRules, SlicesAndGathers) {
  hold_all(800, [&] {
    const Type x = type(0, 3);
    const int axis = axis_of(x);
    const tg::Slice range{axis, between(-7, 7), one_in(3) ? tg::to_end : between(-7, 7),
                          between(0, 4)};
    const int parts = between(1, 3);
    Type indices = within(x);
    indices.dtype = index_dtype();
    return one_of<Case>({
        {"slice",
         {x},
         [=](Types x) {
           return rules::slice(axis, range.start, range.stop.value(), range.step, x[0]);
         },
         [=](Operands x) { return tg::slice(x[0], range); }},
        {"take one",
         {x},
         [=](Types x) { return rules::take_one(axis, range.start, x[0]); },
         [=](Operands x) { return tg::take(x[0], range.start, axis); }},
        {"take",
         {x, indices},
         [=](Types x) { return rules::take(axis, x[0], x[1]); },
         [=](Operands x) { return tg::take(x[0], x[1], axis); }},
        {"take_along_axis",
         {x, indices},
         [=](Types x) { return rules::take_along_axis(axis, x[0], x[1]); },
         [=](Operands x) { return tg::take_along_axis(x[0], x[1], axis); }},
        {"one_hot",
         {indices},
         [=](Types x) { return rules::one_hot(DType::f32, parts, x[0]); },
         [=](Operands x) { return tg::one_hot(x[0], parts, DType::f32); }},
        {"split",
         {x},
         [=](Types x) { return rules::split(parts, axis, x[0]); },
         [=](Operands x) { return tg::split(x[0], parts, axis)[0]; }},
    });
  });
}

TEST_F(ShapedRules, Joins) {
  hold_all(400, [&] {
    const Type model = type(0, 3);
    const int axis = axis_of(model);
    std::vector<Type> parts(between(2, 3), model);
    for (Type& part : parts) {
      part = perturbed(part);
      part.dtype = dtype();
    }
    return one_of<Case>({
        {"concatenate", parts, [=](Types x) { return rules::concatenate(axis, x); },
         [=](Operands x) { return tg::concatenate(tensors_of(x), axis); }},
        {"stack", parts, [=](Types x) { return rules::stack(axis, x); },
         [=](Operands x) { return tg::stack(tensors_of(x), axis); }},
    });
  });
}

TEST_F(ShapedRules, Windows) {
  const auto per_axis = [&](int count, int low, int high) {
    if (one_in(2)) return Numbers();
    const int length = one_in(30) ? 3 : count;
    return numbers(one_in(2) ? 1 : length, [&] { return one_in(40) ? 0 : between(low, high); });
  };
  const auto options_for = [&](int count) {
    tg::ShapedConvOptions options{.stride = per_axis(count, 1, 3),
                                  .same = one_in(4),
                                  .dilation = per_axis(count, 1, 2),
                                  .channels_last = one_in(2)};
    if (!options.same || one_in(8)) {
      options.padding = per_axis(count, -1, 2);
      options.padding_after = per_axis(count, -1, 2);
    }
    return options;
  };
  const auto space = [&](int count, int most) {
    Type result(DType::f32);
    while (result.rank < count)
      result.push(one_in(8) && most > 3 ? Dim("n") : Dim(between(1, most)));
    return result;
  };
  hold_all(400, [&] {
    const int count = between(1, 2);
    tg::ShapedConvOptions options = options_for(count);
    if (one_in(4)) options.input_dilation = per_axis(count, 1, 2);
    options.groups = between(1, 2);
    const int in_group = between(1, 3);
    const Dim channels = in_group * options.groups;
    const Dim outputs = one_of<int>({2, 2, 3, 4});
    Type x(dtype(), {dim()});
    Type kernel(dtype());
    if (options.channels_last) {
      x.append(space(count, 9)).push(channels);
      kernel.append(space(count, 3)).push(in_group).push(outputs);
    } else {
      x.push(channels).append(space(count, 9));
      kernel.push(outputs).push(in_group).append(space(count, 3));
    }
    std::vector<Type> operands = {perturbed(x), kernel};
    if (one_in(2)) operands.push_back(perturbed(Type(dtype(), {outputs})));
    return Case{"conv", operands, [=](Types x) { return rules::conv(options, x); },
                [=](Operands x) {
                  const auto bias = x.size() > 2 ? std::optional(tensor_of(x[2])) : std::nullopt;
                  return tg::conv(x[0], x[1], tg::detail::unshaped(options, bias));
                }};
  });
  hold_all(300, [&] {
    const int count = between(1, 2);
    const tg::ShapedConvOptions drawn = options_for(count);
    const tg::ShapedWindowOptions options{drawn.stride, drawn.padding,  drawn.padding_after,
                                          drawn.same,   drawn.dilation, drawn.channels_last};
    const Numbers window = numbers(count, [&] { return between(1, 3); });
    const Type x = Type(dtype()).append(space(between(count, count + 2), 9));
    return one_of<Case>({
        {"max_pool",
         {x},
         [=](Types x) { return rules::pool(Takes::any, window, options, x[0]); },
         [=](Operands x) {
           return tg::max_pool(x[0], window.list(), tg::detail::unshaped(options));
         }},
        {"avg_pool",
         {x},
         [=](Types x) { return rules::pool(Takes::inexact, window, options, x[0]); },
         [=](Operands x) {
           return tg::avg_pool(x[0], window.list(), tg::detail::unshaped(options));
         }},
    });
  });
}

#define OF_MATRIX(call, takes, gives, is_square, first, second)                         \
  {#call,                                                                               \
   {},                                                                                  \
   [](Types x) {                                                                        \
     return rules::of_matrix(Takes::takes, Gives::gives, is_square, rules::Side::first, \
                             rules::Side::second, x[0]);                                \
   },                                                                                   \
   [](Operands x) { return tg::call; }},
#define MATRIX_FUNCTION(name, takes, is_square, first, second) \
  OF_MATRIX(name(x[0]), takes, same, is_square, first, second)

TEST_F(ShapedRules, LinearAlgebra) {
  // clang-format off
  const std::vector<Case> functions = {
      TANGRAM_SHAPED_MATRIX_FUNCTIONS(MATRIX_FUNCTION)
      OF_MATRIX(pinv(x[0]), factorable, same, false, columns, rows)
      OF_MATRIX(qr(x[0]).q, factorable, same, false, rows, lesser)
      OF_MATRIX(svd(x[0]).s, factorable, real_part, false, lesser, none)
      OF_MATRIX(svd(x[0]).vh, factorable, same, false, lesser, columns)
      OF_MATRIX(eig(x[0]).vectors, factorable, complex, true, lesser, lesser)};
  // clang-format on
  hold_all(300, [&] {
    const Dim side = dim();
    return with(one_of(functions), {within(type(0, 2), {side, one_in(4) ? dim() : side})});
  });
  hold_all(400, [&] {
    const Type batch = type(0, 2);
    const Dim side = dim();
    Type a = within(batch, {side, side});
    Type b = one_in(3) ? perturbed(Type(dtype(), {side})) : within(batch, {side, dim()});
    return one_of<Case>({
        {"solve",
         {a, b},
         [](Types x) { return rules::solve(true, true, x[0], x[1]); },
         [](Operands x) { return tg::solve(x[0], x[1]); }},
        {"lstsq",
         {perturbed(a), b},
         [](Types x) { return rules::solve(false, true, x[0], x[1]); },
         [](Operands x) { return tg::lstsq(x[0], x[1]); }},
        {"from the right",
         {a, rules::transpose({}, b)},
         [](Types x) { return rules::solve(true, false, x[0], x[1]); },
         [](Operands x) { return tg::triangular_solve(x[0], x[1], {.left = false}); }},
    });
  });
}

TEST_F(ShapedRules, SolvesWithHalves) {
  for (const DType other : tg::all_dtypes) {
    for (const auto& [a, b] : {std::pair(DType::bf16, other), std::pair(other, DType::f16)}) {
      hold({"solve",
            {Type(a, {3, 3}), Type(b, {3})},
            [](Types x) { return rules::solve(true, true, x[0], x[1]); },
            [](Operands x) { return tg::solve(x[0], x[1]); }});
    }
  }
}

TEST_F(ShapedRules, JacobianBlocks) {
  for (int i = 0; i < 40; ++i) {
    std::vector<Type> operands = {type(0, 2), type(0, 2)};
    for (Type& operand : operands)
      operand.dtype = one_of<DType>({DType::f32, DType::f64, DType::c128});
    EXPECT_TRUE(hold({"jacobian", operands, [](Types x) { return rules::block(x[0], x[1]); },
                      [](Operands x) {
                        const Tensor y = tensor_of(x[0]);
                        return tg::jacobian([&](Tensor v) {
                          return y * tg::convert(tg::real(tg::sum(v)), y.dtype());
                        })(tensor_of(x[1]));
                      }}));
  }
}

TEST_F(ShapedRules, Losses) {
  hold_all(300, [&] {
    const Type logits = type(0, 3);
    const Type labels = perturbed(Type(real_of(index_dtype())).append(logits, 0, logits.rank - 1));
    const Type targets = perturbed(Type(dtype()).append(logits));
    return one_of<Case>({
        {"cross_entropy",
         {logits, one_in(2) ? labels : targets},
         [](Types x) { return rules::loss(true, x[0], x[1]); },
         [](Operands x) { return tg::cross_entropy(x[0], x[1]); }},
        {"binary_cross_entropy",
         {logits, targets},
         [](Types x) { return rules::loss(false, x[0], x[1]); },
         [](Operands x) { return tg::binary_cross_entropy(x[0], x[1]); }},
        {"huber_loss",
         {logits, targets},
         [](Types x) { return rules::huber_loss(x[0], x[1]); },
         [](Operands x) { return tg::huber_loss(x[0], x[1]); }},
    });
  });
}

}  // namespace
