// RUN: tangram opt %s --tg-expand-ops | FileCheck %s --implicit-check-not=tg.next_after

// CHECK-LABEL: func.func @steps_through_bits
// CHECK:         tg.bitcast %arg0 {{.*}} -> tensor<3xi32>
func.func @steps_through_bits(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = tg.next_after %x, %y : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: func.func @blocks_a_long_prefix_scan
// CHECK:         tg.cumsum {{.*}} along 1 : tensor<4x1024xf32>
// CHECK:         tg.cumsum {{.*}} along 0 : tensor<4xf32>
func.func @blocks_a_long_prefix_scan(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %0 = tg.cumsum %x along 0 : tensor<4096xf32>
  return %0 : tensor<4096xf32>
}
