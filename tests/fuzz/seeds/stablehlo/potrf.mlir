func.func @potrf(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0:2 = stablehlo.custom_call @lapack_dpotrf_ffi(%a) {mhlo.backend_config = {uplo = 76 : ui8}} : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<i32>)
  return %0#0 : tensor<2x2xf64>
}
