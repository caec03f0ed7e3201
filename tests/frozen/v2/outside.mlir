#loc1 = loc("tests/frozen/freeze.cc":176:14)
#loc3 = loc("tests/frozen/freeze.cc":149:11)
module attributes {tg.version = 2 : i32} {
  func.func @main(%arg0: tensor<2x3xf64> {tg.name = "x"} loc("tests/frozen/freeze.cc":176:14), %arg1: tensor<2x3xf64> {tg.name = "y"} loc("tests/frozen/freeze.cc":176:14)) -> (tensor<f64> {tg.name = "result[0]"}, tensor<2x3xf64> {tg.name = "result[1]"}) {
    %0 = tg.constant dense<0.000000e+00> : tensor<f64> loc(#loc1)
    %1 = tg.mul %arg0, %arg1 : tensor<2x3xf64> loc(#loc2)
    %2 = tg.custom_jvp inputs(%1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11)):
      %7 = tg.custom_call "extern"(%arg2) {speculative = 0 : i64, symbol = "twice", vectorized = 0 : i64} : (tensor<2x3xf64>) -> tensor<2x3xf64> loc(#loc4)
      tg.yield %7 : tensor<2x3xf64> loc(#loc3)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11), %arg4: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11)):
      %7 = tg.constant dense<2.000000e+00> : tensor<f64> loc(#loc5)
      %8 = tg.broadcast_in_dim %7 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc5)
      %9 = tg.mul %8, %arg4 : tensor<2x3xf64> loc(#loc5)
      tg.yield %9 : tensor<2x3xf64> loc(#loc3)
    } loc(#loc3)
    %3 = tg.custom_jvp inputs(%1) : (tensor<2x3xf64>) -> tensor<2x3xf64> {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11)):
      %7 = tg.custom_call "extern"(%arg2) {speculative = 0 : i64, symbol = "twice", vectorized = 0 : i64} : (tensor<2x3xf64>) -> tensor<2x3xf64> loc(#loc4)
      tg.yield %7 : tensor<2x3xf64> loc(#loc3)
    }, {
    ^bb0(%arg2: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11), %arg3: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11), %arg4: tensor<2x3xf64> loc("tests/frozen/freeze.cc":149:11)):
      %7 = tg.constant dense<2.000000e+00> : tensor<f64> loc(#loc5)
      %8 = tg.broadcast_in_dim %7 [] : (tensor<f64>) -> tensor<2x3xf64> loc(#loc5)
      %9 = tg.mul %8, %arg4 : tensor<2x3xf64> loc(#loc5)
      tg.yield %9 : tensor<2x3xf64> loc(#loc3)
    } loc(#loc3)
    %4 = tg.sin %3 : tensor<2x3xf64> loc(#loc6)
    %5 = tg.reduce_sum %4 over [0, 1] : (tensor<2x3xf64>) -> tensor<f64> loc(#loc7)
    %6 = tg.add %0, %5 : tensor<f64> loc(#loc8)
    return %6, %2 : tensor<f64>, tensor<2x3xf64> loc(#loc1)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
#loc2 = loc("tests/frozen/freeze.cc":149:90)
#loc4 = loc("tests/frozen/freeze.cc":149:26)
#loc5 = loc("tests/frozen/freeze.cc":149:79)
#loc6 = loc("tests/frozen/freeze.cc":166:56)
#loc7 = loc("tests/frozen/freeze.cc":166:52)
#loc8 = loc("tests/frozen/freeze.cc":166:48)
