module attributes {tg.version = 1 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"}, %arg1: tensor<2x3xf64> {tg.name = "y"}) -> (tensor<f64> {tg.name = "result[0]"}, tensor<2x3xui64> {tg.name = "result[1]"}, tensor<2x3xui64> {tg.name = "result[2]"}, tensor<2x3xi16> {tg.name = "result[3]"}, tensor<2x3xi16> {tg.name = "result[4]"}, tensor<2x3xi16> {tg.name = "result[5]"}, tensor<2x3xi16> {tg.name = "result[6]"}, tensor<2x3xi16> {tg.name = "result[7]"}, tensor<2x3xui64> {tg.name = "result[8]"}, tensor<2x3xi16> {tg.name = "result[9]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64>
    %1 = tg.bitcast %arg0 : (tensor<2x3xf64>) -> tensor<2x3xui64>
    %2 = tg.constant dense<5.000000e+00> : tensor<f64>
    %3 = tg.broadcast_in_dim %2 [] : (tensor<f64>) -> tensor<2x3xf64>
    %4 = tg.mul %arg1, %3 : tensor<2x3xf64>
    %5 = tg.convert %4 : (tensor<2x3xf64>) -> tensor<2x3xi16>
    %6 = tg.constant dense<3> : tensor<ui64>
    %7 = tg.broadcast_in_dim %6 [] : (tensor<ui64>) -> tensor<2x3xui64>
    %8 = tg.shift_right %1, %7 : tensor<2x3xui64>
    %9 = tg.and %1, %8 : tensor<2x3xui64>
    %10 = tg.constant dense<5> : tensor<ui64>
    %11 = tg.broadcast_in_dim %10 [] : (tensor<ui64>) -> tensor<2x3xui64>
    %12 = tg.or %1, %11 : tensor<2x3xui64>
    %13 = tg.constant dense<9> : tensor<i16>
    %14 = tg.broadcast_in_dim %13 [] : (tensor<i16>) -> tensor<2x3xi16>
    %15 = tg.xor %5, %14 : tensor<2x3xi16>
    %16 = tg.not %5 : tensor<2x3xi16>
    %17 = tg.constant dense<2> : tensor<i16>
    %18 = tg.broadcast_in_dim %17 [] : (tensor<i16>) -> tensor<2x3xi16>
    %19 = tg.shift_left %5, %18 : tensor<2x3xi16>
    %20 = tg.constant dense<1> : tensor<i16>
    %21 = tg.broadcast_in_dim %20 [] : (tensor<i16>) -> tensor<2x3xi16>
    %22 = tg.shift_right %5, %21 : tensor<2x3xi16>
    %23 = tg.constant dense<3> : tensor<i16>
    %24 = tg.broadcast_in_dim %23 [] : (tensor<i16>) -> tensor<2x3xi16>
    %25 = tg.div %5, %24 : tensor<2x3xi16>
    %26 = tg.popcount %1 : tensor<2x3xui64>
    %27 = tg.leading_zeros %5 : tensor<2x3xi16>
    return %0, %9, %12, %15, %16, %19, %22, %25, %26, %27 : tensor<f64>, tensor<2x3xui64>, tensor<2x3xui64>, tensor<2x3xi16>, tensor<2x3xi16>, tensor<2x3xi16>, tensor<2x3xi16>, tensor<2x3xi16>, tensor<2x3xui64>, tensor<2x3xi16>
  }
}

