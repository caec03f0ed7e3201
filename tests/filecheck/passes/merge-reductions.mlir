// RUN: tangram opt %s --tg-merge-reductions | FileCheck %s

// The first two share a message, across the product. The third needs one of them, and the last is
// large.
// CHECK: tg.concatenate
// CHECK: tg.custom_call "all_sum"({{.*}} -> tensor<5xf64>
// CHECK: tg.mul
// CHECK: tg.custom_call "all_sum"({{.*}} -> tensor<9000xf64>
// CHECK: tg.custom_call "all_sum"({{.*}} -> tensor<2xf64>
// CHECK-NOT: tg.custom_call
func.func @main(%a: tensor<2xf64>, %b: tensor<3xf64>, %c: tensor<9000xf64>) -> (tensor<3xf64>, tensor<2xf64>, tensor<9000xf64>) {
  %0 = tg.custom_call "all_sum"(%a) : (tensor<2xf64>) -> tensor<2xf64>
  %1 = tg.mul %0, %a : tensor<2xf64>
  %2 = tg.custom_call "all_sum"(%b) : (tensor<3xf64>) -> tensor<3xf64>
  %3 = tg.custom_call "all_sum"(%1) : (tensor<2xf64>) -> tensor<2xf64>
  %4 = tg.custom_call "all_sum"(%c) : (tensor<9000xf64>) -> tensor<9000xf64>
  return %2, %3, %4 : tensor<3xf64>, tensor<2xf64>, tensor<9000xf64>
}
