// RUN: tangram run %s --entry raw '[[3,1],[4,3],[0,0]]' | FileCheck %s --check-prefix=RAW
// RUN: tangram diff %s --entry raw --mode jvp -o - | tangram run - '[[3,1],[4,3],[0,0]]' '[[1,0],[0,0],[0,0]]' | FileCheck %s --check-prefix=SLOPE
// RUN: tangram check %s --entry complex
// RUN: tangram run %s --entry product '[[9,9],[1,9],[0,1]]' '[1,1]' | FileCheck %s --check-prefix=PRODUCT
// RUN: tangram run %s --entry shifted '[[0,0],[1,0],[0,1]]' | FileCheck %s --check-prefix=SHIFTED
// RUN: tangram diff %s --entry full --mode jvp -o - | tangram run - '[[1],[0]]' '[[0],[1]]' | FileCheck %s --check-prefix=FULL
// RUN: tangram dump %s --entry upper | FileCheck %s --check-prefix=UPPER
// RUN: tangram diff %s --entry tall --mode vjp -o - > /dev/null

// v = (1, 4/(3 + 5)) and τ = 1 + 3/5. The second column is then triangular already.
// RAW{LITERAL}: [[-5, -3], [0.5, 1], [0, 0]]
// RAW:          [1.6, 0]
// The slope of τ is 4²/5³.
// SLOPE: [0.128, {{-?0|.*e-1[6-9]}}]
func.func @raw(%a: tensor<3x2xf64>) -> (tensor<3x2xf32>, tensor<2xf32>) {
  %0:2 = stablehlo.custom_call @lapack_dgeqrf_ffi(%a) : (tensor<3x2xf64>) -> (tensor<3x2xf64>, tensor<2xf64>)
  %1 = stablehlo.convert %0#0 : (tensor<3x2xf64>) -> tensor<3x2xf32>
  %2 = stablehlo.convert %0#1 : (tensor<2xf64>) -> tensor<2xf32>
  return %1, %2 : tensor<3x2xf32>, tensor<2xf32>
}

func.func @complex(%a: tensor<2x3x4xcomplex<f64>>) -> (tensor<2x3x4xcomplex<f64>>, tensor<2x3xcomplex<f64>>) {
  %0:2 = stablehlo.custom_call @lapack_zgeqrf_ffi(%a) : (tensor<2x3x4xcomplex<f64>>) -> (tensor<2x3x4xcomplex<f64>>, tensor<2x3xcomplex<f64>>)
  return %0#0, %0#1 : tensor<2x3x4xcomplex<f64>>, tensor<2x3xcomplex<f64>>
}

// Each reflection swaps two rows, and negates them.
// PRODUCT{LITERAL}: [[0, 0], [-1, 0], [0, -1]]
func.func @product(%a: tensor<3x2xf32>, %tau: tensor<2xf32>) -> tensor<3x2xf32> {
  %0 = stablehlo.custom_call @lapack_sorgqr_ffi(%a, %tau) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// Reflectors that have moved are other reflectors: here both become columns of the identity.
// SHIFTED{LITERAL}: [[0, 0], [0, 0], [0, 0]]
func.func @shifted(%a: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0:2 = stablehlo.custom_call @lapack_sgeqrf_ffi(%a) : (tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<2xf32>)
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.pad %0#0, %zero, low = [-1, 0], high = [1, 0], interior = [0, 0] : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %2 = stablehlo.custom_call @lapack_sorgqr_ffi(%1, %0#1) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// The further column turns with the first, even where LAPACK has skipped the reflection.
// FULL: arr_1: {{.*}}[{{-?}}0, -1], [1, {{-?}}0]]
func.func @full(%a: tensor<2x1xf64>) -> tensor<2x2xf64> {
  %0:2 = stablehlo.custom_call @lapack_dgeqrf_ffi(%a) : (tensor<2x1xf64>) -> (tensor<2x1xf64>, tensor<1xf64>)
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %1 = stablehlo.pad %0#0, %zero, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<2x1xf64>, tensor<f64>) -> tensor<2x2xf64>
  %2 = stablehlo.custom_call @lapack_dorgqr_ffi(%1, %0#1) : (tensor<2x2xf64>, tensor<1xf64>) -> tensor<2x2xf64>
  return %2 : tensor<2x2xf64>
}

// R alone, as JAX takes it, needs no reflectors.
// UPPER:     {{tg}}.custom_call "qr"
// UPPER-NOT: {{tg}}.scan
func.func @upper(%a: tensor<4x3x2xf32>) -> tensor<4x2x2xf32> {
  %0:2 = stablehlo.custom_call @lapack_sgeqrf_ffi(%a) : (tensor<4x3x2xf32>) -> (tensor<4x3x2xf32>, tensor<4x2xf32>)
  %1 = stablehlo.slice %0#0 [0:4, 0:2, 0:2] : (tensor<4x3x2xf32>) -> tensor<4x2x2xf32>
  %rows = stablehlo.iota dim = 0 : tensor<2x2xi32>
  %c = stablehlo.constant dense<-1> : tensor<i32>
  %2 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<2x2xi32>
  %3 = stablehlo.add %rows, %2 : tensor<2x2xi32>
  %columns = stablehlo.iota dim = 1 : tensor<2x2xi32>
  %4 = stablehlo.compare GE, %3, %columns, SIGNED : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi1>
  %5 = stablehlo.broadcast_in_dim %4, dims = [1, 2] : (tensor<2x2xi1>) -> tensor<4x2x2xi1>
  %zeros = stablehlo.constant dense<0.0> : tensor<4x2x2xf32>
  %6 = stablehlo.select %5, %zeros, %1 : tensor<4x2x2xi1>, tensor<4x2x2xf32>
  return %6 : tensor<4x2x2xf32>
}

// Neither takes a square of the rows.
func.func @tall(%a: tensor<20000x2xf32>) -> (tensor<20000x3xf32>, tensor<20000x2xf32>) {
  %0:2 = stablehlo.custom_call @lapack_sgeqrf_ffi(%a) : (tensor<20000x2xf32>) -> (tensor<20000x2xf32>, tensor<2xf32>)
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.pad %0#0, %zero, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<20000x2xf32>, tensor<f32>) -> tensor<20000x3xf32>
  %2 = stablehlo.custom_call @lapack_sorgqr_ffi(%1, %0#1) : (tensor<20000x3xf32>, tensor<2xf32>) -> tensor<20000x3xf32>
  %3:3 = stablehlo.custom_call @lapack_sgetrf_ffi(%a) : (tensor<20000x2xf32>) -> (tensor<20000x2xf32>, tensor<2xi32>, tensor<i32>)
  return %2, %3#0 : tensor<20000x3xf32>, tensor<20000x2xf32>
}
