#include "compiler/ir/reading.h"

#include <fmt/ranges.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Parser/Parser.h>

#include <set>

#include "compiler/ir/builder.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/op_builders.h"
#include "compiler/support/nesting.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

using mlir::func::FuncOp;

// Nested calls can multiply a small file's ops.
constexpr int64_t kMaxOps = 10'000'000;

absl::Status too_many_ops() {
  return error("with its calls inlined, the graph has more than {} ops", kMaxOps);
}

absl::StatusOr<FuncOp> find_entry(mlir::ModuleOp module, std::string_view name) {
  std::vector<FuncOp> public_functions;
  std::vector<std::string> names;
  for (FuncOp function : module.getOps<FuncOp>()) {
    if (function.getName() == llvm::StringRef(name.empty() ? "main" : name)) return function;
    if (function.isPublic()) public_functions.push_back(function);
    names.push_back("@" + function.getName().str());
  }
  if (names.empty()) return error("the file holds no function");
  if (!name.empty())
    return error("there is no function @{}, only {}", name, fmt::join(names, ", "));
  if (public_functions.size() == 1) return public_functions[0];
  return error("there is no @main; name one of {} as the entry", fmt::join(names, ", "));
}

// MLIR knows no terminator of a dialect whose ops are not registered.
bool is_return(mlir::Operation& op) {
  return op.hasTrait<mlir::OpTrait::IsTerminator>() || Op(&op).name() == "stablehlo.return";
}

absl::Status check_body(FuncOp function) {
  if (function.getBody().hasOneBlock() && !function.front().empty() &&
      is_return(function.front().back())) {
    return absl::OkStatus();
  }
  return error("@{} needs a body of one block that ends in a return", function.getName().str());
}

// A `?` without a name stands for any extent.
bool takes(mlir::Block& block, const Values& arguments) {
  const auto fits = [](mlir::Type written, Value given) {
    if (const absl::StatusOr<Type> type = from_mlir(written); type.ok())
      return *type == given.type();
    const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(written);
    return tensor && !tensor.getEncoding() && dtype_of(tensor.getElementType()) == given.dtype() &&
           std::ranges::equal(tensor.getShape(), given.shape(),
                              [](int64_t size, const Extent& own) {
                                return mlir::ShapedType::isDynamic(size) || own == size;
                              });
  };
  return std::ranges::equal(llvm::to_vector(block.getArgumentTypes()), arguments, fits);
}

// Every symbolic name gets its size from an argument.
absl::Status check_extents(Function function) {
  std::set<std::string> known;
  for (const Parameter& argument : function.arguments()) {
    for (const Extent& extent : argument.value.shape()) known.merge(extent.names());
  }
  for (Op op : function.nested_ops()) {
    std::set<std::string> used;
    for (Value result : op.results()) {
      for (const Extent& extent : result.shape()) used.merge(extent.names());
    }
    for (const std::string& name : used) {
      if (Extent::is_count(name) || known.contains(name)) continue;
      return at(op.location().place(), error("no argument has the extent {}", name));
    }
  }
  return absl::OkStatus();
}

class Inliner {
 public:
  Inliner(mlir::ModuleOp module, const Translator& translator)
      : symbols_(module), translator_(translator) {}

  absl::StatusOr<Values> call(FuncOp function, const Values& arguments) {
    TG_RETURN_IF_ERROR(check_body(function));
    if (!llvm::equal(function.front().back().getOperandTypes(), function.getResultTypes()))
      return error("@{} does not return what it declares", function.getName().str());
    if (llvm::is_contained(stack_, function)) {
      return error("@{} calls itself; recursion is not supported", function.getName().str());
    }
    if (stack_.size() > kMaxNesting) return error("calls nest more than {} deep", kMaxNesting);
    stack_.push_back(function);
    ValueMapping mapped;
    const absl::StatusOr<Values> results = inline_block(function.front(), arguments, mapped);
    stack_.pop_back();
    return results;
  }

