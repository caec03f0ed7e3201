// RUN: tangram diff %s --mode vjp --wrt 0 -o - | tangram opt - --tg-transpose-windows | FileCheck %s
// RUN: tangram diff %s --entry strided --mode vjp --wrt 0 -o - | tangram opt - --tg-transpose-windows | FileCheck %s --check-prefix=STRIDED

// The kernel is flipped, and the padding of the input's cotangent is never computed. If a weight
// is not finite, its terms on the padding are masked.
// CHECK:      tg.dot_general
// CHECK:      tg.is_finite
// CHECK:      tg.switch
// CHECK:        tg.reverse {{.*}} along [3, 4]
// CHECK-NEXT:   tg.dot_general {{.*}} -> tensor<1x1x32x32x8xf32>
// CHECK:        tg.select
// CHECK:        tg.reduce_sum
// CHECK-NOT:  tg.scatter_add
func.func @main(%x: tensor<1x8x32x32xf32>, %k: tensor<8x8x3x3xf32>) -> tensor<1x8x32x32xf32> {
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x32x32xf32>, tensor<8x8x3x3xf32>) -> tensor<1x8x32x32xf32>
  return %0 : tensor<1x8x32x32xf32>
}

// As a convolution, three quarters of its terms would be zeros.
// STRIDED: tg.scatter_add
func.func @strided(%x: tensor<1x8x32x32xf32>, %k: tensor<8x8x3x3xf32>) -> tensor<1x8x16x16xf32> {
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {stride = [2, 2], pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x32x32xf32>, tensor<8x8x3x3xf32>) -> tensor<1x8x16x16xf32>
  return %0 : tensor<1x8x16x16xf32>
}
