// What the readers of saved graphs and of StableHLO share.

#ifndef COMPILER_IR_READING_H_
#define COMPILER_IR_READING_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <functional>
#include <string_view>
#include <utility>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// Parses and verifies MLIR text, in a context that no other thread uses. An error has its place in
// `file_name`.
absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> parse_module(std::string_view contents,
                                                               std::string_view file_name,
                                                               mlir::MLIRContext& context);

// Runs `work`. If that fails, the error is the first that MLIR has reported.
absl::Status first_diagnostic(mlir::MLIRContext& context,
                              absl::FunctionRef<mlir::LogicalResult()> work);

// The ways to read the regions of a parsed op, and the functions that it names.
struct Regions {
  // Each as a function of its arguments, which uses nothing from around it but constants.
  std::function<absl::StatusOr<std::vector<Graph>>()> as_functions;
  // One of them into the current builder.
  std::function<absl::StatusOr<Values>(int64_t region, const Values& arguments)> inline_one;
  std::function<absl::StatusOr<Graph>(std::string_view name, const Types& arguments)> read_function;
  std::function<absl::StatusOr<Values>(std::string_view name, const Values& arguments)>
      inline_function;
};

// How a parsed module, which may be in another context and dialect, becomes a graph.
struct Translator {
  std::function<Location(mlir::Location)> locate;
  // The function's arguments and results, for their names.
  std::function<std::pair<std::vector<Parameter>, std::vector<Parameter>>(Function)> describe;
  // Builds the equivalent of any op but a call or a terminator, with Builder::current().
  std::function<absl::StatusOr<Values>(mlir::Operation*, const Values& operands, const Regions&)>
      translate;
  // The type of an argument of the entry function, where that is not simply the one written.
  std::function<absl::StatusOr<Type>(mlir::BlockArgument)> argument_type = {};
};

// A graph whose @main is the function called `entry` or, if that is empty, the module's @main or
// its only public function. Calls are inlined.
absl::StatusOr<Graph> read_entry(mlir::ModuleOp module, std::string_view entry,
                                 const Translator& translator);

}  // namespace tangram::ir

#endif  // COMPILER_IR_READING_H_
