// RUN: tangram opt %s --tg-lower-einsums | FileCheck %s --implicit-check-not=tg.einsum

// A·B·v is taken as A·(B·v), which makes no matrix.
// CHECK: tg.dot_general {{.*}} -> tensor<60xf32>
// CHECK: tg.dot_general {{.*}} -> tensor<50xf32>
func.func @main(%a: tensor<50x60xf32>, %b: tensor<60x70xf32>, %v: tensor<70xf32>) -> tensor<50xf32> {
  %0 = tg.einsum %a, %b, %v labels [0, 1, 1, 2, 2, 0] ranks [2, 2, 1, 1] output 3 : (tensor<50x60xf32>, tensor<60x70xf32>, tensor<70xf32>) -> tensor<50xf32>
  return %0 : tensor<50xf32>
}