  // Inlines nothing. It stops past the limit, and skips the calls that call() refuses.
  int64_t count_ops(FuncOp function, int depth = 0) {
    if (depth > kMaxNesting || !counts_.try_emplace(function, 0).second)
      return counts_.lookup(function);
    int64_t count = 0;
    std::vector<FuncOp> callees;
    function.walk([&](mlir::Operation* op) {
      count += op != function && !op->hasTrait<mlir::OpTrait::IsTerminator>();
      auto invocation = mlir::dyn_cast<mlir::func::CallOp>(op);
      if (auto callee = invocation ? symbols_.lookup<FuncOp>(invocation.getCallee()) : nullptr)
        callees.push_back(callee);
    });
    for (FuncOp callee : callees) count += count_ops(callee, depth + 1);
    return counts_[function] = std::min(count, kMaxOps + 1);
  }

 private:
  using ValueMapping = llvm::DenseMap<mlir::Value, Value>;

  absl::StatusOr<Values> inline_block(mlir::Block& block, const Values& arguments,
                                      ValueMapping& mapped, bool is_closed = false) {
    for (auto [from, to] : llvm::zip_equal(block.getArguments(), arguments)) mapped[from] = to;
    const auto operands_of = [&](mlir::Operation& op) -> absl::StatusOr<Values> {
      Values operands;
      for (mlir::Value operand : op.getOperands()) {
        const Value mapped_value = mapped.lookup(operand);
        if (!mapped_value) return error("{} uses a value before it is defined", Op(&op).name());
        if (!is_closed || operand.getParentBlock() == &block) {
          operands.push_back(mapped_value);
          continue;
        }
        const std::optional<Array> splat = splat_of(mapped_value);
        if (!splat) return error("a region may use only constants from outside it");
        operands.push_back(full(mapped_value.shape(), *splat));
      }
      return operands;
    };

    for (mlir::Operation& op : llvm::drop_end(block)) {
      const Location outer = Builder::current().location();
      const Location own = translator_.locate(op.getLoc());
      // JAX gives the ops of its helper functions no line, so they take their caller's.
      const bool has_line = op.getLoc()->findInstanceOf<mlir::FileLineColRange>() != nullptr;
      const Location location = has_line ? own : outer;
      Builder::current().set_location(location);
      TG_ASSIGN_OR_RETURN(const Values operands, at(location.place(), operands_of(op)));
      TG_ASSIGN_OR_RETURN(const Values results,
                          at(location.place(), translate(op, operands, mapped)));
      for (auto [from, to] : llvm::zip_equal(op.getResults(), results)) mapped[from] = to;
      Builder::current().set_location(outer);
    }
    return operands_of(block.back());
  }

  absl::StatusOr<Values> inline_region(mlir::Region& region, const Values& arguments,
                                       ValueMapping& mapped, bool is_closed) {
    if (!region.hasOneBlock() || region.front().empty() || !is_return(region.front().back()))
      return error("a region needs one block that ends in a return");
    if (!takes(region.front(), arguments))
      return error("a region has to take ({})", fmt::join(types_of(arguments), ", "));
    if (open_regions_ == kMaxNesting) return error("regions nest more than {} deep", kMaxNesting);
    ++open_regions_;
    const absl::StatusOr<Values> results =
        inline_block(region.front(), arguments, mapped, is_closed);
    --open_regions_;
    return results;
  }

  static absl::StatusOr<Graph> read_apart(
      const Types& types, absl::FunctionRef<absl::StatusOr<Values>(const Values&)> body) {
    Graph graph;
    Builder builder(graph.add_function("region", Builder::current().location()));
    const Builder::Scope scope(builder);
    TG_ASSIGN_OR_RETURN(
        const Values results,
        body(map(types, [&](const Type& type) { return builder.add_argument(type); })));
    TG_RETURN_IF_ERROR(builder.finish_unnamed(results));
    graph.entry().erase_unused_ops();
    return graph;
  }

  absl::StatusOr<Graph> read_region(mlir::Region& region, ValueMapping& mapped) {
    Types types;
    for (mlir::Type type : region.getArgumentTypes()) {
      TG_ASSIGN_OR_RETURN(types.emplace_back(), from_mlir(type));
    }
    return read_apart(types, [&](const Values& arguments) {
      return inline_region(region, arguments, mapped, /*is_closed=*/true);
    });
  }

  absl::StatusOr<Values> call_by_name(std::string_view name, const Values& arguments) {
    auto callee = symbols_.lookup<FuncOp>(name);
    if (callee && !callee.isExternal() && takes(callee.front(), arguments))
      return call(callee, arguments);
    return error("there is no function @{} that takes ({})", name,
                 fmt::join(types_of(arguments), ", "));
  }

