// A window keeps its choice while that is GE the next element, which is never so beside a NaN. The
// first window has one element of padding in front, and the last one behind.
// RUN: for target in cpu reference; do tangram run %s '[nan, 1,  9, nan, 2,  nan, 3, 3,  5, 7, 6,  8, nan]' --target $target; done | FileCheck %s
// CHECK-COUNT-2: = [0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0, 1]

func.func @main(%x: tensor<13xf32>) -> tensor<13xf32> {
  %ones = stablehlo.constant dense<1.0> : tensor<5xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = "stablehlo.select_and_scatter"(%x, %ones, %zero) <{padding = dense<1> : tensor<1x2xi64>, window_dimensions = array<i64: 3>, window_strides = array<i64: 3>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %keeps = stablehlo.compare GE, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %keeps : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<13xf32>, tensor<5xf32>, tensor<f32>) -> tensor<13xf32>
  return %0 : tensor<13xf32>
}
