// RUN: tangram dump %s --entry lookup --stage fused --threads 1 | FileCheck %s --check-prefix=LOOKUP
// RUN: tangram diff %s --entry lookup --mode grad -o - | tangram dump - --stage fused --threads 1 | FileCheck %s --check-prefix=SLOPE
// RUN: tangram dump %s --entry mixed --stage optimized | FileCheck %s --check-prefix=MIXED --implicit-check-not='complex<'

module attributes {tg.version = 1 : i32} {
  // A gather is a load inside the kernel that uses it, and so is a scatter's update.
  // LOOKUP:      routine1 over [50, 64], {{.*}} gather exp reduce_sum
  // LOOKUP-NEXT:   reads argument1, argument0
  // SLOPE: gather exp scatter_add
  func.func @lookup(%table: tensor<1000x64xf32>, %rows: tensor<50xi32>) -> tensor<f32> {
    %0 = tg.broadcast_in_dim %rows [0] : (tensor<50xi32>) -> tensor<50x64xi32>
    %1 = tg.gather %table[%0] on [0] axes [1] follow [1] by [1] {clamps = 1, unique = 0} : (tensor<1000x64xf32>, tensor<50x64xi32>) -> tensor<50x64xf32>
    %2 = tg.exp %1 : tensor<50x64xf32>
    %3 = tg.reduce_sum %2 over [0, 1] : (tensor<50x64xf32>) -> tensor<f32>
    return %3 : tensor<f32>
  }

  // MIXED:     func.func @main(%arg0: tensor<8x2xf32>, %arg1: tensor<8xbf16>) -> (tensor<8x2xf32>, tensor<bf16>)
  // MIXED-DAG: tg.neg {{.*}} : tensor<8xf32>
  // MIXED-DAG: tg.reduce_sum {{.*}} -> tensor<f32>
  func.func @mixed(%z: tensor<8xcomplex<f32>>, %h: tensor<8xbf16>) -> (tensor<8xcomplex<f32>>, tensor<bf16>) {
    %0 = tg.conj %z : tensor<8xcomplex<f32>>
    %1 = tg.reduce_sum %h over [0] : (tensor<8xbf16>) -> tensor<bf16>
    return %0, %1 : tensor<8xcomplex<f32>>, tensor<bf16>
  }
}
