// Steers LLVM's x86 back end around what it does badly. These come after LLVM's own
// passes, which would undo them, and they change no value.

#ifndef COMPILER_CODEGEN_CPU_TOUCH_UPS_H_
#define COMPILER_CODEGEN_CPU_TOUCH_UPS_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace tangram::cpu {

// A vector goes from one basic block to another lane by lane, unless its length is a power of two.
// This gives each such vector spare lanes for the way.
void pad_odd_vectors(llvm::Module& module);

// With AVX2, each coefficient of a polynomial takes a register, and an instruction to broadcast it.
// This stores it as a whole vector, which the multiply-add reads from memory.
void store_coefficients(llvm::Module& module);

// LLVM takes quadratic time to merge the stores of a call's many arguments into vectors.
void keep_long_calls_scalar(llvm::Module& module);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_TOUCH_UPS_H_
