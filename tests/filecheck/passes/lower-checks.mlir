// RUN: tangram opt %s --tg-lower-checks | FileCheck %s

// CHECK:      %[[ANY:.*]] = tg.reduce_max %arg1 over [0]
// CHECK-NEXT: %[[NONE:.*]] = tg.not %[[ANY]]
// CHECK-NEXT: tg.require %{{.*}} if %[[NONE]] else "too small"
func.func @main(%x: tensor<3xf32>, %fails: tensor<3xi1>) -> tensor<3xf32> {
  %0 = tg.check "too small" if %fails : (tensor<3xi1>) -> tensor<3xi1>
  return %x : tensor<3xf32>
}
