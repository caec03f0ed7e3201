// sum(x sin x), small enough to draw.
func.func public @main(%x: tensor<8xf64> loc("x")) -> (tensor<f64> {jax.result_info = "y"}) {
  %sine = stablehlo.sine %x : tensor<8xf64>
  %terms = stablehlo.multiply %x, %sine : tensor<8xf64>
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %y = stablehlo.reduce(%terms init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<8xf64>, tensor<f64>) -> tensor<f64>
  return %y : tensor<f64>
}
