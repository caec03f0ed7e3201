// sum(100 (x[1:] - x[:-1]²)² + (1 - x[:-1])²), whose minimum is 0 at [1, 1, 1, 1].
// It is StableHLO, in the form that JAX prints.
func.func public @main(%x: tensor<4xf64> loc("x")) -> (tensor<f64> {jax.result_info = "height"}) {
  %head = stablehlo.slice %x [0:3] : (tensor<4xf64>) -> tensor<3xf64>
  %tail = stablehlo.slice %x [1:4] : (tensor<4xf64>) -> tensor<3xf64>
  %head2 = stablehlo.multiply %head, %head : tensor<3xf64>
  %valley = stablehlo.subtract %tail, %head2 : tensor<3xf64>
  %valley2 = stablehlo.multiply %valley, %valley : tensor<3xf64>
  %hundred = stablehlo.constant dense<100.0> : tensor<3xf64>
  %steep = stablehlo.multiply %hundred, %valley2 : tensor<3xf64>
  %one = stablehlo.constant dense<1.0> : tensor<3xf64>
  %gap = stablehlo.subtract %one, %head : tensor<3xf64>
  %gap2 = stablehlo.multiply %gap, %gap : tensor<3xf64>
  %terms = stablehlo.add %steep, %gap2 : tensor<3xf64>
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %height = stablehlo.reduce(%terms init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3xf64>, tensor<f64>) -> tensor<f64>
  return %height : tensor<f64>
}
