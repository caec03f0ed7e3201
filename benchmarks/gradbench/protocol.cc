#include "benchmarks/gradbench/protocol.h"

#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <istream>
#include <map>
#include <ostream>
#include <stdexcept>

#include "benchmarks/gradbench/evals.h"

namespace gradbench {
namespace {

struct Module {
  Json (*evaluate)(std::string_view function, const Json& input, Runner& run);
  std::vector<std::string_view> functions;
};

const Module& find_module(const std::string& name) {
  static const std::map<std::string, Module> modules = {
      {"ba", {ba, {"objective", "jacobian"}}},
      {"det", {det, {"primal", "gradient"}}},
      {"gmm", {gmm, {"objective", "jacobian"}}},
      {"hello", {hello, {"square", "double"}}},
      {"ht", {ht, {"objective", "jacobian"}}},
      {"kmeans", {kmeans, {"cost", "dir"}}},
      {"llsq", {llsq, {"primal", "gradient"}}},
      {"lse", {lse, {"primal", "gradient"}}},
      {"lstm", {lstm, {"objective", "jacobian"}}},
      {"ode", {ode, {"primal", "gradient"}}},
      {"particle", {particle, {"ff", "fr", "rf", "rr"}}},
      {"saddle", {saddle, {"ff", "fr", "rf", "rr"}}},
  };
  const auto found = modules.find(name);
  if (found == modules.end()) throw std::runtime_error("there is no module '" + name + "'");
  return found->second;
}

JsonObject evaluate(const Json& message, const ToolOptions& tool) {
  const std::string name = string_field(message, "module");
  const std::string function = string_field(message, "function");
  const Module& module = find_module(name);
  if (std::ranges::count(module.functions, function) == 0)
    throw std::runtime_error(name + " has no function '" + function + "'");

  const Json& input = field(message, "input");
  RunOptions options{.threads = tool.threads};
  if (const JsonObject* fields = input.getAsObject()) {
    options.min_runs = std::max<std::int64_t>(fields->getInteger("min_runs").value_or(1), 1);
    options.min_seconds = fields->getNumber("min_seconds").value_or(0);
  }
  if (!tool.graph_folder.empty())
    options.graph_file = tool.graph_folder / (name + "_" + function + ".mlir");

  Runner runner(options);
  JsonObject response{{"success", true}};
  response["output"] = module.evaluate(function, input, runner);
  response["timings"] = runner.take_timings();
  return response;
}

JsonObject respond(const Json& message, const ToolOptions& options) try {
  const std::string kind = string_field(message, "kind");
  if (kind == "start")
    return JsonObject{{"tool", "tangram"}, {"config", JsonObject{{"threads", options.threads}}}};
  if (kind == "evaluate") return evaluate(message, options);
  if (kind != "define") return {};
  find_module(string_field(message, "module"));
  return JsonObject{{"success", true}};
} catch (const std::exception& error) {
  return JsonObject{{"success", false}, {"error", std::string(error.what())}};
}

}  // namespace

void serve(std::istream& messages, std::ostream& responses, const ToolOptions& options) {
  for (std::string line; std::getline(messages, line);) {
    llvm::Expected<Json> message = llvm::json::parse(line);
    if (!message)
      throw std::runtime_error("a message is not JSON: " + llvm::toString(message.takeError()));
    const Json& id = field(*message, "id");
    JsonObject response = respond(*message, options);
    response["id"] = id;
    responses << llvm::formatv("{0}\n", Json(std::move(response))).str() << std::flush;
  }
}

}  // namespace gradbench
