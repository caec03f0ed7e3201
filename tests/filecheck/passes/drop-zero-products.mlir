// RUN: tangram opt %s --tg-drop-zero-products | FileCheck %s

// In y + 0·x + 0·sin(x), the last product is NaN whenever the first is.
// CHECK-NOT: fma
// CHECK:     [[SINE:v[0-9]+]]: f64 = sin
// CHECK:     fma {{.*}}[[SINE]]
// CHECK-NOT: fma
module attributes {tg.version = 2 : i32} {
  func.func @main(%x: tensor<f64>, %y: tensor<f64>) -> tensor<f64> {
    %zero = tg.constant dense<0.0> : tensor<f64>
    %0 = tg.mul %zero, %x : tensor<f64>
    %1 = tg.add %y, %0 : tensor<f64>
    %2 = tg.sin %x : tensor<f64>
    %3 = tg.mul %zero, %2 : tensor<f64>
    %4 = tg.add %1, %3 : tensor<f64>
    return %4 : tensor<f64>
  }
}
