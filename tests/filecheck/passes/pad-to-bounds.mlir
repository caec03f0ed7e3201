// RUN: tangram opt %s --tg-pad-to-bounds | FileCheck %s --implicit-check-not=tg.extents

// The maximum runs over the bound, with its identity past the size.
// CHECK: tg.constant dense<0xFF800000>
// CHECK: tg.select
// CHECK: tg.reduce_max {{.*}} : (tensor<8xf32>) -> tensor<f32>
func.func @main(%x: tensor<8xf32>, %n: tensor<i64>) -> tensor<f32> {
  %0 = tg.dynamic_truncate %x, %n along 0 : (tensor<8xf32>, tensor<i64>) -> tensor<?xf32, #tg.extents<"min(#1, 8)">>
  %1 = tg.reduce_max %0 over [0] : (tensor<?xf32, #tg.extents<"min(#1, 8)">>) -> tensor<f32>
  return %1 : tensor<f32>
}
