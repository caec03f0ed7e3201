// RUN: tangram opt %s --tg-fuse --tg-settle-carries --tg-reuse-buffers --tg-threads=2 | FileCheck %s

// The negation is written over the first order, which nothing reads again.
// CHECK: %3: i64[200000] workspace, in the memory of %4
// CHECK: = %3[i0]
// CHECK: %4[i0] =
module attributes {tg.version = 2 : i32} {
  func.func @main(%x: tensor<200000xi32>) -> tensor<200000xi64> {
    %0 = tg.custom_call "argsort"(%x) {count = 200000} : (tensor<200000xi32>) -> tensor<200000xi64>
    %1 = tg.neg %0 : tensor<200000xi64>
    %2 = tg.custom_call "argsort"(%1) {count = 200000} : (tensor<200000xi64>) -> tensor<200000xi64>
    return %2 : tensor<200000xi64>
  }
}
