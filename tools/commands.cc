#include "tools/commands.h"

#include <absl/strings/numbers.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/codegen/cpu/executable.h"
#include "compiler/codegen/cuda/executable.h"
#include "compiler/ir/saved_form.h"
#include "compiler/ir/status.h"
#include "compiler/passes/binding.h"
#include "compiler/passes/bounded_extents.h"
#include "compiler/passes/prepare.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/simplify.h"
#include "compiler/reference/evaluator.h"
#include "frontends/files/array_files.h"
#include "frontends/files/array_text.h"
#include "frontends/files/file.h"
#include "frontends/files/graph_file.h"
#include "frontends/files/library_file.h"
#include "tools/dot.h"
#include "tools/inputs.h"

namespace tangram::tools {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

absl::StatusOr<std::unique_ptr<codegen::Executable>> load(ir::Function function,
                                                          const Request& request,
                                                          bool may_use_cache) {
  if (request.target == "cuda") return cuda::Executable::compile(function, {request.allows_tf32});
  return cpu::Executable::compile(function,
                                  {.threads = request.threads, .may_use_cache = may_use_cache});
}

absl::StatusOr<std::string> text_at_stage(ir::Function function, const Request& request) {
  static const std::map<std::string_view, cpu::Stage> compiled = {{"fused", cpu::Stage::kFused},
                                                                  {"kernels", cpu::Stage::kKernels},
                                                                  {"llvm", cpu::Stage::kLlvm},
                                                                  {"asm", cpu::Stage::kAssembly}};
  const std::string& stage = request.stage;
  static const std::map<std::string_view, cuda::Stage> for_gpu = {
      {"fused", cuda::Stage::kFused},
      {"kernels", cuda::Stage::kKernels},
      {"nvvm", cuda::Stage::kNvvm},
      {"ptx", cuda::Stage::kPtx}};
  if (for_gpu.contains(stage) && (request.target == "cuda" || !compiled.contains(stage)))
    return cuda::dump(function, for_gpu.at(stage));
  if (compiled.contains(stage) && request.target == "cuda")
    return error("the GPU has no stage {}; its last two are nvvm and ptx", stage);
  if (compiled.contains(stage))
    return cpu::dump(function, compiled.at(stage), {.threads = request.threads});
  if (stage == "traced" || stage == "optimized") {
    TG_ASSIGN_OR_RETURN(const ir::Graph graph,
                        stage == "traced" ? passes::rewrite(function, passes::keep_op)
                                          : passes::prepare(function, request.target != "cuda"));
    return request.format == "dot" ? print_dot(graph.entry())
                                   : serialize(graph, ir::Encoding::kListing);
  }
  TG_ASSIGN_OR_RETURN(const Ints wrt, chosen_arguments(function, request));
  if (request.format == "dot") {
    // As one function, so that each residual is an edge.
    const ad::Mode mode = stage == "linearized" ? ad::Mode::kJvp : ad::Mode::kVjp;
    TG_ASSIGN_OR_RETURN(const ir::Graph both, ad::derive(function, mode, wrt));
    return print_dot(both.entry());
  }
  TG_ASSIGN_OR_RETURN(ad::Linearized parts,
                      ad::linearize(function, wrt, ad::inexact_positions(function.results())));
  if (stage == "transposed") {
    TG_RETURN_IF_ERROR(ad::transpose(parts.linear, parts.graph, "main.transposed").status());
    parts.linear.erase();
  }
  return serialize(parts.graph, ir::Encoding::kListing);
}

}  // namespace

void report(const absl::Status& failure) {
  fmt::print(stderr, "{}\n", at("tangram", failure).message());
}

absl::StatusOr<Ints> chosen_arguments(ir::Function function, const Request& request) {
  const std::vector<ir::Port> arguments = function.arguments();
  if (request.wrt.empty()) return ad::inexact_positions(arguments);
  Ints positions;
  for (const std::string& word : request.wrt) {
    const size_t before = positions.size();
    for (int64_t i = 0; i < std::ssize(arguments) && !word.empty(); ++i) {
      const std::string& name = arguments[i].name;
      if (name == word || name.starts_with(word + ".") || name.starts_with(word + "["))
        positions.push_back(i);
    }
    if (positions.size() == before && !absl::SimpleAtoi(word, &positions.emplace_back())) {
      return error("--wrt: no argument is called `{}`; the graph takes {}", word,
                   describe_all(arguments));
    }
  }
  return positions;
}

absl::StatusOr<Runner> make_runner(ir::Function function, const Request& request) {
  if (request.target == "reference") {
    return [function](const auto& arguments) { return reference::evaluate(function, arguments); };
  }
  TG_ASSIGN_OR_RETURN(const std::shared_ptr<codegen::Executable> executable,
                      load(function, request, /*may_use_cache=*/true));
  return [executable](const auto& arguments) { return executable->run(arguments); };
}

absl::Status dump(ir::Function function, const Request& request) {
  const bool is_compiled =
      request.stage != "traced" && request.stage != "linearized" && request.stage != "transposed";
  std::optional<Invocation> bound;
  if (is_compiled || !request.extents.empty()) {
    TG_ASSIGN_OR_RETURN(Invocation call, make_static(function, passes::Binding(request.extents)));
    function = bound.emplace(std::move(call)).graph.entry();
  }
  TG_ASSIGN_OR_RETURN(const std::string text, text_at_stage(function, request));
  return files::write_file("-", text);
}

