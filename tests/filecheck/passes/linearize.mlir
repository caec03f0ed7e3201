// RUN: tangram opt %s --tg-linearize --tg-verify-linear | FileCheck %s

// CHECK-LABEL: func.func @quotient.primal
// CHECK-NEXT:    %[[Y:.*]] = tg.div %arg0, %arg1
// CHECK-NEXT:    return %[[Y]], %[[Y]], %arg1
// CHECK-LABEL: func.func @quotient.linear(
// CHECK-SAME:      %arg0: tensor<3xf32> {tg.linear}, %arg1: tensor<3xf32> {tg.linear},
// CHECK-SAME:      %arg2: tensor<3xf32>, %arg3: tensor<3xf32>)
// CHECK-NEXT:    %0 = tg.mul %arg2, %arg1
// CHECK-NEXT:    %1 = tg.sub %arg0, %0
// CHECK-NEXT:    %2 = tg.div %1, %arg3
// CHECK-NEXT:    return %2
func.func @quotient(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %0 = tg.div %a, %b : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// A zero tangent emits nothing, and a constant is made again rather than kept as a residual.
// CHECK-LABEL: func.func @scaled.linear(%arg0: tensor<f64> {tg.linear})
// CHECK-NEXT:    %0 = tg.constant dense<3.0
// CHECK-NEXT:    %1 = tg.mul %0, %arg0
// CHECK-NEXT:    return %1
func.func @scaled(%x: tensor<f64>) -> tensor<f64> {
  %0 = tg.constant dense<3.0> : tensor<f64>
  %1 = tg.mul %x, %0 : tensor<f64>
  %2 = tg.stop_gradient %x : tensor<f64>
  %3 = tg.add %1, %2 : tensor<f64>
  return %3 : tensor<f64>
}
