// RUN: tangram dump %s --entry symmetric | FileCheck %s
// RUN: tangram run %s --entry symmetric '[[4,3],[1,5]]' | FileCheck %s --check-prefix=ROOT
// RUN: tangram run %s --entry lopsided '[[2,7],[1,2.5]]' | FileCheck %s --check-prefix=ROOT

// This is jnp.linalg.cholesky. Its matrix needs no mirroring, and its result nothing of the matrix.
// CHECK-NOT: tg.select
// CHECK:     %[[L:.*]] = {{tg}}.custom_call "cholesky"
// CHECK-NOT: tg.select
// CHECK:     tg.select %{{[0-9]+}}, %[[L]],
// CHECK-NOT: tg.select
// ROOT{LITERAL}: [[2, 0], [1, 2]]
func.func @symmetric(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x2xf64>) -> tensor<2x2xf64>
  %1 = stablehlo.add %a, %0 : tensor<2x2xf64>
  %two = stablehlo.constant dense<2.0> : tensor<2x2xf64>
  %2 = stablehlo.divide %1, %two : tensor<2x2xf64>
  %3:2 = stablehlo.custom_call @lapack_dpotrf_ffi(%2) {mhlo.backend_config = {uplo = 76 : ui8}} : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<i32>)
  %row = stablehlo.iota dim = 0 : tensor<2x2xi64>
  %column = stablehlo.iota dim = 1 : tensor<2x2xi64>
  %4 = stablehlo.compare GE, %row, %column, SIGNED : (tensor<2x2xi64>, tensor<2x2xi64>) -> tensor<2x2xi1>
  %zero = stablehlo.constant dense<0.0> : tensor<2x2xf64>
  %5 = stablehlo.select %4, %3#0, %zero : tensor<2x2xi1>, tensor<2x2xf64>
  return %5 : tensor<2x2xf64>
}

// This sum is not symmetric, so only its lower triangle counts.
func.func @lopsided(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0 = stablehlo.add %a, %a : tensor<2x2xf64>
  %1 = stablehlo.cholesky %0, lower = true : tensor<2x2xf64>
  return %1 : tensor<2x2xf64>
}
