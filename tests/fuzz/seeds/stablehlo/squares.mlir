func.func @squares(%x: tensor<f64>) -> tensor<f64> {
  %0 = stablehlo.while(%y = %x) : tensor<f64>
  cond {
    %limit = stablehlo.constant dense<100.0> : tensor<f64>
    %1 = stablehlo.compare LT, %y, %limit : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.multiply %y, %y : tensor<f64>
    stablehlo.return %1 : tensor<f64>
  }
  return %0 : tensor<f64>
}
