module attributes {tg.version = 1 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"}, %arg1: tensor<2x3xf64> {tg.name = "y"}) -> (tensor<f64> {tg.name = "result[0]"}, tensor<2x2xf64> {tg.name = "result[1]"}, tensor<2x3xf64> {tg.name = "result[2]"}, tensor<2x2xf64> {tg.name = "result[3]"}, tensor<2x3xf64> {tg.name = "result[4]"}, tensor<2xf64> {tg.name = "result[5]"}, tensor<2xf64> {tg.name = "result[6]"}, tensor<2xf64> {tg.name = "result[7]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64>
    %1 = tg.transpose %arg1 [1, 0] : (tensor<2x3xf64>) -> tensor<3x2xf64>
    %2 = tg.dot_general %arg0, %1 batch [] x [] contract [1] x [0] : (tensor<2x3xf64>, tensor<3x2xf64>) -> tensor<2x2xf64>
    %3 = tg.transpose %arg0 [1, 0] : (tensor<2x3xf64>) -> tensor<3x2xf64>
    %4 = tg.dot_general %arg0, %3 batch [] x [] contract [1] x [0] : (tensor<2x3xf64>, tensor<3x2xf64>) -> tensor<2x2xf64>
    %5 = tg.cholesky %4 {split = 0 : i64} : (tensor<2x2xf64>) -> tensor<2x2xf64>
    %6 = tg.gather %5[] on [] axes [0, 1] follow [0, 0] by [1, 1] {clamps = 1 : i64, unique = 1 : i64} : (tensor<2x2xf64>) -> tensor<2xf64>
    %7 = tg.broadcast_in_dim %0 [] : (tensor<f64>) -> tensor<2xf64>
    %8 = tg.ne %6, %7 : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
    %9 = tg.is_finite %6 : (tensor<2xf64>) -> tensor<2xi1>
    %10 = tg.and %8, %9 : tensor<2xi1>
    %11 = tg.reduce_min %10 over [0] : (tensor<2xi1>) -> tensor<i1>
    %12 = tg.not %11 : tensor<i1>
    %13 = tg.not %12 : tensor<i1>
    %14 = tg.require %5 if %13 else "a triangular factor has a zero, a NaN or an infinity on its diagonal" : (tensor<2x2xf64>, tensor<i1>) -> tensor<2x2xf64>
    %15 = tg.triangular_solve %arg1, %14 {lower = 1 : i64, split = 0 : i64, unit = 0 : i64} : (tensor<2x3xf64>, tensor<2x2xf64>) -> tensor<2x3xf64>
    %16:3 = tg.lu %2 {split = 0 : i64} : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xi32>, tensor<2xi32>)
    %17:2 = tg.qr %arg1 {split = 0 : i64} : (tensor<2x3xf64>) -> (tensor<2x2xf64>, tensor<2x3xf64>)
    %18 = tg.abs %17#1 : tensor<2x3xf64>
    %19:3 = tg.svd %arg1 {eps = 0.000000e+00 : f64, split = 0 : i64} : (tensor<2x3xf64>) -> (tensor<2x2xf64>, tensor<2xf64>, tensor<2x3xf64>)
    %20:2 = tg.eigh %4 {eps = 0.000000e+00 : f64, split = 0 : i64} : (tensor<2x2xf64>) -> (tensor<2xf64>, tensor<2x2xf64>)
    %21:2 = tg.eig %4 {split = 0 : i64} : (tensor<2x2xf64>) -> (tensor<2xcomplex<f64>>, tensor<2x2xcomplex<f64>>)
    %22 = tg.convert %21#0 : (tensor<2xcomplex<f64>>) -> tensor<2xf64>
    %23 = tg.eq %22, %7 : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
    %24 = tg.select %23, %7, %22 : (tensor<2xi1>, tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
    %25 = tg.bitcast %24 : (tensor<2xf64>) -> tensor<2xi64>
    %26 = tg.constant dense<9223372036854775807> : tensor<i64>
    %27 = tg.broadcast_in_dim %26 [] : (tensor<i64>) -> tensor<2xi64>
    %28 = tg.xor %25, %27 : tensor<2xi64>
    %29 = tg.constant dense<0> : tensor<i64>
    %30 = tg.broadcast_in_dim %29 [] : (tensor<i64>) -> tensor<2xi64>
    %31 = tg.lt %25, %30 : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi1>
    %32 = tg.select %31, %28, %25 : (tensor<2xi1>, tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
    %33 = tg.ne %22, %22 : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
    %34 = tg.select %33, %27, %32 : (tensor<2xi1>, tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
    %35 = tg.argsort %34 first 2 : (tensor<2xi64>) -> tensor<2xi64>
    %36 = tg.gather %22[%35] on [0] axes [] follow [] by [] {clamps = 1 : i64, unique = 0 : i64} : (tensor<2xf64>, tensor<2xi64>) -> tensor<2xf64>
    %37 = tg.sin %14 : tensor<2x2xf64>
    %38 = tg.reduce_sum %37 over [0, 1] : (tensor<2x2xf64>) -> tensor<f64>
    %39 = tg.add %0, %38 : tensor<f64>
    %40 = tg.sin %15 : tensor<2x3xf64>
    %41 = tg.reduce_sum %40 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %42 = tg.add %39, %41 : tensor<f64>
    %43 = tg.sin %16#0 : tensor<2x2xf64>
    %44 = tg.reduce_sum %43 over [0, 1] : (tensor<2x2xf64>) -> tensor<f64>
    %45 = tg.add %42, %44 : tensor<f64>
    %46 = tg.sin %18 : tensor<2x3xf64>
    %47 = tg.reduce_sum %46 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %48 = tg.add %45, %47 : tensor<f64>
    %49 = tg.sin %19#1 : tensor<2xf64>
    %50 = tg.reduce_sum %49 over [0] : (tensor<2xf64>) -> tensor<f64>
    %51 = tg.add %48, %50 : tensor<f64>
    %52 = tg.sin %20#0 : tensor<2xf64>
    %53 = tg.reduce_sum %52 over [0] : (tensor<2xf64>) -> tensor<f64>
    %54 = tg.add %51, %53 : tensor<f64>
    %55 = tg.sin %36 : tensor<2xf64>
    %56 = tg.reduce_sum %55 over [0] : (tensor<2xf64>) -> tensor<f64>
    %57 = tg.add %54, %56 : tensor<f64>
    return %57, %14, %15, %16#0, %18, %19#1, %20#0, %36 : tensor<f64>, tensor<2x2xf64>, tensor<2x3xf64>, tensor<2x2xf64>, tensor<2x3xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2xf64>
  }
}

