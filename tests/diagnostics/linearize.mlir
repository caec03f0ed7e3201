// RUN: tangram opt %s --tg-linearize --split-input-file --verify-diagnostics

func.func @f(%x: tensor<?xf32, #tg.extents<"n">>) -> tensor<f32> {
  // expected-error @+1 {{cannot differentiate a product or a running extremum over the extent n, which is not static}}
  %0 = tg.reduce_prod %x over [0] : (tensor<?xf32, #tg.extents<"n">>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @f(%x: tensor<f64>) -> tensor<f64> {
  // expected-error @+1 {{func.call is not a Tangram op; `tangram dump` inlines calls}}
  %0 = func.call @f(%x) : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}
