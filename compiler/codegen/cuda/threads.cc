#include "compiler/codegen/cuda/threads.h"

#include <mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>

#include "compiler/codegen/code_builder.h"
#include "compiler/codegen/cuda/phase.h"
#include "compiler/codegen/to_llvm.h"

namespace tangram::cuda {
namespace {

namespace gpu = mlir::gpu;
namespace LLVM = mlir::LLVM;
using codegen::create;
using codegen::reg;

template <typename Op>
Reg number_along_x() {
  return reg(create<mlir::arith::IndexCastUIOp>(codegen::builder().getI64Type(),
                                                create<Op>(gpu::Dimension::x)));
}

LLVM::AtomicBinOp atomic_op(ir::OpKind op, DType dtype) {
  using enum LLVM::AtomicBinOp;
  const bool is_max = op == ir::OpKind::Max;
  if (dtype == DType::boolean) return op == ir::OpKind::Min ? _and : _or;
  if (op == ir::OpKind::Add) return is_float(dtype) ? fadd : add;
  if (is_float(dtype)) return is_max ? fmaximum : fminimum;
  if (is_unsigned(dtype)) return is_max ? umax : umin;
  return is_max ? max : min;
}

}  // namespace

void mark_as_kernel(int64_t threads) {
  mlir::OpBuilder& builder = codegen::builder();
  builder.getContext()->loadDialect<gpu::GPUDialect, mlir::NVVM::NVVMDialect>();
  mlir::Operation* function = builder.getBlock()->getParentOp();
  function->setAttr(mlir::NVVM::NVVMDialect::getKernelFuncAttrName(), builder.getUnitAttr());
  function->setAttr(mlir::NVVM::NVVMDialect::getMaxntidAttrName(),
                    builder.getDenseI32ArrayAttr({static_cast<int32_t>(threads)}));
  // Or ptxas spills registers to fit more blocks on a multiprocessor.
  function->setAttr(mlir::NVVM::NVVMDialect::getMinctasmAttrName(), builder.getI32IntegerAttr(1));
}

Reg thread_number() { return number_along_x<gpu::ThreadIdOp>(); }
Reg block_number() { return number_along_x<gpu::BlockIdOp>(); }

void barrier() { create<gpu::BarrierOp>(); }

Reg exchange(Reg x, int64_t mask) {
  const DType dtype = x.dtype();
  if (dtype == DType::f64) return bitcast(exchange(bitcast(x), mask));
  if (dtype == DType::i64) {
    const auto half = [&](Reg bits) {
      return cast(exchange(cast(bits, DType::i32), mask), dtype, /*from_unsigned=*/true);
    };
    const Reg low = half(x);
    return low | half(x >> 32) << 32;
  }
  if (size_of(dtype) < 4) {
    const Reg word = exchange(cast(x, DType::i32), mask);
    return dtype == DType::boolean ? word != 0 : cast(word, dtype);
  }
  return reg(create<gpu::ShuffleOp>(raw(x), static_cast<int32_t>(mask), int32_t{kWarp},
                                    gpu::ShuffleMode::XOR)
                 .getShuffleResult());
}

Reg shared_memory(std::string_view name, int64_t bytes) {
  mlir::OpBuilder& builder = codegen::builder();
  LLVM::GlobalOp global;
  {
    const mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(
        builder.getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>().getBody());
    global =
        create<LLVM::GlobalOp>(LLVM::LLVMArrayType::get(builder.getI8Type(), bytes),
                               /*isConstant=*/false, LLVM::Linkage::Internal, name,
                               mlir::Attribute(), sizeof(double), mlir::NVVM::kSharedMemorySpace);
  }
  return reg(create<LLVM::AddrSpaceCastOp>(LLVM::LLVMPointerType::get(builder.getContext()),
                                           create<LLVM::AddressOfOp>(global)));
}

void update_atomically(ir::OpKind op, Reg pointer, DType dtype, Reg term) {
  if (dtype == DType::boolean) term = cast(term, DType::i8);
  create<LLVM::AtomicRMWOp>(atomic_op(op, dtype), raw(pointer), raw(term),
                            LLVM::AtomicOrdering::monotonic);
}

absl::Status lower_to_nvvm(codegen::CodeModule& code) {
  mlir::registerNVVMDialectTranslation(*code.mlir()->getContext());
  return codegen::lower(code,
                        [](mlir::LLVMTypeConverter& types, mlir::RewritePatternSet& patterns) {
                          mlir::populateGpuToNVVMConversionPatterns(types, patterns);
                        });
}

}  // namespace tangram::cuda
