// The ops that check and print stay in a derivative, which is simplified before it is saved.
// RUN: tangram diff %s --mode grad --wrt 0 -o - | tangram run - '[5,6]' 1 2>&1 | FileCheck %s
// CHECK: i is 1
// CHECK: = [0, 1]
// RUN: tangram diff %s --mode grad --wrt 0 -o - | not tangram run - '[5,6]' 2 2>&1 | FileCheck %s --check-prefix=INDEX
// INDEX: error: out of range: it needs an index from 0 to 1, not 2
// RUN: tangram diff %s --mode grad --wrt 0 -o - | not tangram run - '[5,nan]' 1 2>&1 | FileCheck %s --check-prefix=FAILS
// FAILS: error: x has a NaN
// RUN: not tangram dump %s --target cuda --stage fused 2>&1 | FileCheck %s --check-prefix=GPU
// GPU: error: debug_print (tg.print) is not supported on the GPU

module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2xf64>, %i: tensor<i64>) -> tensor<f64> {
    %size = tg.constant dense<2> : tensor<i64>
    %shown = tg.print "i is {}"(%i) after %i : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %nans = tg.ne %x, %x : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
    %checked = tg.check "x has a NaN" if %nans : (tensor<2xi1>) -> tensor<2xi1>
    %0 = tg.gather %x[%i] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<2xf64>, tensor<i64>) -> tensor<f64>
    %1 = tg.check_index %0 if %i below %size else "out of range" {from_end = 0} : (tensor<f64>, tensor<i64>, tensor<i64>) -> tensor<f64>
    return %1 : tensor<f64>
  }
}
