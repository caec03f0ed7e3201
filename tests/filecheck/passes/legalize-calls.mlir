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
