#loc = loc(unknown)
#loc2 = loc("rules.py":12:6)
#loc4 = loc("rules.py":12:20)
#loc8 = loc("rules.py":12:56)
module attributes {tg.version = 2 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"} loc(unknown), %arg1: tensor<2x3xf64> {tg.name = "y"} loc(unknown)) -> (tensor<f64> {tg.name = "result[0]"}, tensor<2x3xf64> {tg.name = "result[1]"}) {
    %0 = tg.mul %arg0, %arg1 : tensor<2x3xf64> loc(#loc1)
    %1 = tg.custom_jvp inputs(%0) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("rules.py":12:6)):
      %12 = tg.constant dense<0> : tensor<i32> loc(#loc2)
      %13 = tg.mark %12, %12 {order = 0 : i64, role = "differentiated", seed = 0 : i64} : tensor<i32> loc(#loc2)
      %14 = tg.switch invariants(%arg2) inputs(%13) : (tensor<2x3xf64>, tensor<i32>) -> tensor<2x3xf64> {
      ^bb0(%arg3: tensor<2x3xf64> loc("rules.py":12:6)):
        %15 = tg.floor %arg3 : tensor<2x3xf64> loc(#loc3)
        tg.yield %15 : tensor<2x3xf64> loc(#loc2)
      }, {
      ^bb0(%arg3: tensor<2x3xf64> loc("rules.py":12:6)):
        tg.yield %arg3 : tensor<2x3xf64> loc(#loc2)
      } loc(#loc2)
      tg.yield %14 : tensor<2x3xf64> loc(#loc2)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("rules.py":12:6), %arg3: tensor<2x3xf64> loc("rules.py":12:6), %arg4: tensor<2x3xf64> loc("rules.py":12:6)):
      %12 = tg.constant dense<2.000000e+00> : tensor<f64> loc(#loc2)
      %13 = tg.broadcast_in_dim %12 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc2)
      %14 = tg.mul %13, %arg4 : tensor<2x3xf64> loc(#loc2)
      tg.yield %14 : tensor<2x3xf64> loc(#loc2)
    } loc(#loc2)
    %2 = tg.mul %1, %1 : tensor<2x3xf64> loc(#loc2)
    %3 = tg.custom_jvp inputs(%arg1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("rules.py":12:20)):
      %12 = tg.constant dense<0> : tensor<i32> loc(#loc2)
      %13 = tg.mark %12, %12 {order = 0 : i64, role = "differentiated", seed = 0 : i64} : tensor<i32> loc(#loc4)
      %14 = tg.switch invariants(%arg2) inputs(%13) : (tensor<2x3xf64>, tensor<i32>) -> tensor<2x3xf64> {
      ^bb0(%arg3: tensor<2x3xf64> loc("rules.py":12:20)):
        %15 = tg.sin %arg3 : tensor<2x3xf64> loc(#loc5)
        tg.yield %15 : tensor<2x3xf64> loc(#loc4)
      }, {
      ^bb0(%arg3: tensor<2x3xf64> loc("rules.py":12:20)):
        %15 = tg.sin %arg3 : tensor<2x3xf64> loc(#loc4)
        tg.yield %15 : tensor<2x3xf64> loc(#loc4)
      } loc(#loc4)
      tg.yield %14 : tensor<2x3xf64> loc(#loc4)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("rules.py":12:20), %arg3: tensor<2x3xf64> loc("rules.py":12:20), %arg4: tensor<2x3xf64> loc("rules.py":12:20)):
      %12 = tg.linear_map invariants(%arg2) inputs(%arg4) : (tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2x3xf64> {
      ^bb0(%arg5: tensor<2x3xf64> loc("rules.py":12:20), %arg6: tensor<2x3xf64> loc("rules.py":12:20)):
        %13 = tg.cos %arg5 : tensor<2x3xf64> loc(#loc4)
        %14 = tg.mul %arg6, %13 : tensor<2x3xf64> loc(#loc11)
        %15 = tg.constant dense<3.000000e+00> : tensor<f64> loc(#loc4)
        %16 = tg.broadcast_in_dim %15 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc4)
        %17 = tg.mul %14, %16 : tensor<2x3xf64> loc(#loc11)
        tg.yield %17 : tensor<2x3xf64> loc(#loc4)
      }, {
      ^bb0(%arg5: tensor<2x3xf64> loc("rules.py":12:20), %arg6: tensor<2x3xf64> loc("rules.py":12:20)):
        %13 = tg.constant dense<3.000000e+00> : tensor<f64> loc(#loc4)
        %14 = tg.broadcast_in_dim %13 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc4)
        %15 = tg.mul %14, %arg6 : tensor<2x3xf64> loc(#loc4)
        %16 = tg.cos %arg5 : tensor<2x3xf64> loc(#loc4)
        %17 = tg.mul %15, %16 : tensor<2x3xf64> loc(#loc4)
        tg.yield %17 : tensor<2x3xf64> loc(#loc4)
      } loc(#loc4)
      tg.yield %12 : tensor<2x3xf64> loc(#loc4)
    } loc(#loc4)
    %4 = tg.stop_gradient %arg0 : tensor<2x3xf64> loc(#loc6)
    %5 = tg.mul %3, %4 : tensor<2x3xf64> loc(#loc4)
    %6 = tg.add %2, %5 : tensor<2x3xf64> loc(#loc2)
    %7 = tg.sub %arg0, %arg1 : tensor<2x3xf64> loc(#loc7)
    %8 = tg.custom_jvp inputs(%7) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("rules.py":12:56)):
      %12 = tg.abs %arg2 : tensor<2x3xf64> loc(#loc8)
      tg.yield %12 : tensor<2x3xf64> loc(#loc8)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("rules.py":12:56), %arg3: tensor<2x3xf64> loc("rules.py":12:56), %arg4: tensor<2x3xf64> loc("rules.py":12:56)):
      %12 = tg.constant dense<0.000000e+00> : tensor<f64> loc(#loc8)
      %13 = tg.broadcast_in_dim %12 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc8)
      %14 = tg.ge %arg2, %13 : (tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2x3xi1> loc(#loc8)
      %15 = tg.neg %arg4 : tensor<2x3xf64> loc(#loc8)
      %16 = tg.select %14, %arg4, %15 : (tensor<2x3xi1>, tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2x3xf64> loc(#loc8)
      tg.yield %16 : tensor<2x3xf64> loc(#loc8)
    } loc(#loc8)
    %9 = tg.add %6, %8 : tensor<2x3xf64> loc(#loc2)
    %10 = tg.sin %9 : tensor<2x3xf64> loc(#loc9)
    %11 = tg.reduce_sum %10 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc10)
    return %11, %9 : tensor<f64>, tensor<2x3xf64> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("rules.py":12:12)
#loc3 = loc("rules.py":6:21)
#loc5 = loc("rules.py":9:23)
#loc6 = loc("rules.py":12:31)
#loc7 = loc("rules.py":12:64)
#loc9 = loc("rules.py":13:19)
#loc10 = loc("rules.py":13:11)
#loc11 = loc("cotangent of tg.mul"(#loc4))
