// RUN: for f in potrf cholesky; do tangram run %s --entry $f '[[4,3],[2,5]]'; done | FileCheck %s --check-prefix=CHOLESKY
// RUN: tangram diff %s --entry potrf --mode jvp -o - | tangram run - '[[4,3],[2,5]]' '[[0,1],[0,0]]' | FileCheck %s --check-prefix=UNREAD
// RUN: tangram run %s --entry syevd '[[2,0],[99,3]]' | FileCheck %s --check-prefix=SYEVD
// RUN: tangram run %s --entry solve '[[2,99],[1,1]]' '[[3],[1]]' | FileCheck %s --check-prefix=SOLVE
// RUN: tangram dump %s --entry qr | FileCheck %s --check-prefix=QR
// RUN: for f in lone left; do not tangram dump %s --entry $f; done 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: sed 's/lapack_dpotrf/lapack_dgges/' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// Only the lower triangle is read. LAPACK leaves the other as it was.
// CHOLESKY{LITERAL}: [[2, 3], [1, 2]]
// CHOLESKY{LITERAL}: [[2, 0], [1, 2]]
// UNREAD:               f64[2, 2]
// UNREAD-NEXT{LITERAL}: [[0, 1], [0, 0]]
// UNKNOWN: error: the custom call @lapack_dgges_ffi is not supported
func.func @potrf(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0:2 = stablehlo.custom_call @lapack_dpotrf_ffi(%a) {mhlo.backend_config = {uplo = 76 : ui8}} : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<i32>)
  return %0#0 : tensor<2x2xf64>
}

func.func @cholesky(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0 = stablehlo.cholesky %a, lower = true : tensor<2x2xf64>
  return %0 : tensor<2x2xf64>
}

// SYEVD: [2, 3]
func.func @syevd(%a: tensor<2x2xf64>) -> tensor<2xf64> {
  %0:3 = "stablehlo.custom_call"(%a) {call_target_name = "lapack_dsyevd_ffi", mhlo.backend_config = {mode = 86 : ui8, uplo = 85 : ui8}} : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xf64>, tensor<i32>)
  return %0#1 : tensor<2xf64>
}

// SOLVE{LITERAL}: [[1], [1]]
func.func @solve(%a: tensor<2x2xf64>, %b: tensor<2x1xf64>) -> tensor<2x1xf64> {
  %0 = "stablehlo.triangular_solve"(%a, %b) {left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose TRANSPOSE>} : (tensor<2x2xf64>, tensor<2x1xf64>) -> tensor<2x1xf64>
  return %0 : tensor<2x1xf64>
}

// QR:      %[[BOTH:.*]]:2 = {{tg}}.custom_call "qr"(%arg0)
// QR-NEXT: return %[[BOTH]]#0
func.func @qr(%a: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0:2 = stablehlo.custom_call @lapack_sgeqrf_ffi(%a) : (tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<2xf32>)
  %1 = stablehlo.custom_call @lapack_sorgqr_ffi(%0#0, %0#1) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// REFUSED: error: stablehlo.custom_call needs no more scales than columns or rows, not f32[3] for f32[3, 2]
func.func @lone(%a: tensor<3x2xf32>, %tau: tensor<3xf32>) -> tensor<3x2xf32> {
  %0 = stablehlo.custom_call @lapack_sorgqr_ffi(%a, %tau) : (tensor<3x2xf32>, tensor<3xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// REFUSED: error: stablehlo.custom_call is supported only with one of NV as `compute_left`
func.func @left(%a: tensor<1x1xcomplex<f32>>) -> tensor<1xcomplex<f32>> {
  %0:4 = stablehlo.custom_call @lapack_cgeev_ffi(%a) {mhlo.backend_config = {compute_left = 88 : ui8, compute_right = 86 : ui8}} : (tensor<1x1xcomplex<f32>>) -> (tensor<1xcomplex<f32>>, tensor<1x1xcomplex<f32>>, tensor<1x1xcomplex<f32>>, tensor<i32>)
  return %0#0 : tensor<1xcomplex<f32>>
}
