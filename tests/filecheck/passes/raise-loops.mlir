// RUN: tangram opt %s --tg-raise-loops | FileCheck %s --implicit-check-not=tg.while

// CHECK: tg.scan {{.*}} {length = 5 : i64, reverse = 0 : i64}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %two = tg.constant dense<2> : tensor<i32>
  %0:2 = tg.while carries(%two, %x) {max_trips = -1} : (tensor<i32>, tensor<f32>) -> (tensor<i32>, tensor<f32>) {
  ^bb0(%i: tensor<i32>, %y: tensor<f32>):
    %one = tg.constant dense<1> : tensor<i32>
    %next = tg.add %i, %one : tensor<i32>
    %z = tg.sin %y : tensor<f32>
    tg.yield %next, %z : tensor<i32>, tensor<f32>
  }, {
  ^bb0(%i: tensor<i32>, %y: tensor<f32>):
    %end = tg.constant dense<7> : tensor<i32>
    %more = tg.lt %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tg.yield %more : tensor<i1>
  }
  return %0#1 : tensor<f32>
}
