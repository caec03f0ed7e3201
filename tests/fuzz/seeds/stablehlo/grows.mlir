func.func @grows(%x: tensor<1xf64>, %go: tensor<i1>) -> tensor<1xf64> {
  %0 = stablehlo.while(%y = %x) : tensor<1xf64>
  cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %1 = stablehlo.concatenate %y, %y, dim = 0 : (tensor<1xf64>, tensor<1xf64>) -> tensor<2xf64>
    stablehlo.return %1 : tensor<2xf64>
  }
  return %0 : tensor<1xf64>
}
