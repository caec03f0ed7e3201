// RUN: tangram opt %s --tg-hoist-invariants | FileCheck %s

// A call that can fail stays, since the loop may never run.
// CHECK:      tg.exp %arg0
// CHECK-NEXT: tg.while
// CHECK-NOT:    tg.exp
// CHECK:        tg.custom_call "extern"
func.func @main(%w: tensor<f32>, %start: tensor<f32>) -> tensor<f32> {
  %0 = tg.while invariants(%w) carries(%start) {max_trips = -1} : (tensor<f32>, tensor<f32>) -> tensor<f32> {
  ^bb0(%rate: tensor<f32>, %y: tensor<f32>):
    %step = tg.exp %rate : tensor<f32>
    %found = tg.custom_call "extern"(%step) {symbol = "f", vectorized = 0, speculative = 0} : (tensor<f32>) -> tensor<f32>
    %next = tg.add %y, %found : tensor<f32>
    tg.yield %next : tensor<f32>
  }, {
  ^bb0(%rate: tensor<f32>, %y: tensor<f32>):
    %more = tg.lt %y, %rate : (tensor<f32>, tensor<f32>) -> tensor<i1>
    tg.yield %more : tensor<i1>
  }
  return %0 : tensor<f32>
}
