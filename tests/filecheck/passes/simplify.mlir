// RUN: tangram opt %s --tg-simplify | FileCheck %s

// CHECK-LABEL: func.func @sinks_broadcasts
// CHECK-NEXT:    %0 = tg.exp %arg0 : tensor<5xf32>
// CHECK-NEXT:    %1 = tg.broadcast_in_dim %0 [1]
// CHECK-NEXT:    return %1
func.func @sinks_broadcasts(%x: tensor<5xf32>) -> tensor<9x5xf32> {
  %0 = tg.broadcast_in_dim %x [0] : (tensor<5xf32>) -> tensor<5x1xf32>
  %1 = tg.broadcast_in_dim %0 [0, 1] : (tensor<5x1xf32>) -> tensor<5x9xf32>
  %2 = tg.transpose %1 [1, 0] : (tensor<5x9xf32>) -> tensor<9x5xf32>
  %3 = tg.exp %2 : tensor<9x5xf32>
  return %3 : tensor<9x5xf32>
}

// Dividing by 4 is exactly a multiplication, and dividing by 3 is not.
// CHECK-LABEL: func.func @changes_no_value
// CHECK:         %[[QUARTER:.*]] = tg.constant dense<2.5{{0*}}e-01>
// CHECK-NEXT:    %[[A:.*]] = tg.mul %arg0, %[[QUARTER]]
// CHECK-NEXT:    %[[B:.*]] = tg.div %[[A]],
// CHECK-NEXT:    tg.stop_gradient %[[B]]
func.func @changes_no_value(%x: tensor<f64>) -> tensor<f64> {
  %one = tg.constant dense<1.0> : tensor<f64>
  %three = tg.constant dense<3.0> : tensor<f64>
  %four = tg.add %one, %three : tensor<f64>
  %0 = tg.mul %one, %x : tensor<f64>
  %1 = tg.div %0, %four : tensor<f64>
  %2 = tg.div %1, %three : tensor<f64>
  %3 = tg.stop_gradient %2 : tensor<f64>
  return %3 : tensor<f64>
}
