// Sends the tool small messages, and checks its answers by closed forms and finite differences.

#include <gtest/gtest.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <sstream>
#include <string>
#include <utility>

#include "benchmarks/gradbench/json.h"
#include "benchmarks/gradbench/protocol.h"

namespace gradbench {
namespace {

Json parse(const std::string& text) { return llvm::cantFail(llvm::json::parse(text)); }

Json send(const Json& message) {
  std::istringstream messages(llvm::formatv("{0}\n", message).str());
  std::ostringstream responses;
  serve(messages, responses);
  return parse(responses.str());
}

Json evaluate(const char* module, const char* function, const Json& input) {
  return send(JsonObject{{"id", 1},
                         {"kind", "evaluate"},
                         {"module", module},
                         {"function", function},
                         {"input", input}});
}

Json output(const char* module, const char* function, const Json& input) {
  const Json response = evaluate(module, function, input);
  if (!bool_field(response, "success")) ADD_FAILURE() << string_field(response, "error");
  return field(response, "output");
}

tg::Tensor result(const char* module, const char* function, const Json& input) {
  return to_tensor(output(module, function, input));
}

testing::AssertionResult near(const tg::Tensor& a, const tg::Tensor& b, double tolerance = 1e-6) {
  if (a.shape() == b.shape() && tg::all(tg::abs(a - b) <= tolerance * (1 + tg::abs(b))))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << a << " is not " << b;
}

tg::Tensor noise(int seed, const tg::Shape& shape) {
  return tg::random::uniform(tg::random::key(seed), shape);
}

// The slope of `f` at 0.
tg::Tensor difference(const std::function<tg::Tensor(double)>& f) {
  constexpr double kStep = 1e-5;
  return (f(kStep) - f(-kStep)) / (2 * kStep);
}

TEST(Protocol, AnswersEachKindOfMessage) {
  EXPECT_EQ(string_field(send(parse(R"({"id": 0, "kind": "start"})")), "tool"), "tangram");
  EXPECT_EQ(send(parse(R"({"id": 1, "kind": "define", "module": "gmm"})")),
            parse(R"({"id": 1, "success": true})"));
  EXPECT_EQ(send(parse(R"({"id": 2, "kind": "define", "module": "x"})")),
            parse(R"({"id": 2, "success": false, "error": "there is no module 'x'"})"));
  EXPECT_EQ(send(parse(R"({"id": 3, "kind": "analysis"})")), parse(R"({"id": 3})"));
}

TEST(Protocol, TimesCompilationAndEachRun) {
  const Json response = evaluate("lse", "primal", parse(R"({"x": [1], "min_runs": 2})"));
  std::string names;
  for (const Json& timing : *field(response, "timings").getAsArray())
    names += string_field(timing, "name") + " ";
  EXPECT_EQ(names, "compile evaluate evaluate ");
}

TEST(Protocol, ReportsFailures) {
  const auto error = [](const char* module, const char* function, const std::string& input) {
    const Json response = evaluate(module, function, parse(input));
    EXPECT_FALSE(bool_field(response, "success"));
    return string_field(response, "error");
  };
  EXPECT_EQ(error("lse", "dir", "{}"), "lse has no function 'dir'");
  EXPECT_EQ(error("lse", "primal", "{}"), "the field 'x' is missing");
  EXPECT_EQ(error("lse", "primal", R"({"x": [[1], []]})"), "the rows of a tensor differ in length");
  EXPECT_EQ(error("ode", "primal", R"({"s": 0})"), "the field 's' has to be a positive integer");
  EXPECT_NE(error("det", "primal", R"({"A": [1], "ell": 2})").find("reshape"), std::string::npos);
  EXPECT_NE(error("hello", "square", "1e200").find("infinity"), std::string::npos);
}

TEST(Evals, MatchClosedForms) {
  EXPECT_TRUE(near(result("hello", "double", 3), tg::tensor(6.0)));
  EXPECT_TRUE(near(result("lse", "gradient", parse(R"({"x": [1000, 1001]})")),
                   tg::softmax(tg::tensor({0.0, 1.0}))));
  // The cofactors.
  EXPECT_TRUE(
      near(result("det", "gradient", parse(R"({"A": [1, 2, 3, 0, 4, 5, 1, 0, 6], "ell": 3})")),
           tg::tensor({24, 5, -4, -12, 3, 2, -2, -5, 4})));
  // At t = -1, 0 and 1, the polynomial 1 + 2t is too high by 0, 1 and 2.
  EXPECT_TRUE(
      near(result("llsq", "gradient", parse(R"({"x": [1, 2], "n": 3})")), tg::tensor({3, 2})));
  // y[2](2) = x[0] · x[1] · x[2] · 2³ / 3!, which the method gets exactly.
  EXPECT_TRUE(near(result("ode", "gradient", parse(R"({"x": [1, 2, 3], "s": 2})")),
                   tg::tensor({8.0, 4.0, 8.0 / 3})));
  // Each centroid less the mean of its points.
  const Json clusters = parse(R"({"points": [[0], [2], [9]], "centroids": [[3], [8]]})");
  EXPECT_TRUE(near(result("kmeans", "dir", clusters), tg::tensor({{2}, {-1}})));
}

TEST(Evals, NestedDescentsAgreeInEachMode) {
  const tg::Tensor aim = result("particle", "ff", parse(R"({"w": 0})"));
  EXPECT_TRUE(near(aim, tg::tensor(0.207), 1e-3));
  for (const char* modes : {"fr", "rf", "rr"})
    EXPECT_TRUE(near(result("particle", modes, parse(R"({"w": 0})")), aim)) << modes;
  for (const char* modes : {"ff", "fr", "rf", "rr"}) {
    EXPECT_TRUE(near(result("saddle", modes, parse(R"({"start": [1, -2]})")), tg::zeros({4}), 1e-4))
        << modes;
  }
}

TEST(Evals, Gmm) {
  // A standard normal density at 0, times that of χ² with two degrees of freedom at 1.
  const Json simplest = parse(
      R"({"alpha": [3], "mu": [[0]], "q": [[0]], "l": [[]], "x": [[0]], "m": 0, "gamma": 1})");
  EXPECT_TRUE(near(result("gmm", "objective", simplest),
                   tg::tensor(-std::log(8 * std::numbers::pi) / 2 - 0.5)));

  const tg::Tensor along = noise(0, {2, 3});
  const auto input = [&](double t) -> Json {
    return JsonObject{{"alpha", {0.5, -0.5}},
                      {"mu", to_json(noise(1, {2, 3}) + t * along)},
                      {"q", to_json(noise(2, {2, 3}) + t * along)},
                      {"l", to_json(noise(3, {2, 3}) + t * along)},
                      {"x", to_json(noise(4, {5, 3}))},
                      {"m", 1},
                      {"gamma", 1.5}};
  };
  const Json slope = output("gmm", "jacobian", input(0));
  const tg::Tensor all =
      tensor_field(slope, "mu") + tensor_field(slope, "q") + tensor_field(slope, "l");
  EXPECT_TRUE(near(tg::sum(all * along),
                   difference([&](double t) { return result("gmm", "objective", input(t)); })));
}

TEST(Evals, Lstm) {
  const tg::Tensor along = noise(0, {38});
  const auto input = [&](double t) -> Json {
    const tg::Tensor all = noise(1, {38}) + t * along;
    return JsonObject{{"main_params", to_json(tg::reshape(all[tg::Range{0, 32}], {4, 8}))},
                      {"extra_params", to_json(tg::reshape(all[tg::Range{32}], {3, 2}))},
                      {"state", to_json(noise(2, {4, 2}))},
                      {"sequence", to_json(noise(3, {5, 2}))}};
  };
  EXPECT_TRUE(near(tg::dot(result("lstm", "jacobian", input(0)), along),
                   difference([&](double t) { return result("lstm", "objective", input(t)); })));
}

TEST(Evals, BaAtACameraThatIsNotTurned) {
  const tg::Tensor along = noise(0, {15});
  const auto input = [&](double t) -> Json {
    const tg::Tensor all = tg::pad(noise(1, {12}), {{.low = 3}}) + t * along;
    return JsonObject{{"n", 2},
                      {"m", 3},
                      {"p", 10},
                      {"cam", to_json(all[tg::Range{0, 11}])},
                      {"x", to_json(all[tg::Range{11, 14}] + 2)},
                      {"w", to_json(all[14])},
                      {"feat", {1, 2}}};
  };
  const auto error = [&](double t) {
    return tensor_field(field(output("ba", "objective", input(t)), "reproj_error"), "elements");
  };
  const Json jacobian = output("ba", "jacobian", input(0));
  const tg::Tensor block = tg::reshape(tensor_field(jacobian, "vals")[tg::Range{0, 30}], {2, 15});
  EXPECT_TRUE(near(tg::matvec(block, along), difference(error)));
  EXPECT_EQ(tensor_field(jacobian, "rows").at({-1}), 31 * 10);
  EXPECT_EQ(tensor_field(jacobian, "cols").at({-1}), 2 * 11 + 3 * 3 + 9);
}

TEST(Evals, Ht) {
  constexpr std::int64_t kBones = 22;
  const tg::Tensor along = noise(0, {28});
  const auto input = [&](double t) -> Json {
    const tg::Tensor bone = tg::arange(kBones);
    JsonObject model{{"parents", to_json(tg::select(bone % 4 == 1, 0, bone - 1))},
                     {"is_mirrored", true},
                     {"base_relatives", to_json(noise(1, {kBones, 4, 4}) / 2)},
                     {"inverse_base_absolutes", to_json(noise(2, {kBones, 4, 4}))},
                     {"base_positions", to_json(noise(3, {4, 4}))},
                     {"weights", to_json(noise(4, {4, kBones}))},
                     {"triangles", to_json(tg::tensor({{0, 1, 2}, {3, 2, 1}}))}};
    return JsonObject{{"theta", to_json(noise(5, {26}) + t * along[tg::Range{2}])},
                      {"us", to_json(noise(6, {3, 2}) + t * along[tg::Range{0, 2}])},
                      {"data", JsonObject{{"model", std::move(model)},
                                          {"correspondences", {1, 0, 1}},
                                          {"points", to_json(noise(7, {3, 3}))}}}};
  };
  EXPECT_TRUE(near(tg::matvec(result("ht", "jacobian", input(0)), along),
                   difference([&](double t) { return result("ht", "objective", input(t)); })));
}

}  // namespace
}  // namespace gradbench