  absl::StatusOr<Values> translate(mlir::Operation& op, const Values& operands,
                                   ValueMapping& mapped) {
    if (++op_count_ > kMaxOps) return too_many_ops();
    if (auto invocation = mlir::dyn_cast<mlir::func::CallOp>(op)) {
      // MLIR checks no call that is inside an op which it does not know.
      auto callee = symbols_.lookup<FuncOp>(invocation.getCallee());
      if (callee && callee.getFunctionType() == invocation.getCalleeType())
        return call(callee, operands);
      return error("there is no function @{} of the type that is called",
                   invocation.getCallee().str());
    }
    const auto as_functions = [&]() -> absl::StatusOr<std::vector<Graph>> {
      std::vector<Graph> graphs;
      for (mlir::Region& region : op.getRegions()) {
        TG_ASSIGN_OR_RETURN(Graph graph, read_region(region, mapped));
        graphs.push_back(std::move(graph));
      }
      return graphs;
    };
    const auto inline_one = [&](int64_t region, const Values& arguments) {
      return inline_region(op.getRegion(region), arguments, mapped, /*is_closed=*/false);
    };
    const auto read_function = [&](std::string_view name, const Types& types) {
      return read_apart(types, [&](const Values& own) { return call_by_name(name, own); });
    };
    return translator_.translate(
        &op, operands,
        {as_functions, inline_one, read_function, std::bind_front(&Inliner::call_by_name, this)});
  }

  mlir::SymbolTable symbols_;
  const Translator& translator_;
  llvm::DenseMap<mlir::Operation*, int64_t> counts_;
  std::vector<FuncOp> stack_;
  int open_regions_ = 0;
  int64_t op_count_ = 0;
};

}  // namespace

absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> parse_module(std::string_view contents,
                                                               std::string_view file_name,
                                                               mlir::MLIRContext& context) {
  TG_RETURN_IF_ERROR(at(file_name, check_nesting(contents)));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(contents, file_name), {});

  mlir::OwningOpRef<mlir::ModuleOp> module;
  TG_RETURN_IF_ERROR(at(file_name, first_diagnostic(context, [&] {
                          module = mlir::parseSourceFile<mlir::ModuleOp>(sources, &context);
                          return mlir::success(static_cast<bool>(module));
                        })));
  return module;
}

absl::Status first_diagnostic(mlir::MLIRContext& context,
                              absl::FunctionRef<mlir::LogicalResult()> work) {
  absl::Status first;
  const mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic& diagnostic) {
    first.Update(at(from_mlir(diagnostic.getLocation()).place(), error("{}", diagnostic.str())));
  });
  if (succeeded(work())) return absl::OkStatus();
  first.Update(error("cannot parse the graph"));
  return first;
}

absl::StatusOr<Graph> read_entry(mlir::ModuleOp module, std::string_view entry,
                                 const Translator& translator) {
  TG_ASSIGN_OR_RETURN(FuncOp source, find_entry(module, entry));
  const Location location = translator.locate(source.getLoc());
  TG_RETURN_IF_ERROR(at(location.place(), check_body(source)));
  auto [arguments, results] = translator.describe(Function(source));

  Graph graph;
  Builder builder(graph.add_function("main", location));
  const Builder::Scope scope(builder);
  Values values;
  for (const Parameter& argument : arguments) {
    const auto written = mlir::cast<mlir::BlockArgument>(to_mlir(argument.value));
    TG_ASSIGN_OR_RETURN(
        const Type type,
        at(location.place(), translator.argument_type ? translator.argument_type(written)
                                                      : from_mlir(written.getType())));
    values.push_back(builder.add_argument(type, argument.name, argument.linear));
  }
  Inliner inliner(module, translator);
  if (inliner.count_ops(source) > kMaxOps) return too_many_ops();
  TG_ASSIGN_OR_RETURN(values, inliner.call(source, values));
  TG_RETURN_IF_ERROR(builder.finish(with_values(results, values)));
  TG_RETURN_IF_ERROR(check_extents(graph.entry()));
  return graph;
}

}  // namespace tangram::ir
