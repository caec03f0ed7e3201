// Written as text, since tracing lowers tg.pad_to_match before it saves. The results are closed forms.
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2x3xf64> {tg.name = "x"}, %y: tensor<2x3xf64> {tg.name = "y"})
      -> (tensor<f64>, tensor<2x3xf64>) {
    %count = tg.constant dense<2> : tensor<i64>
    %0 = tg.dynamic_truncate %x, %count along 1
        : (tensor<2x3xf64>, tensor<i64>) -> tensor<2x?xf64, #tg.extents<"min(#1, 3)">>
    %1 = tg.exp %0 : tensor<2x?xf64, #tg.extents<"min(#1, 3)">>
    %2 = tg.pad_to_match %1, %count along 1
        : (tensor<2x?xf64, #tg.extents<"min(#1, 3)">>, tensor<i64>) -> tensor<2x3xf64>
    %3 = tg.mul %2, %y : tensor<2x3xf64>
    %4 = tg.reduce_sum %3 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    return %4, %2 : tensor<f64>, tensor<2x3xf64>
  }
}
