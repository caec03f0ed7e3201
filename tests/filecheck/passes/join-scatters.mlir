// RUN: tangram opt %s --tg-join-scatters | FileCheck %s

// CHECK-LABEL: func.func @joins_long_ones
// CHECK:         tg.scatter_add %arg0, {{.*}} : (tensor<90xf32>, tensor<9000x2xf32>, tensor<9000x2xi32>)
// CHECK-NEXT:    return
func.func @joins_long_ones(%t: tensor<90xf32>, %u: tensor<9000xf32>, %i: tensor<9000xi32>, %j: tensor<9000xi32>) -> tensor<90xf32> {
  %0 = tg.scatter_add %t, %u[%i] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<90xf32>, tensor<9000xf32>, tensor<9000xi32>) -> tensor<90xf32>
  %1 = tg.scatter_add %0, %u[%j] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<90xf32>, tensor<9000xf32>, tensor<9000xi32>) -> tensor<90xf32>
  return %1 : tensor<90xf32>
}

// CHECK-LABEL:   func.func @leaves_short_ones
// CHECK-COUNT-2:   tg.scatter_add
func.func @leaves_short_ones(%t: tensor<90xf32>, %u: tensor<9xf32>, %i: tensor<9xi32>, %j: tensor<9xi32>) -> tensor<90xf32> {
  %0 = tg.scatter_add %t, %u[%i] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<90xf32>, tensor<9xf32>, tensor<9xi32>) -> tensor<90xf32>
  %1 = tg.scatter_add %0, %u[%j] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<90xf32>, tensor<9xf32>, tensor<9xi32>) -> tensor<90xf32>
  return %1 : tensor<90xf32>
}

// CHECK-LABEL:   func.func @leaves_one_that_is_read
// CHECK-COUNT-2:   tg.scatter_add {{.*}} tensor<9000xi32>)
func.func @leaves_one_that_is_read(%t: tensor<90xf32>, %u: tensor<9000xf32>, %i: tensor<9000xi32>, %j: tensor<9000xi32>) -> (tensor<90xf32>, tensor<90xf32>) {
  %0 = tg.scatter_add %t, %u[%i] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<90xf32>, tensor<9000xf32>, tensor<9000xi32>) -> tensor<90xf32>
  %1 = tg.scatter_add %0, %u[%j] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<90xf32>, tensor<9000xf32>, tensor<9000xi32>) -> tensor<90xf32>
  return %0, %1 : tensor<90xf32>, tensor<90xf32>
}
