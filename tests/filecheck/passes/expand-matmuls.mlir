// RUN: tangram opt %s --tg-expand-matmuls | FileCheck %s

// CHECK-LABEL: func.func @matrix_by_vector
// CHECK-NEXT:    %0 = tg.broadcast_in_dim %arg1 [0]
// CHECK-NEXT:    %1 = tg.mul %arg0, %0
// CHECK-NEXT:    %2 = tg.reduce_sum %1 over [0]
func.func @matrix_by_vector(%a: tensor<900x80xf32>, %v: tensor<900xf32>) -> tensor<80xf32> {
  %0 = tg.dot_general %a, %v batch [] x [] contract [0] x [0] : (tensor<900x80xf32>, tensor<900xf32>) -> tensor<80xf32>
  return %0 : tensor<80xf32>
}

// A matmul that is worth blocking stays as it is, whatever the order of its axes.
// CHECK-LABEL: func.func @blocked
// CHECK-NEXT:    %0 = tg.dot_general %arg0, %arg1 batch [] x [] contract [1] x [1]
func.func @blocked(%a: tensor<6x40x9xf32>, %b: tensor<50x40xf32>) -> tensor<6x9x50xf32> {
  %0 = tg.dot_general %a, %b batch [] x [] contract [1] x [1] : (tensor<6x40x9xf32>, tensor<50x40xf32>) -> tensor<6x9x50xf32>
  return %0 : tensor<6x9x50xf32>
}
