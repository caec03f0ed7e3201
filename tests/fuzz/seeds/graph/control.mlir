module attributes {tg.version = 1 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"}, %arg1: tensor<2x3xf64> {tg.name = "y"}) -> (tensor<f64> {tg.name = "result[0]"}, tensor<3xf64> {tg.name = "result[1]"}, tensor<2x3xf64> {tg.name = "result[2]"}, tensor<2x3xf64> {tg.name = "result[3]"}, tensor<2x3xf64> {tg.name = "result[4]"}, tensor<2x3xf64> {tg.name = "result[5]"}, tensor<2x3xf64> {tg.name = "result[6]"}, tensor<2x3xf64> {tg.name = "result[7]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64>
    %1 = tg.slice %arg1 from [1, 0] to [2, 3] by [1, 1] : (tensor<2x3xf64>) -> tensor<1x3xf64>
    %2 = tg.reshape %1 : (tensor<1x3xf64>) -> tensor<3xf64>
    %3:2 = tg.scan invariants(%arg1) carries(%2) inputs(%arg0) {length = 2 : i64, reverse = 1 : i64} : (tensor<2x3xf64>, tensor<3xf64>, tensor<2x3xf64>) -> (tensor<3xf64>, tensor<2x3xf64>) {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<3xf64>, %arg4: tensor<3xf64>):
      %35 = tg.sin %arg3 : tensor<3xf64>
      %36 = tg.mul %35, %arg4 : tensor<3xf64>
      %37 = tg.slice %arg2 from [0, 0] to [1, 3] by [1, 1] : (tensor<2x3xf64>) -> tensor<1x3xf64>
      %38 = tg.reshape %37 : (tensor<1x3xf64>) -> tensor<3xf64>
      %39 = tg.add %36, %38 : tensor<3xf64>
      tg.yield %39, %arg3 : tensor<3xf64>, tensor<3xf64>
    }
    %4 = tg.custom_jvp inputs(%arg0) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }, {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<2x3xf64>, %arg4: tensor<2x3xf64>):
      %35 = tg.constant dense<2.000000e+00> : tensor<f64>
      %36 = tg.broadcast_in_dim %35 [] : (tensor<f64>) -> tensor<2x3xf64>
      %37 = tg.mul %36, %arg4 : tensor<2x3xf64>
      tg.yield %37 : tensor<2x3xf64>
    }
    %5 = tg.custom_jvp inputs(%arg1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }, {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<2x3xf64>, %arg4: tensor<2x3xf64>):
      %35 = tg.linear_map inputs(%arg4) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
      ^bb0(%arg5: tensor<2x3xf64>):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64>
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64>
        %38 = tg.mul %arg5, %37 : tensor<2x3xf64>
        tg.yield %38 : tensor<2x3xf64>
      }, {
      ^bb0(%arg5: tensor<2x3xf64>):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64>
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64>
        %38 = tg.mul %37, %arg5 : tensor<2x3xf64>
        tg.yield %38 : tensor<2x3xf64>
      }
      tg.yield %35 : tensor<2x3xf64>
    }
    %6 = tg.checkpoint invariants(%arg0) {recomputes = 0 : i64} : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.exp %arg2 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }
    %7 = tg.while carries(%arg0) {max_trips = 9 : i64} : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.constant dense<2.000000e+00> : tensor<f64>
      %36 = tg.broadcast_in_dim %35 [] : (tensor<f64>) -> tensor<2x3xf64>
      %37 = tg.mul %arg2, %36 : tensor<2x3xf64>
      tg.yield %37 : tensor<2x3xf64>
    }, {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.reduce_sum %arg2 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
      %36 = tg.constant dense<2.000000e+01> : tensor<f64>
      %37 = tg.lt %35, %36 : (tensor<f64>, tensor<f64>) -> tensor<i1>
      tg.yield %37 : tensor<i1>
    }
    %8 = tg.reduce_sum %arg1 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %9 = tg.gt %8, %0 : (tensor<f64>, tensor<f64>) -> tensor<i1>
    %10 = tg.convert %9 : (tensor<i1>) -> tensor<i32>
    %11 = tg.switch invariants(%arg0, %arg1) inputs(%10) : (tensor<2x3xf64>, tensor<2x3xf64>, tensor<i32>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<2x3xf64>):
      %35 = tg.add %arg2, %arg3 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }, {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<2x3xf64>):
      %35 = tg.mul %arg2, %arg3 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }
    %12 = tg.custom_jvp inputs(%arg0) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }, {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<2x3xf64>, %arg4: tensor<2x3xf64>):
      %35 = tg.constant dense<2.000000e+00> : tensor<f64>
      %36 = tg.broadcast_in_dim %35 [] : (tensor<f64>) -> tensor<2x3xf64>
      %37 = tg.mul %36, %arg4 : tensor<2x3xf64>
      tg.yield %37 : tensor<2x3xf64>
    }
    %13 = tg.custom_jvp inputs(%arg1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64>):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64>
      tg.yield %35 : tensor<2x3xf64>
    }, {
    ^bb0(%arg2: tensor<2x3xf64>, %arg3: tensor<2x3xf64>, %arg4: tensor<2x3xf64>):
      %35 = tg.linear_map inputs(%arg4) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
      ^bb0(%arg5: tensor<2x3xf64>):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64>
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64>
        %38 = tg.mul %arg5, %37 : tensor<2x3xf64>
        tg.yield %38 : tensor<2x3xf64>
      }, {
      ^bb0(%arg5: tensor<2x3xf64>):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64>
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64>
        %38 = tg.mul %37, %arg5 : tensor<2x3xf64>
        tg.yield %38 : tensor<2x3xf64>
      }
      tg.yield %35 : tensor<2x3xf64>
    }
    %14 = tg.sin %3#0 : tensor<3xf64>
    %15 = tg.reduce_sum %14 over [0] : (tensor<3xf64>) -> tensor<f64>
    %16 = tg.add %0, %15 : tensor<f64>
    %17 = tg.sin %3#1 : tensor<2x3xf64>
    %18 = tg.reduce_sum %17 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %19 = tg.add %16, %18 : tensor<f64>
    %20 = tg.sin %12 : tensor<2x3xf64>
    %21 = tg.reduce_sum %20 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %22 = tg.add %19, %21 : tensor<f64>
    %23 = tg.sin %13 : tensor<2x3xf64>
    %24 = tg.reduce_sum %23 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %25 = tg.add %22, %24 : tensor<f64>
    %26 = tg.sin %6 : tensor<2x3xf64>
    %27 = tg.reduce_sum %26 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %28 = tg.add %25, %27 : tensor<f64>
    %29 = tg.sin %7 : tensor<2x3xf64>
    %30 = tg.reduce_sum %29 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %31 = tg.add %28, %30 : tensor<f64>
    %32 = tg.sin %11 : tensor<2x3xf64>
    %33 = tg.reduce_sum %32 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64>
    %34 = tg.add %31, %33 : tensor<f64>
    return %34, %3#0, %3#1, %4, %5, %6, %7, %11 : tensor<f64>, tensor<3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>
  }
}

