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

#include "compiler/ad/linearity.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/bytecode.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/nesting.h"
#include "compiler/ir/saved_form.h"
#include "compiler/ir/status.h"
#include "compiler/passes/prepare.h"
#include "compiler/passes/simplify.h"
#include "frontends/files/file.h"
#include "frontends/files/graph_file.h"
#include "frontends/stablehlo/reader.h"
#include "tools/commands.h"

namespace tangram::tools {
namespace {

// The functions that take a function's place; nullopt leaves it.
using Replacement = absl::StatusOr<std::optional<ir::Graph>>;

struct Transform {
  llvm::StringLiteral flag;
  llvm::StringLiteral description;
  Replacement (*apply)(ir::Function);
};

Replacement linearize(ir::Function function) {
  TG_ASSIGN_OR_RETURN(ad::Linearized parts,
                      ad::linearize(function, ad::inexact_positions(function.arguments()),
                                    ad::inexact_positions(function.results())));
  return std::move(parts.graph);
}

bool has_linear_argument(ir::Function function) {
  return std::ranges::any_of(function.arguments(), &ir::Port::linear);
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

constexpr std::array<Transform, 5> kTransforms = {{
    {"tg-linearize", "Split each function into a primal and a linear one", linearize},
    {"tg-transpose", "Transpose each function that has tg.linear arguments", transpose},
    {"tg-verify-linear", "Check that functions are linear in their tg.linear arguments",
     verify_linear},
    {"tg-simplify", "Fold constants, merge views and sink broadcasts",
     [](ir::Function function) -> Replacement { return passes::simplify(function); }},
    {"tg-prepare", "Rewrite products and sums for the fusion planner",
     [](ir::Function function) -> Replacement { return passes::prepare(function); }},
}};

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
    llvm::StringRef message = status.message();
    function.walk([&](mlir::Operation* op) {
      if (message.consume_front(ir::Op(op).location().place() + ": error: "))
        location = op->getLoc();
    });
    mlir::emitError(location, message);
  }

  const Transform& transform_;
};

absl::Status run_passes(const std::string& input, const std::string& output,
                        mlir::DialectRegistry& registry) {
  TG_ASSIGN_OR_RETURN(std::string contents, files::read_graph_file(input));
  if (files::is_stablehlo(contents) && llvm::StringRef(contents).contains("hlo.")) {
    TG_ASSIGN_OR_RETURN(const ir::Graph graph, stablehlo::read(contents, input, ""));
    contents = serialize(graph, ir::Encoding::kText);
  }
  TG_RETURN_IF_ERROR(at(input, ir::check_readable(contents)));
  if (ir::is_bytecode(contents)) {
    TG_ASSIGN_OR_RETURN(contents, at(input, ir::decode_bytecode(contents)));
  }
  TG_RETURN_IF_ERROR(at(input, ir::check_nesting(contents)));
  std::string text;
  llvm::raw_string_ostream stream(text);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldEmitBytecode()) config.setEmitBytecodeVersion(ir::kBytecodeVersion);
  if (failed(mlir::MlirOptMain(stream, llvm::MemoryBuffer::getMemBufferCopy(contents, input),
                               registry, config))) {
    return at(input, error("the passes did not finish"));
  }
  return files::write_file(output, ir::is_bytecode(text) ? ir::with_checksum(text) : text);
}

}  // namespace

int opt(int argc, char** argv) {
  namespace cl = llvm::cl;
  // LLVM's shared library registers hundreds of options of its own.
  for (auto& option : cl::getRegisteredOptions()) {
    if (option.first() != "help") option.second->setHiddenFlag(cl::ReallyHidden);
  }
  const cl::opt<std::string> input(cl::Positional, cl::desc("GRAPH"), cl::init("-"));
  const cl::opt<std::string> output("o", cl::desc("Where to write the result"), cl::init("-"));

  mlir::registerCSEPass();
  mlir::registerCanonicalizerPass();
  for (const Transform& transform : kTransforms) {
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

  const absl::Status status = run_passes(input, output, registry);
  if (!status.ok()) report(status);
  return status.ok() ? 0 : kFailure;
}

}  // namespace tangram::tools
