// RUN: tangram opt %s --tg-join-pads | FileCheck %s

// CHECK-LABEL: func.func @joins_parts_that_lie_apart
// CHECK-NOT:     tg.pad
// CHECK:         tg.concatenate {{.*}} : (tensor<2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<2xf32>, tensor<1xf32>)
// CHECK-NEXT:    return
func.func @joins_parts_that_lie_apart(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>) -> tensor<8xf32> {
  %zero = tg.constant dense<0.0> : tensor<f32>
  %0 = tg.pad %a, %zero low [5] high [1] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<8xf32>
  %1 = tg.pad %b, %zero low [0] high [6] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<8xf32>
  %2 = tg.pad %c, %zero low [2] high [4] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<8xf32>
  %3 = tg.add %0, %1 : tensor<8xf32>
  %4 = tg.add %3, %2 : tensor<8xf32>
  return %4 : tensor<8xf32>
}

// CHECK-LABEL:   func.func @leaves_a_stencil
// CHECK-COUNT-3:   tg.pad
// CHECK-NOT:       tg.concatenate
func.func @leaves_a_stencil(%a: tensor<6xf32>) -> tensor<8xf32> {
  %zero = tg.constant dense<0.0> : tensor<f32>
  %0 = tg.pad %a, %zero low [0] high [2] interior [0] : (tensor<6xf32>, tensor<f32>) -> tensor<8xf32>
  %1 = tg.pad %a, %zero low [1] high [1] interior [0] : (tensor<6xf32>, tensor<f32>) -> tensor<8xf32>
  %2 = tg.pad %a, %zero low [2] high [0] interior [0] : (tensor<6xf32>, tensor<f32>) -> tensor<8xf32>
  %3 = tg.add %0, %1 : tensor<8xf32>
  %4 = tg.add %3, %2 : tensor<8xf32>
  return %4 : tensor<8xf32>
}

// CHECK-LABEL:   func.func @leaves_negative_zeros
// CHECK-COUNT-3:   tg.pad
func.func @leaves_negative_zeros(%a: tensor<2xf32>) -> tensor<6xf32> {
  %zero = tg.constant dense<-0.0> : tensor<f32>
  %0 = tg.pad %a, %zero low [0] high [4] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<6xf32>
  %1 = tg.pad %a, %zero low [2] high [2] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<6xf32>
  %2 = tg.pad %a, %zero low [4] high [0] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<6xf32>
  %3 = tg.add %0, %1 : tensor<6xf32>
  %4 = tg.add %3, %2 : tensor<6xf32>
  return %4 : tensor<6xf32>
}
