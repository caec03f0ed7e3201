// RUN: tangram dump %s | FileCheck %s
// RUN: tangram opt %s --tg-simplify | FileCheck %s

// In format version 1, sorting and each factorization were ops of their own.
// CHECK: tg.version = 2
// CHECK: tg.custom_call "argsort"(%arg0) {count = 3 : i64}
module attributes {tg.version = 1 : i32} {
  func.func @main(%keys: tensor<4xi32>) -> tensor<3xi64> {
    %0 = tg.argsort %keys first 3 : (tensor<4xi32>) -> tensor<3xi64>
    return %0 : tensor<3xi64>
  }
}
