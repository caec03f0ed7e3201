// RUN: tangram opt %s --tg-transpose --tg-verify-linear | FileCheck %s

// The mask comes after the division, which may give NaN where it is false.
// CHECK-LABEL: func.func @masked.transposed
// CHECK:         %[[RAW:.*]] = tg.div %arg0, %arg1
// CHECK-NEXT:    %[[KEPT:.*]] = tg.select %arg2, %[[RAW]],
// CHECK-NEXT:    return %[[KEPT]]
func.func @masked(%dx: tensor<3xf64> {tg.linear}, %root: tensor<3xf64>, %p: tensor<3xi1>) -> tensor<3xf64> {
  %zero = tg.constant dense<0.0> : tensor<f64>
  %zeros = tg.broadcast_in_dim %zero [] : (tensor<f64>) -> tensor<3xf64>
  %0 = tg.div %dx, %root : tensor<3xf64>
  %1 = tg.select %p, %0, %zeros : (tensor<3xi1>, tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
  return %1 : tensor<3xf64>
}

// The factors are ordered so that no transpose is needed.
// CHECK-LABEL: func.func @weights.transposed
// CHECK-NEXT:    %0 = tg.dot_general %arg1, %arg0 batch [] x [] contract [0] x [0]
// CHECK-NEXT:    return %0 : tensor<7x3xf32>
func.func @weights(%dw: tensor<7x3xf32> {tg.linear}, %x: tensor<5x7xf32>) -> tensor<5x3xf32> {
  %0 = tg.dot_general %x, %dw batch [] x [] contract [1] x [0] : (tensor<5x7xf32>, tensor<7x3xf32>) -> tensor<5x3xf32>
  return %0 : tensor<5x3xf32>
}

// Two uses add up, and an unused argument gets zeros.
// CHECK-LABEL: func.func @shared.transposed
// CHECK:         %[[SUM:.*]] = tg.add %arg0, %{{.*}}
// CHECK-NEXT:    %[[ZERO:.*]] = tg.constant dense<0.0
// CHECK-NEXT:    return %[[SUM]], %[[ZERO]]
func.func @shared(%dx: tensor<f64> {tg.linear}, %unused: tensor<f64> {tg.linear}) -> (tensor<f64>, tensor<f64>) {
  %0 = tg.neg %dx : tensor<f64>
  return %dx, %0 : tensor<f64>, tensor<f64>
}