absl::Status diff(ir::Function function, const Request& request) {
  TG_ASSIGN_OR_RETURN(const Ints wrt, chosen_arguments(function, request));
  TG_ASSIGN_OR_RETURN(const ir::Graph derivative, ad::derive(function, request.mode, wrt));
  TG_ASSIGN_OR_RETURN(const ir::Graph simplified, passes::simplify(derivative.entry()));
  return files::save_graph(simplified, request.output);
}

absl::Status compile(const Request& request) {
  std::vector<ir::Graph> graphs;
  std::vector<library::Member> members;
  std::map<std::string, int64_t> unused = request.extents;
  for (const std::string& path : request.members) {
    TG_ASSIGN_OR_RETURN(const ir::Graph graph, files::load_graph(path, request.entry));
    const std::set<std::string> own = passes::extent_names(graph.entry());
    std::map<std::string, int64_t> sizes = request.extents;
    std::erase_if(sizes, [&](const auto& entry) { return !own.contains(entry.first); });
    for (const std::string& name : own) unused.erase(name);
    TG_ASSIGN_OR_RETURN(Invocation call,
                        at(path, make_static(graph.entry(), passes::Binding(sizes))));
    std::string name =
        path == "-" ? graph.entry().name() : std::filesystem::path(path).stem().string();
    if (!request.names.empty()) name = request.names[members.size()];
    members.push_back({name, graphs.emplace_back(std::move(call.graph)).entry()});
  }
  if (!unused.empty()) return error("no graph has an extent called `{}`", unused.begin()->first);
  library::Target target{request.cpu, request.threads};
  if (request.target == "cuda") target.gpu = {request.allows_tf32};
  return files::save_library(members, request.output, target);
}

absl::Status run(ir::Function function, const Request& request) {
  TG_ASSIGN_OR_RETURN(const Invocation call, read_inputs(function, request));
  const std::vector<Array>& arguments = call.arguments;
  function = call.graph.entry();
  TG_ASSIGN_OR_RETURN(const Runner runner, make_runner(function, request));
  TG_ASSIGN_OR_RETURN(const std::vector<Array> padded, runner(arguments));
  if (request.debugs_nans) TG_RETURN_IF_ERROR(reference::explain_nans(function, arguments, padded));
  files::NamedArrays results;
  for (const Array& result : passes::crop_results(call.results, padded))
    results.emplace_back(fmt::format("arr_{}", results.size()), result);
  if (!request.output.empty()) return files::write_archive(request.output, results);

  const std::vector<ir::Port> ports = function.results();
  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [key, result] = results[i];
    const std::string& name = ports[i].name.empty() ? key : ports[i].name;
    text += files::format_array(result, fmt::format("{}: {} =", name, ir::type_of(result))) + '\n';
  }
  return files::write_file("-", text);
}

absl::Status bench(ir::Function function, const Request& request) {
  const bool is_on_gpu = request.target == "cuda";
  if (is_on_gpu && request.profile)
    return error("--profile is for the CPU; on a GPU, use NVIDIA's Nsight Systems");
  TG_ASSIGN_OR_RETURN(const Invocation call, read_or_draw_inputs(function, request));
  std::vector<Array> arguments = call.arguments;
  function = call.graph.entry();
  const Clock::time_point compile_start = Clock::now();
  TG_ASSIGN_OR_RETURN(const auto executable, load(function, request, /*may_use_cache=*/false));
  const double compile_seconds = seconds_since(compile_start);

  for (size_t i = 0; is_on_gpu && i < arguments.size(); ++i) {
    TG_ASSIGN_OR_RETURN(arguments[i], cuda::copy_to_card(arguments[i]));
  }
  TG_ASSIGN_OR_RETURN(const std::vector<Array> results, executable->run(arguments));
  absl::Status timed;
  std::vector<const void*> inputs(arguments.size());
  std::vector<void*> outputs(results.size());
  std::ranges::transform(arguments, inputs.begin(), &Array::data);
  std::ranges::transform(results, outputs.begin(), &Array::data);
  const auto time_calls = [&](int64_t calls) {
    const Clock::time_point start = Clock::now();
    for (int64_t i = 0; i < calls; ++i)
      timed.Update(executable->run(inputs.data(), outputs.data()));
    return seconds_since(start);
  };

  // Calls that are too short for the clock are timed in batches.
  constexpr double kShortestSample = 10e-6;
  constexpr size_t kFewestSamples = 5;
  int64_t batch = 1;
  while (time_calls(batch) < kShortestSample) batch *= 2;
  std::vector<double> samples;
  for (const Clock::time_point start = Clock::now();
       samples.size() < kFewestSamples || seconds_since(start) < request.seconds;) {
    samples.push_back(time_calls(batch) / batch);
  }
  TG_RETURN_IF_ERROR(timed);
  std::ranges::sort(samples);
  const double median = samples[samples.size() / 2];
  const int64_t runs = batch * std::ssize(samples);
  const int64_t bytes = executable->workspace_bytes();
  std::string table;
  if (request.profile) {
    TG_ASSIGN_OR_RETURN(table, cpu::profile(function, {.threads = request.threads}, inputs.data(),
                                            outputs.data(), request.seconds));
  }
  return files::write_file(
      "-",
      request.json
          ? fmt::format(R"({{"compile_seconds": {:.6g}, "median_seconds": {:.6g}, )"
                        R"("min_seconds": {:.6g}, "runs": {}, "workspace_bytes": {}}})"
                        "\n",
                        compile_seconds, median, samples[0], runs, bytes)
          : fmt::format("compiled in {:.3f} s\nmedian {:.3f} µs, least {:.3f} µs, over {} runs\n"
                        "workspace {} bytes\n{}",
                        compile_seconds, median * 1e6, samples[0] * 1e6, runs, bytes, table));
}

}  // namespace tangram::tools
