// Symbolic and bounded extents are saved and differentiated, and get their sizes when they run.
// RUN: tangram diff %s --mode grad -o "$TEST_TMPDIR/grad.mlirbc"
// RUN: tangram dump "$TEST_TMPDIR/grad.mlirbc" | FileCheck %s
// RUN: not tangram dump %s --stage fused 2>&1 | FileCheck %s --check-prefix=UNBOUND
// RUN: tangram run "$TEST_TMPDIR/grad.mlirbc" '[[[0,0,0],[0,0,0]]]' | FileCheck %s --check-prefix=VALUES
// RUN: for bad in '#1' 'min(#1' 'a%b' 4; do sed "s/min(#1, 8)/$bad/" %s | not tangram dump - 2>&1; done | FileCheck %s --check-prefix=SPELLING

// CHECK: -> tensor<?x?x3xf32, #tg.extents<"batch", "min(#1, 8)">>
// CHECK: tg.cos
// CHECK: tg.dynamic_truncate
// UNBOUND: error: the extent batch has no size
// VALUES: f32[1, 2, 3]
// VALUES-SAME{LITERAL}: [[[0, 1, 1], [0, 1, 1]]]
// SPELLING: the extent #1 needs a bound
// SPELLING: `min(#1` is no extent
// SPELLING: `a%b` is no extent
// SPELLING: has a `?` for the static extent 4

#named = #tg.extents<"batch", "min(#1, 8)">
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<?x?x3xf32, #named>) -> tensor<f32> {
    %0 = tg.slice %x from [0, 0, 1] to [9223372036854775807, 9223372036854775807, 3] by [1, 1, 1] : (tensor<?x?x3xf32, #named>) -> tensor<?x?x2xf32, #named>
    %1 = tg.sin %0 : tensor<?x?x2xf32, #named>
    %2 = tg.reduce_sum %1 over [0, 1, 2] : (tensor<?x?x2xf32, #named>) -> tensor<f32>
    return %2 : tensor<f32>
  }
}
