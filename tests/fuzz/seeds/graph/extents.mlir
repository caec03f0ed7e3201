module attributes {tg.version = 1 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"}, %arg1: tensor<2x3xf64> {tg.name = "y"}) -> (tensor<f64> {tg.name = "result[0]"}, tensor<2x?xf64, #tg.extents<"min(#1, 3)">> {tg.name = "result[1]"}, tensor<2x3xf64> {tg.name = "result[2]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64>
    %1 = tg.slice %arg1 from [0, 0] to [1, 3] by [1, 1] : (tensor<2x3xf64>) -> tensor<1x3xf64>
    %2 = tg.reshape %1 : (tensor<1x3xf64>) -> tensor<3xf64>
    %3 = tg.broadcast_in_dim %0 [] : (tensor<f64>) -> tensor<3xf64>
    %4 = tg.gt %2, %3 : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %5 = tg.convert %4 : (tensor<3xi1>) -> tensor<3xi64>
    %6 = tg.reduce_sum %5 over [0] : (tensor<3xi64>) -> tensor<i64>
    %7 = tg.constant dense<3> : tensor<i64>
    %8 = tg.min %7, %7 : tensor<i64>
    %9 = tg.constant dense<0> : tensor<i64>
    %10 = tg.max %6, %9 : tensor<i64>
    %11 = tg.min %10, %8 : tensor<i64>
    %12 = tg.convert %11 : (tensor<i64>) -> tensor<i32>
    %13 = tg.broadcast_in_dim %12 [] : (tensor<i32>) -> tensor<2x3xi32>
    %14 = tg.iota along 1 : tensor<2x3xi32>
    %15 = tg.lt %14, %13 : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi1>
    %16 = tg.broadcast_in_dim %0 [] : (tensor<f64>) -> tensor<2x3xf64>
    %17 = tg.select %15, %arg0, %16 : (tensor<2x3xi1>, tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2x3xf64>
    %18 = tg.exp %17 : tensor<2x3xf64>
    %19 = tg.select %15, %18, %16 : (tensor<2x3xi1>, tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2x3xf64>
    %20 = tg.sin %17 : tensor<2x3xf64>
    %21 = tg.select %15, %20, %16 : (tensor<2x3xi1>, tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2x3xf64>
    %22 = tg.reduce_sum %21 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %23 = tg.add %0, %22 : tensor<f64>
    %24 = tg.sin %19 : tensor<2x3xf64>
    %25 = tg.reduce_sum %24 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %26 = tg.add %23, %25 : tensor<f64>
    %27 = tg.dynamic_truncate %17, %11 along 1 : (tensor<2x3xf64>, tensor<i64>) -> tensor<2x?xf64, #tg.extents<"min(#1, 3)">>
    return %26, %27, %19 : tensor<f64>, tensor<2x?xf64, #tg.extents<"min(#1, 3)">>, tensor<2x3xf64>
  }
}

