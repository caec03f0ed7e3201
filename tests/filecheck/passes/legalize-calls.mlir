// RUN: tangram opt %s --tg-legalize-calls | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tangram opt %s --tg-legalize-calls --tg-target=cuda | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: func.func @widens_keys
// CHECK-NEXT:    %0 = tg.convert %arg0 {{.*}} -> tensor<9xi64>
// CHECK-NEXT:    tg.custom_call "argsort"(%0)
func.func @widens_keys(%keys: tensor<9xi8>) -> tensor<9xi64> {
  %0 = tg.custom_call "argsort"(%keys) {count = 9} : (tensor<9xi8>) -> tensor<9xi64>
  return %0 : tensor<9xi64>
}

// Only cuFFT needs the last axis.
// CHECK-LABEL: func.func @transforms_columns
// CPU-NEXT:      tg.custom_call "dft_forward"(%arg0) {axis = 0 : i64}
// GPU-NEXT:      %0 = tg.transpose %arg0 [1, 0]
// GPU-NEXT:      %1 = tg.custom_call "dft_forward"(%0) {axis = 1 : i64}
// GPU-NEXT:      tg.transpose %1 [1, 0]
func.func @transforms_columns(%x: tensor<8x3xcomplex<f32>>) -> tensor<8x3xcomplex<f32>> {
  %0 = tg.custom_call "dft_forward"(%x) {axis = 0} : (tensor<8x3xcomplex<f32>>) -> tensor<8x3xcomplex<f32>>
  return %0 : tensor<8x3xcomplex<f32>>
}

// CHECK-LABEL: func.func @solves_with_a_transpose
// CPU-NEXT:      tg.custom_call "transposed_solve"(%arg0, %arg1) {lower = 1 : i64, unit = 0 : i64}
// GPU-NEXT:      %0 = tg.transpose %arg1 [1, 0]
// GPU-NEXT:      tg.custom_call "triangular_solve"(%arg0, %0)
func.func @solves_with_a_transpose(%b: tensor<20x1xf64>, %a: tensor<20x20xf64>) -> tensor<20x1xf64> {
  %0 = tg.transpose %a [1, 0] : (tensor<20x20xf64>) -> tensor<20x20xf64>
  %1 = tg.custom_call "triangular_solve"(%b, %0) {lower = 0, unit = 0} : (tensor<20x1xf64>, tensor<20x20xf64>) -> tensor<20x1xf64>
  return %1 : tensor<20x1xf64>
}

// CHECK-LABEL: func.func @pulls_back_a_root
// CPU-NEXT:      tg.custom_call "cholesky_cotangent"(%arg0, %arg1)
// GPU-COUNT-2:   tg.custom_call "triangular_solve"
func.func @pulls_back_a_root(%dl: tensor<20x20xf64>, %l: tensor<20x20xf64>) -> tensor<20x20xf64> {
  %0 = tg.custom_call "cholesky_cotangent"(%dl, %l) : (tensor<20x20xf64>, tensor<20x20xf64>) -> tensor<20x20xf64>
  return %0 : tensor<20x20xf64>
}

// cuSOLVER would overflow its sizes on the whole.
// CHECK-LABEL: func.func @factors_a_tall_matrix
// CPU-NEXT:      tg.custom_call "svd"(%arg0)
// GPU:           tg.custom_call "qr"{{.*}} : (tensor<153x130718x2xf32>)
// GPU:           tg.custom_call "qr"{{.*}} : (tensor<452x2xf32>)
// GPU:           tg.custom_call "svd"{{.*}} : (tensor<2x2xf32>)
func.func @factors_a_tall_matrix(%a: tensor<20000000x2xf32>) -> tensor<20000000x2xf32> {
  %u, %s, %vh = tg.custom_call "svd"(%a) {eps = 0.0} : (tensor<20000000x2xf32>) -> (tensor<20000000x2xf32>, tensor<2xf32>, tensor<2x2xf32>)
  return %u : tensor<20000000x2xf32>
}
