// RUN: tangram opt %s --tg-legalize-calls | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tangram opt %s --tg-legalize-calls --tg-target=cuda | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: func.func @values
// CPU-NEXT:      tg.custom_call "svd_values"(%arg0)
// CPU-NEXT:      tg.custom_call "eigh_values"(%arg0)
// GPU-NEXT:      tg.custom_call "svd"(%arg0)
// GPU-NEXT:      tg.custom_call "eigh"(%arg0)
// CHECK-NEXT:    return
func.func @values(%a: tensor<9x9xf64>) -> (tensor<9xf64>, tensor<9xf64>) {
  %u, %s, %vh = tg.custom_call "svd"(%a) {eps = 0.0} : (tensor<9x9xf64>) -> (tensor<9x9xf64>, tensor<9xf64>, tensor<9x9xf64>)
  %w, %v = tg.custom_call "eigh"(%a) {eps = 0.0} : (tensor<9x9xf64>) -> (tensor<9xf64>, tensor<9x9xf64>)
  return %s, %w : tensor<9xf64>, tensor<9xf64>
}

// CHECK-LABEL: func.func @left_vectors
// CHECK-NEXT:    tg.custom_call "svd"(%arg0)
func.func @left_vectors(%a: tensor<9x9xf64>) -> tensor<9x9xf64> {
  %u, %s, %vh = tg.custom_call "svd"(%a) {eps = 0.0} : (tensor<9x9xf64>) -> (tensor<9x9xf64>, tensor<9xf64>, tensor<9x9xf64>)
  return %u : tensor<9x9xf64>
}
