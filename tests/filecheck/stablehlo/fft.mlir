// RUN: tangram run %s --entry forward '[[1,2],[3,4]]' | FileCheck %s --check-prefix=FORWARD
// RUN: tangram run %s --entry round_trip '[1,2,4,8]' | FileCheck %s --check-prefix=BACK
// RUN: tangram check %s --entry round_trip
// RUN: not tangram dump %s --entry wrong_length 2>&1 | FileCheck %s --check-prefix=LENGTH

// FORWARD: {{\[\[}}10, -2], [-4, 0]]
func.func @forward(%x: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0 = stablehlo.fft %x, type = RFFT, length = [2, 2] : (tensor<2x2xf64>) -> tensor<2x2xcomplex<f64>>
  %1 = stablehlo.real %0 : (tensor<2x2xcomplex<f64>>) -> tensor<2x2xf64>
  return %1 : tensor<2x2xf64>
}

// BACK: [1, 2, 4, 8]
func.func @round_trip(%x: tensor<4xf64>) -> tensor<4xf64> {
  %0 = stablehlo.convert %x : (tensor<4xf64>) -> tensor<4xcomplex<f64>>
  %1 = stablehlo.fft %0, type = IFFT, length = [4] : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %2 = "stablehlo.fft"(%1) {fft_type = #stablehlo<fft_type FFT>, fft_length = array<i64: 4>} : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %3 = stablehlo.real %2 : (tensor<4xcomplex<f64>>) -> tensor<4xf64>
  %4 = stablehlo.fft %3, type = RFFT, length = [4] : (tensor<4xf64>) -> tensor<3xcomplex<f64>>
  %5 = stablehlo.fft %4, type = IRFFT, length = [4] : (tensor<3xcomplex<f64>>) -> tensor<4xf64>
  return %5 : tensor<4xf64>
}

func.func @wrong_length(%x: tensor<4xf64>) -> tensor<3xcomplex<f64>> {
  // LENGTH: fft.mlir:[[@LINE+1]]:8: error: stablehlo.fft
  %0 = stablehlo.fft %x, type = RFFT, length = [5] : (tensor<4xf64>) -> tensor<3xcomplex<f64>>
  return %0 : tensor<3xcomplex<f64>>
}
