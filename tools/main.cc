#include <absl/strings/numbers.h>
#include <llvm/Support/ErrorHandling.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <map>
#include <new>
#include <set>

#include "compiler/driver/instruments.h"
#include "compiler/passes/control/loops.h"
#include "compiler/support/status.h"
#include "frontends/files/array_files.h"
#include "frontends/files/graph_file.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/stack.h"
#include "tangram/version.h"
#include "tools/commands.h"

namespace tangram::tools {
namespace {

using Command = absl::Status (*)(ir::Function, const Request&);

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(0, 1);  // With none required, a misspelt one is named.
    app_.set_version_flag("--version", "tangram " TANGRAM_VERSION);
    add_dump();
    add_diff();

    CLI::App* command = add("run", "Compile a graph and run it", run);
    add_execution(command, {"cpu", "cuda", "reference"});
    command
        ->add_option("-o,--output", request_.output,
                     "Store the results in this .npz or .safetensors file, as arr_0, arr_1, ...")
        ->check([](const std::string& path) {
          return files::is_archive(path) ? "" : "it has to end in .npz or .safetensors";
        });
    command->add_flag("--debug-nans", request_.options.debugs_nans,
                      "If a result has a NaN, fail and name the op that made it");

    command =
        add("bench", "Time a graph's compiled call; inputs are random if none are given", bench);
    add_execution(command, {"cpu", "cuda"});
    command->add_option("--seconds", request_.seconds, "How long to measure")
        ->check(CLI::Range(0.0, 86400.0))
        ->capture_default_str();
    CLI::Option* const json = command->add_flag("--json", request_.json, "Print one JSON object");
    command->add_flag("--profile", request_.profile, "Also print each kernel's time and rates")
        ->excludes(json);
    command->add_option("--cpu", request_.cpu,
                        "Keep to the instructions of this processor, such as x86-64-v3 for AVX2");

    command = add("check",
                  "Hold the JVP against finite differences, and the VJP against the JVP; "
                  "inputs are random if none are given",
                  check);
    add_execution(command, {"cpu", "cuda", "reference"});
    add_derivative_options(command);
    command->add_option("--seed", request_.seed, "For random inputs and directions");

    add_compile();
    app_.add_subcommand("opt", "Run named passes, with mlir-opt's conventions");
  }

