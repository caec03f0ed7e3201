// The compiler's passes as MLIR passes, behind mlir-opt's driver.

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <set>

#include "compiler/ad/linearity.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/driver/compile.h"
#include "compiler/driver/instruments.h"
#include "compiler/ir/bytecode.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/migration.h"
#include "compiler/ir/saved_form.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/passes/control/loops.h"
#include "compiler/passes/pipeline.h"
#include "compiler/passes/shapes/bounded_extents.h"
#include "compiler/support/nesting.h"
#include "compiler/support/status.h"
#include "frontends/files/file.h"
#include "frontends/files/graph_file.h"
#include "tools/commands.h"

namespace tangram::tools {
namespace {

// The functions that take a function's place; nullopt leaves it.
using Replacement = absl::StatusOr<std::optional<ir::Graph>>;

struct Transform {
  std::string flag;
  std::string_view description;
  std::function<Replacement(ir::Function)> apply;
};

Replacement linearize(ir::Function function) {
  TG_ASSIGN_OR_RETURN(ad::Linearized parts,
                      ad::linearize(function, ad::inexact_positions(function.arguments()),
                                    ad::inexact_positions(function.results())));
  return std::move(parts.graph);
}

bool has_linear_argument(ir::Function function) {
  return std::ranges::any_of(function.arguments(), &ir::Parameter::linear);
}

Replacement transpose(ir::Function function) {
  if (!has_linear_argument(function)) return std::nullopt;
  std::string name = function.name();
  if (name.ends_with(".linear")) name.erase(name.rfind('.'));
  ir::Graph graph = ir::Graph::beside(function);
  TG_RETURN_IF_ERROR(ad::transpose(function, graph, name + ".transposed").status());
  return graph;
}

Replacement verify_linear(ir::Function function) {
  if (has_linear_argument(function)) TG_RETURN_IF_ERROR(ad::verify_linear(function).status());
  return std::nullopt;
}

// `target` and `options` are read when they run.
std::vector<Transform> all_transforms(const TargetInfo& target, const driver::Options& options) {
  std::vector<Transform> transforms = {
      {"tg-linearize", "Split each function into a primal and a linear one", linearize},
      {"tg-transpose", "Transpose each function that has tg.linear arguments", transpose},
      {"tg-verify-linear", "Check that functions are linear in their tg.linear arguments",
       verify_linear},
      {"tg-raise-loops", "Turn while loops that count into scans, as reading StableHLO does",
       passes::raise_counted_loops},
      {"tg-pad-to-bounds", "Pad bounded extents, as tracing and reading do", passes::pad_to_bounds},
      {"tg-prepare", "Run the whole pipeline of graph passes",
       [&](ir::Function function) -> Replacement {
         return driver::optimize(function, target, options);
       }},
  };
  std::set<std::string_view> listed;
  for (const passes::Pass& pass : passes::pipeline()) {
    if (!listed.insert(pass.name).second) continue;
    transforms.push_back(
        {fmt::format("tg-{}", pass.name), pass.summary, [&](ir::Function function) -> Replacement {
           TG_ASSIGN_OR_RETURN(ir::Graph graph, driver::timed(pass.name, options, [&] {
                                 return run_alone(pass, function, target);
                               }));
           driver::print_after(pass.name, options,
                               [&] { return serialize(graph, ir::Encoding::kListing); });
           return graph;
         }});
  }
  return transforms;
}

// The passes take what the readers give them: one block of tg ops on Tangram's types.
absl::Status check_form(mlir::func::FuncOp function) {
  if (!function.getBody().hasOneBlock()) return error("the function needs a body of one block");
  for (mlir::Type type : function.getArgumentTypes())
    TG_RETURN_IF_ERROR(ir::from_mlir(type).status());
  for (ir::Op op : ir::Function(function).nested_ops()) {
    if (op.kind() != ir::OpKind::Foreign) continue;
    return at(op.location().place(),
              error("{} is not a Tangram op; `tangram dump` inlines calls", op.name()));
  }
  return absl::OkStatus();
}

class TransformPass : public mlir::PassWrapper<TransformPass, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TransformPass)

