// RUN: tangram opt %s --tg-recompute --tg-threads=2 --tg-cpu=x86-64-v4 | FileCheck %s

// The roots would pass through memory between the sum and the quotient.
// CHECK:         %4: f32[1000000] workspace  // recomputed
// CHECK-COUNT-2: sqrt
// CHECK:         = %2[i0]
// CHECK-NEXT:    reduce_sum
// CHECK:         = %4[i0]
// CHECK:         div
module attributes {tg.version = 2 : i32} {
  func.func @main(%x: tensor<1000000xf32>) -> tensor<1000000xf32> {
    %0 = tg.sqrt %x : tensor<1000000xf32>
    %1 = tg.reduce_sum %0 over [0] : (tensor<1000000xf32>) -> tensor<f32>
    %2 = tg.broadcast_in_dim %1 [] : (tensor<f32>) -> tensor<1000000xf32>
    %3 = tg.div %0, %2 : tensor<1000000xf32>
    return %3 : tensor<1000000xf32>
  }
}
