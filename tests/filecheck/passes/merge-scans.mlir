// RUN: tangram opt %s --tg-merge-scans | FileCheck %s

// CHECK-LABEL: func.func @same_direction
// CHECK:         tg.scan
// CHECK:           tg.add
// CHECK-NEXT:      tg.mul
// CHECK-NOT:     tg.scan
func.func @same_direction(%start: tensor<f32>, %xs: tensor<9xf32>) -> tensor<f32> {
  %0:2 = tg.scan carries(%start) inputs(%xs) {length = 9, reverse = 0} : (tensor<f32>, tensor<9xf32>) -> (tensor<f32>, tensor<9xf32>) {
  ^bb0(%sum: tensor<f32>, %x: tensor<f32>):
    %next = tg.add %sum, %x : tensor<f32>
    tg.yield %next, %next : tensor<f32>, tensor<f32>
  }
  %1 = tg.scan carries(%start) inputs(%0#1) {length = 9, reverse = 0} : (tensor<f32>, tensor<9xf32>) -> tensor<f32> {
  ^bb0(%product: tensor<f32>, %sum: tensor<f32>):
    %next = tg.mul %product, %sum : tensor<f32>
    tg.yield %next : tensor<f32>
  }
  return %1 : tensor<f32>
}

// CHECK-LABEL:   func.func @opposite_directions
// CHECK-COUNT-2:   tg.scan
func.func @opposite_directions(%start: tensor<f32>, %xs: tensor<9xf32>) -> tensor<f32> {
  %0:2 = tg.scan carries(%start) inputs(%xs) {length = 9, reverse = 0} : (tensor<f32>, tensor<9xf32>) -> (tensor<f32>, tensor<9xf32>) {
  ^bb0(%sum: tensor<f32>, %x: tensor<f32>):
    %next = tg.add %sum, %x : tensor<f32>
    tg.yield %next, %next : tensor<f32>, tensor<f32>
  }
  %1 = tg.scan carries(%start) inputs(%0#1) {length = 9, reverse = 1} : (tensor<f32>, tensor<9xf32>) -> tensor<f32> {
  ^bb0(%product: tensor<f32>, %sum: tensor<f32>):
    %next = tg.mul %product, %sum : tensor<f32>
    tg.yield %next : tensor<f32>
  }
  return %1 : tensor<f32>
}
