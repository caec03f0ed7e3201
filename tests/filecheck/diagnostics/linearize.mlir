// RUN: tangram opt %s --tg-linearize --verify-diagnostics

func.func @f(%x: tensor<f64>) -> tensor<f64> {
  // expected-error @+1 {{func.call is not a Tangram op; `tangram dump` inlines calls}}
  %0 = func.call @f(%x) : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}
