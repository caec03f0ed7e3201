func.func @syevd(%a: tensor<2x2xf64>) -> tensor<2xf64> {
  %0:3 = "stablehlo.custom_call"(%a) {call_target_name = "lapack_dsyevd_ffi", mhlo.backend_config = {mode = 86 : ui8, uplo = 85 : ui8}} : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xf64>, tensor<i32>)
  return %0#1 : tensor<2xf64>
}
