// Symbolic and bounded extents are saved and differentiated, and get their sizes when they run.
// RUN: tangram diff %s --mode grad -o "$TEST_TMPDIR/grad.mlirbc"
// RUN: tangram dump "$TEST_TMPDIR/grad.mlirbc" | FileCheck %s
// RUN: not tangram dump %s --stage fused 2>&1 | FileCheck %s --check-prefix=STATIC

// RUN: sed 's/^  func.func @main(/&%y: tensor<?xf32, #tg.extents<"rank">>, /' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=CLASH
// CLASH: error: the extents rank and rank<=8 share a name

// CHECK: -> tensor<?x?x3xf32, #tg.extents<"batch", "rank" max 8>>
// CHECK: tg.cos
// CHECK: tg.pad
// STATIC: error: cannot run on f32[batch, rank<=8, 3]: only static extents run

#named = #tg.extents<"batch", "rank" max 8>
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<?x?x3xf32, #named>) -> tensor<f32> {
    %0 = tg.slice %x from [0, 0, 1] to [9223372036854775807, 9223372036854775807, 3] by [1, 1, 1] : (tensor<?x?x3xf32, #named>) -> tensor<?x?x2xf32, #named>
    %1 = tg.sin %0 : tensor<?x?x2xf32, #named>
    %2 = tg.reduce_sum %1 over [0, 1, 2] : (tensor<?x?x2xf32, #named>) -> tensor<f32>
    return %2 : tensor<f32>
  }
}
