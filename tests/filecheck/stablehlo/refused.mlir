// RUN: for f in unknown types result attribute operands comparator dimensions recursive quarter kind groups full_svd absent; do not tangram dump %s --entry $f; done 2>&1 | FileCheck %s
// RUN: not tangram dump %s 2>&1 | FileCheck %s --check-prefix=ENTRY
// RUN: sed 's/stablehlo.divide/stablehlo.rng/' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=PRETTY

// ENTRY: refused.mlir: error: there is no @main; name one of @unknown, @types,

func.func @unknown(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: refused.mlir:[[@LINE+1]]:8: error: the op stablehlo.all_gather is not supported
  %0 = "stablehlo.all_gather"(%x) {all_gather_dim = 0 : i64} : (tensor<4xf32>) -> tensor<4xf32>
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

func.func @body(%x: tensor<4xf32>, %i: tensor<1x1xi32>, %u: tensor<1xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.scatter"(%x, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    // PRETTY: <stdin>:[[@LINE+1]]:10: error: the op stablehlo.rng is not supported
    %1 = stablehlo.divide %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<4xf32>, tensor<1x1xi32>, tensor<1xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @comparator(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: error: stablehlo.sort is supported only with a comparator that orders keys by LT or GT
  %0 = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.negate %b : tensor<f32>
    %2 = stablehlo.compare LT, %a, %1 : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  }) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @dimensions(%x: tensor<4x2xf32>, %i: tensor<3x1xi32>) -> tensor<3xf32> {
  // CHECK: error: stablehlo.gather has dimension numbers that do not fit f32[4, 2], i32[3, 1] and f32[3]
  %0 = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<4x2xf32>, tensor<3x1xi32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

func.func @recursive(%x: tensor<f32>) -> tensor<f32> {
  // CHECK: error: @recursive calls itself; recursion is not supported
  %0 = call @recursive(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK: refused.mlir:[[@LINE+1]]:1: error: the element type f8E5M2 is not supported
func.func @quarter(%x: tensor<f8E5M2>) -> tensor<f8E5M2> {
  return %x : tensor<f8E5M2>
}

func.func @kind(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: error: stablehlo.reverse has an attribute `dimensions` of the wrong kind
  %0 = "stablehlo.reverse"(%x) {dimensions = dense<0> : tensor<1xi64>} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @groups(%x: tensor<0x4xf32>, %k: tensor<0x4xf32>) -> tensor<0x0xf32> {
  // CHECK: error: stablehlo.convolution cannot split the batch of f32[0, 4] into 4611686018427387904 groups
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, f]x[o, i]->[b, f], window = {} {batch_group_count = 4611686018427387904 : i64} : (tensor<0x4xf32>, tensor<0x4xf32>) -> tensor<0x0xf32>
  return %0 : tensor<0x0xf32>
}

func.func @full_svd(%a: tensor<20000x2xf32>) -> tensor<2xf32> {
  // CHECK: error: stablehlo.custom_call takes matrices of up to 2^28 elements, not f32[20000, 20000]
  %0:5 = stablehlo.custom_call @lapack_sgesdd_ffi(%a) {mhlo.backend_config = {mode = 65 : ui8}} : (tensor<20000x2xf32>) -> (tensor<20000x2xf32>, tensor<2xf32>, tensor<20000x20000xf32>, tensor<2x2xf32>, tensor<i32>)
  return %0#1 : tensor<2xf32>
}

// CHECK: error: there is no function @absent, only @unknown,
