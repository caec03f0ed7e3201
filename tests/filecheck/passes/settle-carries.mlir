// RUN: tangram opt %s --tg-fuse --tg-settle-carries | FileCheck %s

// The second carry is read backwards, so it cannot be computed in place.
// CHECK: scan of 9 steps
// CHECK:   %2: f32[50] result 0, replaces %0, in the memory of %0
// CHECK:   %3: f32[60] result 1, replaces %1, alternating
module attributes {tg.version = 2 : i32} {
  func.func @main(%a: tensor<50xf32>, %b: tensor<60xf32>) -> (tensor<50xf32>, tensor<60xf32>) {
    %0:2 = tg.scan carries(%a, %b) {length = 9, reverse = 0} : (tensor<50xf32>, tensor<60xf32>) -> (tensor<50xf32>, tensor<60xf32>) {
    ^bb0(%x: tensor<50xf32>, %y: tensor<60xf32>):
      %1 = tg.sin %x : tensor<50xf32>
      %2 = tg.reverse %y along [0] : (tensor<60xf32>) -> tensor<60xf32>
      %3 = tg.sin %2 : tensor<60xf32>
      tg.yield %1, %3 : tensor<50xf32>, tensor<60xf32>
    }
    return %0#0, %0#1 : tensor<50xf32>, tensor<60xf32>
  }
}
