#include "tools/commands.h"

#include <absl/strings/numbers.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/driver/compile.h"
#include "compiler/driver/dump.h"
#include "compiler/ir/saved_form.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/shapes/binding.h"
#include "compiler/passes/simplify.h"
#include "compiler/support/status.h"
#include "compiler/target/architecture.h"
#include "frontends/files/array_files.h"
#include "frontends/files/array_text.h"
#include "frontends/files/file.h"
#include "frontends/files/graph_file.h"
#include "frontends/files/library_file.h"
#include "tools/dot.h"
#include "tools/inputs.h"
#include "tools/user_functions.h"

namespace tangram::tools {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

absl::StatusOr<TargetInfo> target_of(const Request& request) {
  return TargetInfo::of({request.target, request.threads, request.cpu, request.allows_tf32});
}

absl::StatusOr<std::string> text_at_stage(ir::Function function, Request request) {
  using enum driver::Stage;
  static const std::map<std::string_view, driver::Stage> compiled = {
      {"fused", kFused},  {"kernels", kKernels}, {"llvm", kLlvm},
      {"asm", kAssembly}, {"nvvm", kNvvm},       {"ptx", kPtx}};
  const std::string& stage = request.stage;
  if (stage == "nvvm" || stage == "ptx") request.target = TargetKind::kCuda;
  TG_ASSIGN_OR_RETURN(const TargetInfo target, target_of(request));
  if (compiled.contains(stage))
    return driver::dump(function, compiled.at(stage), target, request.options);
  const auto print = [&](const ir::Graph& graph) {
    return request.format == "dot" ? print_dot(graph.entry())
                                   : serialize(graph, ir::Encoding::kListing);
  };
  if (stage == "optimized") {
    TG_ASSIGN_OR_RETURN(const driver::Entry entry, driver::Entry::of(function));
    TG_ASSIGN_OR_RETURN(const ir::Graph graph,
                        driver::optimize(entry.function(), target, request.options));
    return print(graph);
  }
  if (!request.options.print_after.empty() || request.options.time_passes)
    return error("no pass runs before the stage {}; give --stage optimized, or a later one", stage);
  if (stage == "traced") {
    TG_ASSIGN_OR_RETURN(const ir::Graph graph, passes::rewrite(function, passes::keep_op));
    return print(graph);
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
  fmt::print(stderr, "{}\n", text_of(at("tangram", failure)));
}

absl::StatusOr<Ints> chosen_arguments(ir::Function function, const Request& request) {
  const std::vector<ir::Parameter> arguments = function.arguments();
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

absl::StatusOr<driver::Executable> load(ir::Function function, const Request& request) {
  TG_ASSIGN_OR_RETURN(const TargetInfo target, target_of(request));
  TG_RETURN_IF_ERROR(register_user_functions(function, request.libraries));
  return driver::Executable::load(function, target, request.options);
}

absl::Status dump(ir::Function function, const Request& request) {
  const bool is_compiled =
      request.stage != "traced" && request.stage != "linearized" && request.stage != "transposed";
  std::optional<ir::Graph> bound;
  if (is_compiled || !request.extents.empty()) {
    TG_ASSIGN_OR_RETURN(ir::Graph graph, passes::Binding(request.extents).apply(function));
    function = bound.emplace(std::move(graph)).entry();
  }
  TG_ASSIGN_OR_RETURN(const std::string text, text_at_stage(function, request));
  return files::write_file("-", text);
}

absl::Status diff(ir::Function function, const Request& request) {
  TG_ASSIGN_OR_RETURN(const Ints wrt, chosen_arguments(function, request));
  // Each kind of mode has a `derive` in its own namespace.
  TG_ASSIGN_OR_RETURN(
      const ir::Graph derivative,
      std::visit([&](auto mode) { return derive(function, mode, wrt); }, request.mode));
  TG_ASSIGN_OR_RETURN(const ir::Graph simplified, passes::simplify(derivative.entry()));
  return files::save_graph(simplified, request.output);
}

absl::Status compile(const Request& request) {
  std::vector<ir::Graph> graphs;
  std::vector<aot::Export> exports;
  std::map<std::string, int64_t> unused = request.extents;
  for (const std::string& path : request.exports) {
    TG_ASSIGN_OR_RETURN(const ir::Graph graph, files::load_graph(path, request.entry));
    const std::set<std::string> own = passes::extent_names(graph.entry());
    std::map<std::string, int64_t> sizes = request.extents;
    std::erase_if(sizes, [&](const auto& entry) { return !own.contains(entry.first); });
    for (const std::string& name : own) unused.erase(name);
    TG_ASSIGN_OR_RETURN(ir::Graph bound, at(path, passes::Binding(sizes).apply(graph.entry())));
    std::string name =
        path == "-" ? graph.entry().name() : std::filesystem::path(path).stem().string();
    if (!request.names.empty()) name = request.names[exports.size()];
    exports.push_back({name, graphs.emplace_back(std::move(bound)).entry()});
  }
  if (!unused.empty()) return error("no graph has an extent called `{}`", unused.begin()->first);
  TG_ASSIGN_OR_RETURN(const TargetInfo target, target_of(request));
  return files::save_library(exports, request.output, target, request.options, request.abi);
}

absl::Status run(ir::Function function, const Request& request) {
  TG_ASSIGN_OR_RETURN(const Invocation call, read_inputs(function, request));
  function = call.graph.entry();
  TG_ASSIGN_OR_RETURN(const driver::Executable executable, load(function, request));
  TG_ASSIGN_OR_RETURN(const std::vector<Array> arrays, executable.run(call.arguments));
  files::NamedArrays results;
  for (const Array& result : arrays)
    results.emplace_back(fmt::format("arr_{}", results.size()), result);
  if (!request.output.empty()) return files::write_archive(request.output, results);

  const std::vector<ir::Parameter> parameters = function.results();
  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [key, result] = results[i];
    const std::string& name = parameters[i].name.empty() ? key : parameters[i].name;
    text += files::format_array(result, fmt::format("{}: {} =", name, ir::type_of(result))) + '\n';
  }
  return files::write_file("-", text);
}

absl::Status bench(ir::Function function, const Request& request) {
  const bool is_on_gpu = request.target == TargetKind::kCuda;
  if (is_on_gpu && request.profile)
    return error("--profile is for the CPU; on a GPU, use NVIDIA's Nsight Systems");
  TG_ASSIGN_OR_RETURN(const Processor processor, Processor::named(request.cpu));
  TG_RETURN_IF_ERROR(check_runs_here(processor));
  Request uncached = request;
  uncached.options.may_use_cache = false;
  TG_ASSIGN_OR_RETURN(const Invocation call, read_or_draw_inputs(function, request));
  std::vector<Array> arguments = call.arguments;
  function = call.graph.entry();
  const Clock::time_point compile_start = Clock::now();
  TG_ASSIGN_OR_RETURN(const driver::Executable executable, load(function, uncached));
  const double compile_seconds = seconds_since(compile_start);

  for (size_t i = 0; is_on_gpu && i < arguments.size(); ++i) {
    TG_ASSIGN_OR_RETURN(arguments[i], driver::copy_to_gpu(arguments[i]));
  }
  TG_ASSIGN_OR_RETURN(const std::vector<Array> results, executable.run_padded(arguments));
  absl::Status timed;
  std::vector<const void*> inputs(arguments.size());
  std::vector<void*> outputs(results.size());
  std::ranges::transform(arguments, inputs.begin(), &Array::data);
  std::ranges::transform(results, outputs.begin(), &Array::data);
  const auto time_calls = [&](int64_t calls) {
    const Clock::time_point start = Clock::now();
    for (int64_t i = 0; i < calls; ++i) timed.Update(executable.run(inputs.data(), outputs.data()));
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
  const int64_t bytes = executable.workspace_bytes();
  std::string table;
  if (request.profile) {
    TG_ASSIGN_OR_RETURN(const TargetInfo target, target_of(request));
    TG_ASSIGN_OR_RETURN(
        table, driver::profile(function, target, inputs.data(), outputs.data(), request.seconds));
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
