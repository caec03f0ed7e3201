// The functions by which CasADi's `external`, and acados, call a function and ask for its sizes.

#ifndef COMPILER_AOT_CASADI_H_
#define COMPILER_AOT_CASADI_H_

#include <absl/functional/function_ref.h>
#include <llvm/IR/IRBuilder.h>

#include <string>

#include "compiler/aot/interface.h"

namespace tangram::aot {

// It adds an exported function, and puts the builder at its start.
using StartExport = absl::FunctionRef<llvm::Function*(std::string name, llvm::FunctionType*)>;
// It builds a call on a table of the inputs and the outputs, and gives its status.
using BuildCall = absl::FunctionRef<llvm::Value*(llvm::Value* pointers, llvm::Value* workspace)>;

void define_for_casadi(const Interface::Function& function, const CasadiForm& form,
                       llvm::IRBuilder<>& builder, StartExport start, BuildCall call);

}  // namespace tangram::aot

#endif  // COMPILER_AOT_CASADI_H_
