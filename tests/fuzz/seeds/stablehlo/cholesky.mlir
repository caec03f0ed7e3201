func.func @cholesky(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %0 = stablehlo.cholesky %a, lower = true : tensor<2x2xf64>
  return %0 : tensor<2x2xf64>
}