  int main(int argc, char** argv) {
    // A space keeps CLI11 from taking the literal [1,2] for two values, or -inf for an option.
    std::vector<std::string> words(argv + 1, argv + argc);
    for (std::string& word : words) {
      if ((word.starts_with('[') && word.ends_with(']')) || word == "-inf") word.insert(0, " ");
    }
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::ParseError& wrong) {
      return app_.exit(wrong) == 0 ? 0 : kWrongCall;
    }
    if (!command_) {
      std::fputs(app_.help().c_str(), stderr);
      return kWrongCall;
    }
    const absl::Status status = command_();
    if (!status.ok()) report(status);
    return status.ok() ? 0 : kFailure;
  }

 private:
  CLI::App* add(const std::string& name, const std::string& description, Command command) {
    CLI::App* app = app_.add_subcommand(name, description);
    app->add_option("GRAPH", request_.graph,
                    "A Tangram graph or StableHLO text, or - for standard input")
        ->required();
    add_entry(app);
    app->callback(
        [this, command] { command_ = [this, command] { return run_on_graph(command); }; });
    return app;
  }

  absl::Status run_on_graph(Command command) const {
    TG_ASSIGN_OR_RETURN(ir::Graph graph, files::load_graph(request_.graph, request_.entry));
    if (request_.max_trips) {
      TG_ASSIGN_OR_RETURN(graph, passes::bound_while_loops(graph.entry(), *request_.max_trips));
    }
    return command(graph.entry(), request_);
  }

  void add_entry(CLI::App* app) {
    app->add_option("--entry", request_.entry,
                    "The function to use (default: @main, or the only public one)");
  }

  void add_derivative_options(CLI::App* app) {
    app->add_option("--wrt", request_.wrt,
                    "Arguments to differentiate by, as positions or names with commas "
                    "between (default: all floating-point ones)")
        ->delimiter(',')
        ->allow_extra_args(false);
    app->add_option(
           "--max-trips", request_.max_trips,
           "Fail if a differentiated while loop with no bound of its own makes more iterations")
        ->check(CLI::Range(int64_t{0}, ir::kMaxElements - 1));
  }

  void add_extents(CLI::App* app) {
    const auto take = [this](const std::vector<std::string>& words) {
      for (const std::string& word : words) {
        const size_t cut = word.rfind('=');
        if (request_.extents.contains(word.substr(0, cut)))
          throw CLI::ValidationError("--extent", word.substr(0, cut) + " is given twice");
        int64_t& size = request_.extents[word.substr(0, cut)];
        if (cut == std::string::npos || !absl::SimpleAtoi(word.substr(cut + 1), &size) || size < 0)
          throw CLI::ValidationError("--extent", word + " is not NAME=N");
      }
    };
    app->add_option_function<std::vector<std::string>>(
           "--extent", take, "NAME=N: the size of a named extent, where no input gives it")
        ->allow_extra_args(false);
  }

  void add_execution(CLI::App* app, const std::vector<std::string>& targets) {
    app->add_option(
        "INPUT", request_.inputs,
        "A .npy file or a literal such as 2.5 or [[1,2],[3,4]] for one argument; a .npz or "
        ".safetensors file for those that it names");
    app->add_option("--load", request_.libraries,
                    "A shared library with functions that the graph's custom calls name")
        ->allow_extra_args(false);
    add_target(app, targets);
  }

  void add_target(CLI::App* app, const std::vector<std::string>& targets) {
    static const std::map<std::string, TargetKind> kinds = {{"cpu", TargetKind::kCpu},
                                                            {"cuda", TargetKind::kCuda},
                                                            {"reference", TargetKind::kReference}};
    app->add_option_function<std::string>(
           "--target", [this](const std::string& name) { request_.target = kinds.at(name); },
           "Where to run (default: cpu)")
        ->check(CLI::IsMember(targets));
    app->add_flag("--tf32", request_.allows_tf32,
                  "On a GPU, let large f32 matmuls round their operands to 11 bits");
    app->add_option("--threads", request_.threads,
                    "Threads to use (default: 0, one for each processor)")
        ->check(CLI::Range(0, runtime::kMaxThreads));
    add_extents(app);
    add_instruments(app);
  }

  void add_instruments(CLI::App* app) {
    std::vector<std::string> names = {"all"};
    for (std::string_view name : driver::pass_names()) names.emplace_back(name);
    app->add_option("--print-after", request_.options.print_after,
                    "Print the IR to standard error after these passes, with commas between")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(names));
    app->add_flag("--time-passes", request_.options.time_passes,
                  "Print each pass's time to standard error");
  }

  void add_compile() {
    CLI::App* app = app_.add_subcommand("compile", "Build graphs into a library with a C header");
    app->add_option("GRAPH", request_.exports,
                    "A Tangram graph or StableHLO text for each function")
        ->required();
    add_entry(app);
    app->add_option("-o,--output", request_.output,
                    "libNAME.so, libNAME.a or NAME.o; NAME.h is written beside it")
        ->required();
    app->add_option("--name", request_.names,
                    "The functions' names, with commas between (default: their files')")
        ->delimiter(',')
        ->allow_extra_args(false);
    static const std::map<std::string, aot::Abi> abis = {
        {"c", aot::Abi::kC}, {"casadi", aot::Abi::kCasadi}, {"acados", aot::Abi::kAcados}};
    app->add_option_function<std::string>(
           "--abi", [this](const std::string& name) { request_.abi = abis.at(name); },
           "How its functions are called (default: c); the other two add derivatives")
        ->check(CLI::IsMember(abis));
    app->add_option("--cpu", request_.cpu,
                    "The processor: native, x86-64, x86-64-v2 to -v4, aarch64, or a model such as "
                    "znver3 or neoverse-n1")
        ->capture_default_str();
    add_target(app, {"cpu", "cuda"});
    app->callback([this] {
      if (!request_.names.empty() && request_.names.size() != request_.exports.size())
        throw CLI::ValidationError("--name", "give one name for each graph");
      command_ = [this] { return compile(request_); };
    });
  }

  void add_dump() {
    CLI::App* app = add("dump", "Print a graph at a stage of its compilation", dump);
    app->add_option("--stage", request_.stage, "The stage")
        ->check(CLI::IsMember({"traced", "linearized", "transposed", "optimized", "fused",
                               "kernels", "llvm", "asm", "nvvm", "ptx"}))
        ->capture_default_str();
    app->add_option("--format", request_.format, "The form of the output; dot is for Graphviz")
        ->check(CLI::IsMember({"text", "dot"}))
        ->capture_default_str();
    app->parse_complete_callback([this] {
      const std::set<std::string> graphs = {"traced", "linearized", "transposed", "optimized"};
      if (request_.format == "dot" && !graphs.contains(request_.stage))
        throw CLI::ValidationError("--format", "dot draws the stages up to optimized");
    });
    app->add_option("--cpu", request_.cpu, "The processor, as compile takes it");
    add_derivative_options(app);
    add_target(app, {"cpu", "cuda"});
  }

  void add_diff() {
    static const std::map<std::string, Mode> modes = {
        {"jvp", ad::Mode::kJvp},
        {"vjp", ad::Mode::kVjp},
        {"grad", ad::Mode::kGrad},
        {"value-and-grad", ad::Mode::kValueAndGrad},
        {"hvp", ad::Mode::kHvp},
        {"jacobian", ad::Mode::kJacobian},
        {"hessian", ad::Mode::kHessian},
        {"sparse-jacobian", sparse::Derivative::kJacobian},
        {"sparse-hessian", sparse::Derivative::kHessian}};
    CLI::App* app = add("diff", "Save a graph's derivative as a new graph", diff);
    app->add_option_function<std::string>(
           "--mode", [this](const std::string& name) { request_.mode = modes.at(name); },
           "Which derivative")
        ->check(CLI::IsMember(modes))
        ->required();
    add_derivative_options(app);
    app->add_option("-o,--output", request_.output,
                    "The new graph: bytecode if it ends in .mlirbc, - for standard output")
        ->required();
  }

  CLI::App app_{"Differentiates, compiles and runs tensor graphs.", "tangram"};
  Request request_;
  std::function<absl::Status()> command_;
};

}  // namespace
}  // namespace tangram::tools

int main(int argc, char** argv) {
  namespace tools = tangram::tools;
  // A closed pipe or a file at its size limit is then an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) {
    std::fputs("tangram: error: there is not enough memory for the graph\n", stderr);
    std::_Exit(tools::kFailure);
  });
  try {
    return tangram::runtime::with_stack(tangram::runtime::kStackToCompile, [&] {
      if (argc > 1 && std::string_view(argv[1]) == "opt") return tools::opt(argc - 1, argv + 1);
      return tools::CommandLine().main(argc, argv);
    });
  } catch (const std::bad_alloc& refusal) {
    std::fprintf(stderr,
                 "tangram: error: there is not enough memory for the graph's tensors (%s)\n",
                 refusal.what());
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "tangram: error: %s\n", failure.what());
  }
  return tools::kFailure;
}