  explicit TransformPass(const Transform& transform) : transform_(transform) {}

  llvm::StringRef getArgument() const override { return transform_.flag; }
  llvm::StringRef getDescription() const override { return transform_.description; }
  void getDependentDialects(mlir::DialectRegistry& registry) const override {
    registry.insert<tg::TgDialect>();
  }

 protected:
  void runOnOperation() override {
    if (failed(ir::migrate(getOperation()))) return signalPassFailure();
    for (auto function : llvm::to_vector(getOperation().getOps<mlir::func::FuncOp>())) {
      const absl::Status status = replace(function);
      if (status.ok()) continue;
      emit(function, status);
      return signalPassFailure();
    }
  }

 private:
  absl::Status replace(mlir::func::FuncOp function) const {
    TG_RETURN_IF_ERROR(check_form(function));
    TG_ASSIGN_OR_RETURN(const std::optional<ir::Graph> graph,
                        transform_.apply(ir::Function(function)));
    if (!graph) return absl::OkStatus();
    for (ir::Function added : graph->functions()) added.mlir()->moveBefore(function);
    function.erase();
    return absl::OkStatus();
  }

  // At the op whose place the error names, so that --verify-diagnostics finds it.
  static void emit(mlir::func::FuncOp function, const absl::Status& status) {
    mlir::Location location = function.getLoc();
    function.walk([&](mlir::Operation* op) {
      if (is_placed(status) && ir::Op(op).location().place() == place_of(status))
        location = op->getLoc();
    });
    mlir::emitError(location, status.message());
  }

  const Transform& transform_;
};

absl::StatusOr<std::string> run_graph_passes(const std::string& input,
                                             mlir::DialectRegistry& registry) {
  TG_ASSIGN_OR_RETURN(std::string contents, files::read_graph_file(input));
  if (files::is_stablehlo(contents) && llvm::StringRef(contents).contains("hlo.")) {
    TG_ASSIGN_OR_RETURN(const ir::Graph graph, files::parse_graph(contents, input, ""));
    contents = serialize(graph, ir::Encoding::kText);
  }
  TG_RETURN_IF_ERROR(at(input, ir::check_readable(contents)));
  if (ir::is_bytecode(contents)) {
    TG_ASSIGN_OR_RETURN(contents, at(input, ir::decode_bytecode(contents)));
  }
  TG_RETURN_IF_ERROR(at(input, check_nesting(contents)));
  std::string text;
  llvm::raw_string_ostream stream(text);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldEmitBytecode()) config.setEmitBytecodeVersion(ir::kBytecodeVersion);
  if (failed(mlir::MlirOptMain(stream, llvm::MemoryBuffer::getMemBufferCopy(contents, input),
                               registry, config))) {
    return at(input, error("the passes did not finish"));
  }
  return ir::is_bytecode(text) ? ir::with_checksum(text) : text;
}

// The loop IR has no parser, so its passes start from a graph. Among `chosen`, null is the
// lowering, which always runs.
absl::StatusOr<std::string> run_loop_passes(const std::string& graph_text, const std::string& input,
                                            std::span<const loop_ir::Pass* const> chosen,
                                            const TargetInfo& target,
                                            const driver::Options& options) {
  std::vector<loop_ir::Pass> passes;
  for (const loop_ir::Pass* pass : chosen) {
    if (pass) passes.push_back(*pass);
  }
  TG_ASSIGN_OR_RETURN(const ir::Graph graph, files::parse_graph(graph_text, input, ""));
  TG_ASSIGN_OR_RETURN(const driver::Entry entry, driver::Entry::of(graph.entry()));
  TG_ASSIGN_OR_RETURN(const loop_ir::Block block,
                      driver::make_loops(entry.function(), passes, target, options));
  return print(block);
}

}  // namespace

