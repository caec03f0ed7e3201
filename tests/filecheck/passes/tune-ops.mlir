// RUN: tangram opt %s --tg-tune-ops | FileCheck %s

// CHECK-LABEL: func.func @blocks_a_long_sum
// CHECK:         tg.reduce_sum {{.*}} : (tensor<2x16x4096x8xf32>) -> tensor<2x16x8xf32>
// CHECK-NEXT:    tg.reduce_sum {{.*}} -> tensor<2x8xf32>
func.func @blocks_a_long_sum(%x: tensor<2x65536x8xf32>) -> tensor<2x8xf32> {
  %0 = tg.reduce_sum %x over [1] : (tensor<2x65536x8xf32>) -> tensor<2x8xf32>
  return %0 : tensor<2x8xf32>
}

// CHECK-LABEL: func.func @leaves_a_long_row_to_its_routine
// CHECK-NEXT:    tg.reduce_sum %arg0
// CHECK-NEXT:    return
func.func @leaves_a_long_row_to_its_routine(%x: tensor<2x65536xf32>) -> tensor<2xf32> {
  %0 = tg.reduce_sum %x over [1] : (tensor<2x65536xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func.func @converts_only_what_is_read
// CHECK-NEXT:    %0 = tg.gather %arg0
// CHECK-NEXT:    tg.convert %0 : (tensor<3xi8>) -> tensor<3xf32>
func.func @converts_only_what_is_read(%table: tensor<900xi8>, %rows: tensor<3xi32>) -> tensor<3xf32> {
  %0 = tg.convert %table : (tensor<900xi8>) -> tensor<900xf32>
  %1 = tg.gather %0[%rows] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<900xf32>, tensor<3xi32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
