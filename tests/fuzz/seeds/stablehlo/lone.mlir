func.func @lone(%a: tensor<3x2xf32>, %tau: tensor<2xf32>) -> tensor<3x2xf32> {
  %0 = stablehlo.custom_call @lapack_sorgqr_ffi(%a, %tau) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
