// RUN: tangram opt %s --tg-fuse --tg-threads=2 | FileCheck %s

// The sum takes each row's maximum at once, but the quotient has to wait for the whole sum.
// CHECK:     %3: f32[] workspace {{.*}} not fused: its reader needs elements from other rows
// CHECK:     group over [900] {
// CHECK-NOT: group
// CHECK:         %2[i0] = reduce_max
// CHECK-NOT: group
// CHECK:         %3[] = reduce_sum
// CHECK:     group over [900, 900] {
// CHECK:         div
module attributes {tg.version = 2 : i32} {
  func.func @main(%x: tensor<900x900xf32>) -> tensor<900x900xf32> {
    %0 = tg.reduce_max %x over [1] : (tensor<900x900xf32>) -> tensor<900xf32>
    %1 = tg.broadcast_in_dim %0 [0] : (tensor<900xf32>) -> tensor<900x900xf32>
    %2 = tg.sub %x, %1 : tensor<900x900xf32>
    %3 = tg.reduce_sum %2 over [0, 1] : (tensor<900x900xf32>) -> tensor<f32>
    %4 = tg.broadcast_in_dim %3 [] : (tensor<f32>) -> tensor<900x900xf32>
    %5 = tg.div %x, %4 : tensor<900x900xf32>
    return %5 : tensor<900x900xf32>
  }
}
