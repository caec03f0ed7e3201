module attributes {tg.version = 1 : i32} {
  func.func @main(%arg0: tensor<?x3xf64, #tg.extents<"batch">> {tg.name = "x"}, %arg1: tensor<?x3xf64, #tg.extents<"batch">> {tg.name = "y"}) -> (tensor<f64> {tg.name = "result[0]"}, tensor<3xf64> {tg.name = "result[1]"}, tensor<?xf64, #tg.extents<"3*batch">> {tg.name = "result[2]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64>
    %1 = tg.mul %arg0, %arg1 : tensor<?x3xf64, #tg.extents<"batch">>
    %2 = tg.reduce_sum %1 over [0] : (tensor<?x3xf64, #tg.extents<"batch">>) -> tensor<3xf64>
    %3 = tg.constant dense<1.000000e+00> : tensor<f64>
    %4 = tg.constant dense<1> : tensor<i64>
    %5 = tg.broadcast_in_dim %4 [] : (tensor<i64>) -> tensor<?xi64, #tg.extents<"batch">>
    %6 = tg.reduce_sum %5 over [0] : (tensor<?xi64, #tg.extents<"batch">>) -> tensor<i64>
    %7 = tg.convert %6 : (tensor<i64>) -> tensor<f64>
    %8 = tg.mul %3, %7 : tensor<f64>
    %9 = tg.broadcast_in_dim %8 [] : (tensor<f64>) -> tensor<3xf64>
    %10 = tg.div %2, %9 : tensor<3xf64>
    %11 = tg.reshape %arg0 : (tensor<?x3xf64, #tg.extents<"batch">>) -> tensor<?xf64, #tg.extents<"3*batch">>
    %12 = tg.sin %10 : tensor<3xf64>
    %13 = tg.reduce_sum %12 over [0] : (tensor<3xf64>) -> tensor<f64>
    %14 = tg.add %0, %13 : tensor<f64>
    %15 = tg.sin %11 : tensor<?xf64, #tg.extents<"3*batch">>
    %16 = tg.reduce_sum %15 over [0] : (tensor<?xf64, #tg.extents<"3*batch">>) -> tensor<f64>
    %17 = tg.add %14, %16 : tensor<f64>
    return %17, %10, %11 : tensor<f64>, tensor<3xf64>, tensor<?xf64, #tg.extents<"3*batch">>
  }
}

