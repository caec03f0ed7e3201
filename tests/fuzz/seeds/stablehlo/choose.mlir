func.func @choose(%i: tensor<i32>, %x: tensor<f64>) -> tensor<f64> {
  %0 = "stablehlo.case"(%i) ({
    stablehlo.return %x : tensor<f64>
  }, {
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %is_positive = stablehlo.compare GT, %x, %zero : (tensor<f64>, tensor<f64>) -> tensor<i1>
    %1 = "stablehlo.if"(%is_positive) ({
      %2 = stablehlo.multiply %x, %x : tensor<f64>
      stablehlo.return %2 : tensor<f64>
    }, {
      stablehlo.return %zero : tensor<f64>
    }) : (tensor<i1>) -> tensor<f64>
    stablehlo.return %1 : tensor<f64>
  }) : (tensor<i32>) -> tensor<f64>
  return %0 : tensor<f64>
}
