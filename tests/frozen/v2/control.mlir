#loc1 = loc("tests/frozen/freeze.cc":176:14)
#loc3 = loc("tests/frozen/freeze.cc":116:28)
#loc7 = loc("tests/frozen/freeze.cc":117:24)
#loc10 = loc("tests/frozen/freeze.cc":119:7)
#loc13 = loc("tests/frozen/freeze.cc":124:11)
#loc15 = loc("tests/frozen/freeze.cc":125:11)
#loc20 = loc("tests/frozen/freeze.cc":127:20)
module attributes {tg.version = 2 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"} loc("tests/frozen/freeze.cc":176:14), %arg1: tensor<2x3xf64> {tg.name = "y"} loc("tests/frozen/freeze.cc":176:14)) -> (tensor<f64> {tg.name = "result[0]"}, tensor<3xf64> {tg.name = "result[1]"}, tensor<2x3xf64> {tg.name = "result[2]"}, tensor<2x3xf64> {tg.name = "result[3]"}, tensor<2x3xf64> {tg.name = "result[4]"}, tensor<2x3xf64> {tg.name = "result[5]"}, tensor<2x3xf64> {tg.name = "result[6]"}, tensor<2x3xf64> {tg.name = "result[7]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64> loc(#loc1)
    %1 = tg.slice %arg1 from [1, 0] to [2, 3] by [1, 1] : (tensor<2x3xf64>) -> tensor<1x3xf64> loc(#loc2)
    %2 = tg.reshape %1 : (tensor<1x3xf64>) -> tensor<3xf64> loc(#loc2)
    %3:2 = tg.scan invariants(%arg1) carries(%2) inputs(%arg0) {length = 2 : i64, reverse = 1 : i64} : (tensor<2x3xf64>, tensor<3xf64>, tensor<2x3xf64>) -> (tensor<3xf64>, tensor<2x3xf64>) {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":116:28), %arg3: tensor<3xf64> loc("tests/frozen/freeze.cc":116:28), %arg4: tensor<3xf64> loc("tests/frozen/freeze.cc":116:28)):
      %35 = tg.sin %arg3 : tensor<3xf64> loc(#loc4)
      %36 = tg.mul %35, %arg4 : tensor<3xf64> loc(#loc5)
      %37 = tg.slice %arg2 from [0, 0] to [1, 3] by [1, 1] : (tensor<2x3xf64>) -> tensor<1x3xf64> loc(#loc6)
      %38 = tg.reshape %37 : (tensor<1x3xf64>) -> tensor<3xf64> loc(#loc6)
      %39 = tg.add %36, %38 : tensor<3xf64> loc(#loc5)
      tg.yield %39, %arg3 : tensor<3xf64>, tensor<3xf64> loc(#loc3)
    } loc(#loc3)
    %4 = tg.custom_jvp inputs(%arg0) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24)):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64> loc(#loc8)
      tg.yield %35 : tensor<2x3xf64> loc(#loc7)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24), %arg4: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24)):
      %35 = tg.constant dense<2.000000e+00> : tensor<f64> loc(#loc9)
      %36 = tg.broadcast_in_dim %35 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc9)
      %37 = tg.mul %36, %arg4 : tensor<2x3xf64> loc(#loc9)
      tg.yield %37 : tensor<2x3xf64> loc(#loc7)
    } loc(#loc7)
    %5 = tg.custom_jvp inputs(%arg1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64> loc(#loc11)
      tg.yield %35 : tensor<2x3xf64> loc(#loc10)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7), %arg4: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
      %35 = tg.linear_map inputs(%arg4) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
      ^bb0(%arg5: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64> loc(#loc12)
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc12)
        %38 = tg.mul %arg5, %37 : tensor<2x3xf64> loc(#loc26)
        tg.yield %38 : tensor<2x3xf64> loc(#loc10)
      }, {
      ^bb0(%arg5: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64> loc(#loc12)
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc12)
        %38 = tg.mul %37, %arg5 : tensor<2x3xf64> loc(#loc12)
        tg.yield %38 : tensor<2x3xf64> loc(#loc10)
      } loc(#loc10)
      tg.yield %35 : tensor<2x3xf64> loc(#loc10)
    } loc(#loc10)
    %6 = tg.checkpoint invariants(%arg0) {recomputes = 0 : i64} : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":124:11)):
      %35 = tg.exp %arg2 : tensor<2x3xf64> loc(#loc14)
      tg.yield %35 : tensor<2x3xf64> loc(#loc13)
    } loc(#loc13)
    %7 = tg.while carries(%arg0) {max_trips = 9 : i64} : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":125:11)):
      %35 = tg.constant dense<2.000000e+00> : tensor<f64> loc(#loc9)
      %36 = tg.broadcast_in_dim %35 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc9)
      %37 = tg.mul %arg2, %36 : tensor<2x3xf64> loc(#loc16)
      tg.yield %37 : tensor<2x3xf64> loc(#loc15)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":125:11)):
      %35 = tg.reduce_sum %arg2 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc17)
      %36 = tg.constant dense<2.000000e+01> : tensor<f64> loc(#loc18)
      %37 = tg.lt %35, %36 : (tensor<f64>, tensor<f64>) -> tensor<i1> loc(#loc18)
      tg.yield %37 : tensor<i1> loc(#loc15)
    } loc(#loc15)
    %8 = tg.reduce_sum %arg1 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc19)
    %9 = tg.gt %8, %0 : (tensor<f64>, tensor<f64>) -> tensor<i1> loc(#loc20)
    %10 = tg.convert %9 : (tensor<i1>) -> tensor<i32> loc(#loc20)
    %11 = tg.switch invariants(%arg0, %arg1) inputs(%10) : (tensor<2x3xf64>, tensor<2x3xf64>, tensor<i32>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":127:20), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":127:20)):
      %35 = tg.add %arg2, %arg3 : tensor<2x3xf64> loc(#loc21)
      tg.yield %35 : tensor<2x3xf64> loc(#loc20)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":127:20), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":127:20)):
      %35 = tg.mul %arg2, %arg3 : tensor<2x3xf64> loc(#loc22)
      tg.yield %35 : tensor<2x3xf64> loc(#loc20)
    } loc(#loc20)
    %12 = tg.custom_jvp inputs(%arg0) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24)):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64> loc(#loc8)
      tg.yield %35 : tensor<2x3xf64> loc(#loc7)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24), %arg4: tensor<2x3xf64> loc("tests/frozen/freeze.cc":117:24)):
      %35 = tg.constant dense<2.000000e+00> : tensor<f64> loc(#loc9)
      %36 = tg.broadcast_in_dim %35 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc9)
      %37 = tg.mul %36, %arg4 : tensor<2x3xf64> loc(#loc9)
      tg.yield %37 : tensor<2x3xf64> loc(#loc7)
    } loc(#loc7)
    %13 = tg.custom_jvp inputs(%arg1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
      %35 = tg.mul %arg2, %arg2 : tensor<2x3xf64> loc(#loc11)
      tg.yield %35 : tensor<2x3xf64> loc(#loc10)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7), %arg4: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
      %35 = tg.linear_map inputs(%arg4) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
      ^bb0(%arg5: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64> loc(#loc12)
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc12)
        %38 = tg.mul %arg5, %37 : tensor<2x3xf64> loc(#loc26)
        tg.yield %38 : tensor<2x3xf64> loc(#loc10)
      }, {
      ^bb0(%arg5: tensor<2x3xf64> loc("tests/frozen/freeze.cc":119:7)):
        %36 = tg.constant dense<3.000000e+00> : tensor<f64> loc(#loc12)
        %37 = tg.broadcast_in_dim %36 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc12)
        %38 = tg.mul %37, %arg5 : tensor<2x3xf64> loc(#loc12)
        tg.yield %38 : tensor<2x3xf64> loc(#loc10)
      } loc(#loc10)
      tg.yield %35 : tensor<2x3xf64> loc(#loc10)
    } loc(#loc10)
    %14 = tg.sin %3#0 : tensor<3xf64> loc(#loc23)
    %15 = tg.reduce_sum %14 over [0] : (tensor<3xf64>) -> tensor<f64> loc(#loc24)
    %16 = tg.add %0, %15 : tensor<f64> loc(#loc25)
    %17 = tg.sin %3#1 : tensor<2x3xf64> loc(#loc23)
    %18 = tg.reduce_sum %17 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc24)
    %19 = tg.add %16, %18 : tensor<f64> loc(#loc25)
    %20 = tg.sin %12 : tensor<2x3xf64> loc(#loc23)
    %21 = tg.reduce_sum %20 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc24)
    %22 = tg.add %19, %21 : tensor<f64> loc(#loc25)
    %23 = tg.sin %13 : tensor<2x3xf64> loc(#loc23)
    %24 = tg.reduce_sum %23 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc24)
    %25 = tg.add %22, %24 : tensor<f64> loc(#loc25)
    %26 = tg.sin %6 : tensor<2x3xf64> loc(#loc23)
    %27 = tg.reduce_sum %26 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc24)
    %28 = tg.add %25, %27 : tensor<f64> loc(#loc25)
    %29 = tg.sin %7 : tensor<2x3xf64> loc(#loc23)
    %30 = tg.reduce_sum %29 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc24)
    %31 = tg.add %28, %30 : tensor<f64> loc(#loc25)
    %32 = tg.sin %11 : tensor<2x3xf64> loc(#loc23)
    %33 = tg.reduce_sum %32 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc24)
    %34 = tg.add %31, %33 : tensor<f64> loc(#loc25)
    return %34, %3#0, %3#1, %4, %5, %6, %7, %11 : tensor<f64>, tensor<3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x3xf64> loc(#loc1)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
#loc2 = loc("tests/frozen/freeze.cc":116:45)
#loc4 = loc("tests/frozen/freeze.cc":115:64)
#loc5 = loc("tests/frozen/freeze.cc":115:60)
#loc6 = loc("tests/frozen/freeze.cc":115:81)
#loc8 = loc("tests/frozen/freeze.cc":117:56)
#loc9 = loc("tests/frozen/freeze.cc":117:90)
#loc11 = loc("tests/frozen/freeze.cc":119:39)
#loc12 = loc("tests/frozen/freeze.cc":119:74)
#loc14 = loc("tests/frozen/freeze.cc":124:47)
#loc16 = loc("tests/frozen/freeze.cc":125:76)
#loc17 = loc("tests/frozen/freeze.cc":125:47)
#loc18 = loc("tests/frozen/freeze.cc":125:43)
#loc19 = loc("tests/frozen/freeze.cc":127:24)
#loc21 = loc("tests/frozen/freeze.cc":127:68)
#loc22 = loc("tests/frozen/freeze.cc":127:45)
#loc23 = loc("tests/frozen/freeze.cc":166:56)
#loc24 = loc("tests/frozen/freeze.cc":166:52)
#loc25 = loc("tests/frozen/freeze.cc":166:48)
#loc26 = loc("cotangent of tg.mul"(#loc12))
