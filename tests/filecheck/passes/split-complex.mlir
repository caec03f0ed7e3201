// RUN: tangram opt %s --tg-split-complex | FileCheck %s --implicit-check-not='complex<'
// RUN: not tangram opt %s --tg-split-complex --tg-linearize 2>&1 | FileCheck %s --check-prefix=LATE
// RUN: not tangram opt %s --tg-split-complex --tg-legalize-calls 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: error: the call of dft_r2c has `split` or `interleaved`

// CHECK-LABEL:   func.func @multiplies(%arg0: tensor<5x2xf32>, %arg1: tensor<5x2xf32>) -> tensor<5x2xf32>
// CHECK-COUNT-4:   tg.mul {{.*}} : tensor<5xf32>
func.func @multiplies(%a: tensor<5xcomplex<f32>>, %b: tensor<5xcomplex<f32>>) -> tensor<5xcomplex<f32>> {
  %0 = tg.mul %a, %b : tensor<5xcomplex<f32>>
  return %0 : tensor<5xcomplex<f32>>
}

// CHECK-LABEL: func.func @passes_parts_apart
// CHECK:         tg.custom_call "dft_r2c"(%arg0) {{.*}}split = array<i64: 1>{{.*}} -> (tensor<5xf32>, tensor<5xf32>)
func.func @passes_parts_apart(%x: tensor<8xf32>) -> tensor<5xcomplex<f32>> {
  %0 = tg.custom_call "dft_r2c"(%x) {axis = 0} : (tensor<8xf32>) -> tensor<5xcomplex<f32>>
  return %0 : tensor<5xcomplex<f32>>
}