int opt(int argc, char** argv) {
  namespace cl = llvm::cl;
  // LLVM's shared library registers hundreds of options of its own.
  for (auto& option : cl::getRegisteredOptions()) {
    if (option.first() != "help") option.second->setHiddenFlag(cl::ReallyHidden);
  }
  // Two of them have the names of ours.
  for (const char* name : {"print-after", "time-passes"})
    cl::getRegisteredOptions()[name]->removeArgument();
  cl::list<std::string> print_after("print-after", cl::CommaSeparated,
                                    cl::desc("Print the program after this pass, or all"));
  const cl::opt<bool> time_passes("time-passes", cl::desc("Print the time of each pass"));
  const cl::opt<std::string> input(cl::Positional, cl::desc("GRAPH"), cl::init("-"));
  const cl::opt<std::string> output("o", cl::desc("Where to write the result"), cl::init("-"));

  const cl::opt<TargetKind> target_kind(
      "tg-target", cl::desc("What the passes tune for"), cl::init(TargetKind::kCpu),
      cl::values(clEnumValN(TargetKind::kCpu, "cpu", "The default"),
                 clEnumValN(TargetKind::kCuda, "cuda", "An NVIDIA GPU")));
  const cl::opt<int> threads("tg-threads",
                             cl::desc("Threads to tune for (default: 0, one for each processor)"));
  const cl::opt<std::string> cpu("tg-cpu", cl::desc("The processor to tune for"),
                                 cl::init("native"));

  // The options keep only views of their names.
  std::deque<std::string> loop_flags;
  cl::list<const loop_ir::Pass*> loop_passes(cl::desc(
      "Passes of the loop IR. They come last, run --tg-prepare themselves, and print that IR:"));
  const auto add_loop_pass = [&](std::string_view name, const loop_ir::Pass* pass,
                                 std::string_view summary) {
    loop_passes.getParser().addLiteralOption(loop_flags.emplace_back(fmt::format("tg-{}", name)),
                                             pass, summary);
  };
  add_loop_pass(loop_ir::kLowering, nullptr, "Make a loop nest of each materialized value");
  for (const loop_ir::Pass& pass : loop_ir::pipeline())
    add_loop_pass(pass.name, &pass, pass.summary);

  TargetInfo target{};
  driver::Options options{.verifies_loops = true};
  const std::vector<Transform> transforms = all_transforms(target, options);
  mlir::registerCSEPass();
  mlir::registerCanonicalizerPass();
  for (const Transform& transform : transforms) {
    mlir::registerPass([&] { return std::make_unique<TransformPass>(transform); });
  }
  mlir::DialectRegistry registry;
  registry.insert<tg::TgDialect, mlir::func::FuncDialect>();
  mlir::MlirOptMainConfig::registerCLOptions(registry);
  mlir::registerAsmPrinterCLOptions();
  mlir::registerMLIRContextCLOptions();
  mlir::registerPassManagerCLOptions();
  std::string name = "tangram opt";
  argv[0] = name.data();
  if (!cl::ParseCommandLineOptions(argc, argv, "Runs named passes on a graph\n", &llvm::errs())) {
    return kWrongCall;
  }

  const absl::Status status = [&]() -> absl::Status {
    TG_ASSIGN_OR_RETURN(target, TargetInfo::of({target_kind, threads, cpu.getValue()}));
    options.print_after.assign(print_after.begin(), print_after.end());
    options.time_passes = time_passes;
    TG_RETURN_IF_ERROR(driver::check_pass_names(options));
    TG_ASSIGN_OR_RETURN(std::string text, run_graph_passes(input, registry));
    if (!loop_passes.empty()) {
      TG_ASSIGN_OR_RETURN(
          text, run_loop_passes(text, input, std::vector(loop_passes.begin(), loop_passes.end()),
                                target, options));
    }
    return files::write_file(output, text);
  }();
  if (!status.ok()) report(status);
  return status.ok() ? 0 : kFailure;
}

}  // namespace tangram::tools
