// RUN: tangram opt %s --tg-lower-to-loops | FileCheck %s

// A view is index arithmetic, and only the reduction and the call's operand are materialized.
// CHECK:      %2: f32[50] workspace  // reduction
// CHECK-NEXT: %3: i64[50] workspace  // read by a loop, a branch or a call
// CHECK-NEXT: nest over [30, 50] {
// CHECK-NEXT:   v0: f32 = %0[i0, -i1 + 49]
// CHECK-NEXT:   %2[i1] = reduce_max v0
// CHECK:      nest over [50] {
// CHECK:        %3[i0] = v
// CHECK:      call argsort (%3) -> (%1)
module attributes {tg.version = 2 : i32} {
  func.func @main(%x: tensor<30x50xf32>) -> tensor<50xi64> {
    %0 = tg.reverse %x along [1] : (tensor<30x50xf32>) -> tensor<30x50xf32>
    %1 = tg.reduce_max %0 over [0] : (tensor<30x50xf32>) -> tensor<50xf32>
    %2 = tg.convert %1 : (tensor<50xf32>) -> tensor<50xi32>
    %3 = tg.custom_call "argsort"(%2) {count = 50} : (tensor<50xi32>) -> tensor<50xi64>
    return %3 : tensor<50xi64>
  }
}
