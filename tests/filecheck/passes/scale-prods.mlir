// RUN: tangram opt %s --tg-scale-prods | FileCheck %s

// CHECK-LABEL: func.func @adds_exponents_apart
// CHECK-DAG:     tg.reduce_prod {{.*}} -> tensor<f64>
// CHECK-DAG:     tg.reduce_sum {{.*}} -> tensor<i{{32|64}}>
func.func @adds_exponents_apart(%x: tensor<9xf64>) -> tensor<f64> {
  %0 = tg.reduce_prod %x over [0] : (tensor<9xf64>) -> tensor<f64>
  return %0 : tensor<f64>
}

// CHECK-LABEL: func.func @leaves_integers
// CHECK-NEXT:    %0 = tg.reduce_prod %arg0
// CHECK-NEXT:    return %0
func.func @leaves_integers(%x: tensor<9xi32>) -> tensor<i32> {
  %0 = tg.reduce_prod %x over [0] : (tensor<9xi32>) -> tensor<i32>
  return %0 : tensor<i32>
}
