// LLD registers every target that LLVM has. These stand in for those that Tangram never compiles
// for, which keeps their code out of each binary.

#define LEAVE_OUT(name)                                 \
  extern "C" void LLVMInitialize##name##Target() {}     \
  extern "C" void LLVMInitialize##name##TargetInfo() {} \
  extern "C" void LLVMInitialize##name##TargetMC() {}   \
  extern "C" void LLVMInitialize##name##AsmParser() {}  \
  extern "C" void LLVMInitialize##name##AsmPrinter() {}

LEAVE_OUT(AMDGPU)
LEAVE_OUT(ARM)
LEAVE_OUT(AVR)
LEAVE_OUT(BPF)
LEAVE_OUT(Hexagon)
LEAVE_OUT(Lanai)
LEAVE_OUT(LoongArch)
LEAVE_OUT(Mips)
LEAVE_OUT(MSP430)
LEAVE_OUT(PowerPC)
LEAVE_OUT(RISCV)
LEAVE_OUT(Sparc)
LEAVE_OUT(SPIRV)
LEAVE_OUT(SystemZ)
LEAVE_OUT(VE)
LEAVE_OUT(WebAssembly)
LEAVE_OUT(XCore)
