// RUN: tangram dump %s --entry softmax --stage fused --threads 2 | FileCheck %s --check-prefix=SOFTMAX
// RUN: tangram dump %s --entry softmax --stage kernels | FileCheck %s --check-prefix=VECTORS
// RUN: tangram dump %s --entry softmax --stage llvm | FileCheck %s --check-prefix=LLVM --implicit-check-not=@expf
// RUN: tangram dump %s --entry gram_times_vector --stage fused --threads 2 | FileCheck %s --check-prefix=GRAM
// RUN: tangram dump %s --entry batched --stage fused --threads 2 | FileCheck %s --check-prefix=BATCHED

// One kernel across both reductions, with every intermediate in a tile's scratch.
// SOFTMAX:      kernel0 over [4096] in tiles of {{[0-9]+}}; blocks: {{[0-9]+}}, threads: 2
// SOFTMAX-NEXT:   lanes along loop 1: reduce_max
// SOFTMAX-NOT:  {{kernel|writes buffer}}
// SOFTMAX:        lanes along loop 1: sub exp reduce_sum
// SOFTMAX-NOT:  {{kernel|writes buffer}}
// SOFTMAX:        writes result0
// SOFTMAX-NOT:  kernel

// VECTORS: scf.for
// VECTORS: arith.cmpf ogt, {{.*}} : vector<{{[0-9]+}}xf32>
// VECTORS: llvm.call @tangram_parallel_for

// LLVM: call <{{[0-9]+}} x float> @llvm.fma
// LLVM: define void @tangram_main
module attributes {tg.version = 1 : i32} {
func.func @softmax(%x: tensor<4096x500xf32>) -> tensor<4096x500xf32> {
  %0 = tg.reduce_max %x over [1] : (tensor<4096x500xf32>) -> tensor<4096xf32>
  %1 = tg.broadcast_in_dim %0 [0] : (tensor<4096xf32>) -> tensor<4096x500xf32>
  %2 = tg.sub %x, %1 : tensor<4096x500xf32>
  %3 = tg.exp %2 : tensor<4096x500xf32>
  %4 = tg.reduce_sum %3 over [1] : (tensor<4096x500xf32>) -> tensor<4096xf32>
  %5 = tg.broadcast_in_dim %4 [0] : (tensor<4096xf32>) -> tensor<4096x500xf32>
  %6 = tg.div %3, %5 : tensor<4096x500xf32>
  return %6 : tensor<4096x500xf32>
}

// Both matmuls read each tile of the matrix in one kernel; the second kernel adds up the blocks.
// GRAM:     kernel0 over [9000]
// GRAM-NOT: kernel
// GRAM:       reads argument0, argument1
// GRAM-NOT: kernel
// GRAM:       reads argument0, scratch
// GRAM-NEXT:  partial results
// GRAM-NEXT: kernel1
// GRAM-NOT: argument0
func.func @gram_times_vector(%a: tensor<9000x100xf64>, %v: tensor<100xf64>) -> tensor<100xf64> {
  %0 = tg.dot_general %a, %v batch [] x [] contract [1] x [0] : (tensor<9000x100xf64>, tensor<100xf64>) -> tensor<9000xf64>
  %1 = tg.dot_general %0, %a batch [] x [] contract [0] x [0] : (tensor<9000xf64>, tensor<9000x100xf64>) -> tensor<100xf64>
  return %1 : tensor<100xf64>
}

// A transpose is read in place, and a batch's matmuls share a kernel with what follows them.
// BATCHED:      kernel0 over [32]
// BATCHED-NEXT:   matmul in blocks of
// BATCHED-NEXT:     reads argument0
// BATCHED-NEXT:     writes scratch
// BATCHED-NEXT:   tanh
func.func @batched(%x: tensor<32x64x48xf32>) -> tensor<32x64x64xf32> {
  %0 = tg.transpose %x [0, 2, 1] : (tensor<32x64x48xf32>) -> tensor<32x48x64xf32>
  %1 = tg.dot_general %x, %0 batch [0] x [0] contract [2] x [1] : (tensor<32x64x48xf32>, tensor<32x48x64xf32>) -> tensor<32x64x64xf32>
  %2 = tg.tanh %1 : tensor<32x64x64xf32>
  return %2 : tensor<32x64x64xf32>
}
}
