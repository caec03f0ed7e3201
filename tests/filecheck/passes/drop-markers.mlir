// RUN: tangram opt %s --tg-drop-markers | FileCheck %s

// CHECK-LABEL: func.func @keeps_only_the_values
// CHECK-NEXT:    %0 = tg.exp %arg0
// CHECK-NEXT:    return %0
func.func @keeps_only_the_values(%x: tensor<f32>) -> tensor<f32> {
  %0 = tg.stop_gradient %x : tensor<f32>
  %1 = tg.custom_jvp inputs(%0) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%a: tensor<f32>):
    %e = tg.exp %a : tensor<f32>
    tg.yield %e : tensor<f32>
  }, {
  ^bb0(%a: tensor<f32>, %y: tensor<f32>, %da: tensor<f32>):
    tg.yield %da : tensor<f32>
  }
  %2 = tg.sin %x : tensor<f32>
  %3 = tg.with_tangent %1, %2 : tensor<f32>
  return %3 : tensor<f32>
}
