// RUN: tangram opt %s --tg-arrange-loop-matmuls | FileCheck %s

// The sum of each step's xᵀ·x is one matmul over all the steps.
// CHECK:     tg.scan
// CHECK-NOT:   tg.dot_general
// CHECK:       tg.yield
// CHECK:     tg.dot_general {{.*}} : (tensor<10x4x64xf32>, tensor<10x4x64xf32>) -> tensor<64x64xf32>
func.func @main(%start: tensor<64x64xf32>, %xs: tensor<10x4x64xf32>) -> tensor<64x64xf32> {
  %0 = tg.scan carries(%start) inputs(%xs) {length = 10, reverse = 0} : (tensor<64x64xf32>, tensor<10x4x64xf32>) -> tensor<64x64xf32> {
  ^bb0(%sum: tensor<64x64xf32>, %x: tensor<4x64xf32>):
    %h = tg.tanh %x : tensor<4x64xf32>
    %gram = tg.dot_general %h, %h batch [] x [] contract [0] x [0] : (tensor<4x64xf32>, tensor<4x64xf32>) -> tensor<64x64xf32>
    %next = tg.add %sum, %gram : tensor<64x64xf32>
    tg.yield %next : tensor<64x64xf32>
  }
  return %0 : tensor<64x64xf32>
}
