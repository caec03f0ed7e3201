// RUN: tangram diff %s --mode vjp -o - | tangram opt - --tg-find-convolutions --tg-target=cuda | FileCheck %s
// RUN: tangram diff %s --mode vjp -o - | tangram opt - --tg-find-convolutions | FileCheck %s --check-prefix=CPU
// RUN: tangram dump %s --stage optimized --target cuda | not tangram dump - --stage fused 2>&1 | FileCheck %s --check-prefix=REFUSED

// cuDNN supplies the padding, and never computes its cotangent.
// CHECK-NOT: tg.pad
// CHECK-DAG: "cudnn_convolution"{{.*}}padding = array<i64: 1, 1>, result = "output", stride = array<i64: 2, 2>{{.*}} -> tensor<4x8x16x16xf32>
// CHECK-DAG: "cudnn_convolution"{{.*}}padding = array<i64: 1, 1>, result = "input", stride = array<i64: 2, 2>{{.*}} -> tensor<4x8x32x32xf32>
// CHECK-DAG: "cudnn_convolution"{{.*}}padding = array<i64: 1, 1>, result = "kernel", stride = array<i64: 2, 2>{{.*}} -> tensor<8x8x3x3xf32>
// CPU-NOT: cudnn
// CPU:     tg.scatter_add
// REFUSED: cudnn_convolution is only for the GPU's passes
func.func @main(%x: tensor<4x8x32x32xf32>, %k: tensor<8x8x3x3xf32>) -> tensor<4x8x16x16xf32> {
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {stride = [2, 2], pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<4x8x32x32xf32>, tensor<8x8x3x3xf32>) -> tensor<4x8x16x16xf32>
  return %0 : tensor<4x8x16x16xf32>
}
