// RUN: for f in unknown types result attribute operands body recursive half absent; do not tangram dump %s --entry $f; done 2>&1 | FileCheck %s
// RUN: not tangram dump %s 2>&1 | FileCheck %s --check-prefix=ENTRY
// RUN: sed 's/stablehlo.subtract/stablehlo.cbrt/' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=PRETTY

// ENTRY: refused.mlir: error: there is no @main; name one of @unknown, @types,

func.func @unknown(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: refused.mlir:[[@LINE+1]]:8: error: the op stablehlo.fft is not supported
  %0 = "stablehlo.fft"(%x) {fft_type = #stablehlo<fft_type FFT>} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @types(%x: tensor<4xf32>, %y: tensor<3xf32>) -> tensor<4xf32> {
  // CHECK: refused.mlir:[[@LINE+1]]:8: error: stablehlo.add needs operands of one shape, not f32[4] and f32[3]
  %0 = stablehlo.add %x, %y : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @result(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: refused.mlir:[[@LINE+1]]:8: error: stablehlo.slice gives f32[2], not f32[4]
  %0 = stablehlo.slice %x [0:4:2] : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @attribute(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: error: stablehlo.transpose lacks the attribute `permutation`
  %0 = stablehlo.transpose %x : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @operands(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: error: stablehlo.multiply takes 2 operands, not 1
  %0 = stablehlo.multiply %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @body(%x: tensor<4xf32>, %c: tensor<f32>) -> tensor<f32> {
  // CHECK: error: stablehlo.reduce is supported only with one add, multiply, maximum or minimum as its body
  %0 = stablehlo.reduce(%x init: %c) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
   reducer(%a: tensor<f32>, %b: tensor<f32>) {
    // PRETTY: <stdin>:[[@LINE+1]]:10: error: the op stablehlo.cbrt is not supported
    %1 = stablehlo.subtract %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }
  return %0 : tensor<f32>
}

func.func @recursive(%x: tensor<f32>) -> tensor<f32> {
  // CHECK: error: @recursive calls itself; recursion is not supported
  %0 = call @recursive(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK: refused.mlir:[[@LINE+1]]:1: error: the element type bf16 is not supported
func.func @half(%x: tensor<bf16>) -> tensor<bf16> {
  return %x : tensor<bf16>
}

// CHECK: error: there is no function @absent, only @unknown,
