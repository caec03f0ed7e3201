// RUN: for t in cpu reference; do tangram run %s --entry places --target $t '[[1,2,3],[4,5,6]]' '[[1],[9],[1]]' | FileCheck %s --check-prefix=PLACES; done
// RUN: for t in cpu reference; do tangram run %s --entry orders --target $t '[3,-4,1,3]' | FileCheck %s --check-prefix=ORDERS; done
// RUN: for t in cpu reference; do tangram run %s --entry windows --target $t '[[[1],[2],[3],[4]]]' '[[[1]],[[10]]]' | FileCheck %s --check-prefix=WINDOWS; done
// RUN: tangram dump %s --entry windows | FileCheck %s --check-prefix=RUNNING
// RUN: tangram run %s --entry any_body '[1,2,3]' | FileCheck %s --check-prefix=BODY

// Gathers clamp, and scatters drop.
// PLACES:      = {{\[}}[4, 5, 6], [4, 5, 6], [4, 5, 6]]
// PLACES-NEXT: = {{\[}}[1, 2, 3], [12, 15, 18]]
func.func @places(%x: tensor<2x3xf32>, %i: tensor<3x1xi32>) -> (tensor<3x3xf32>, tensor<2x3xf32>) {
  %0 = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>}> : (tensor<2x3xf32>, tensor<3x1xi32>) -> tensor<3x3xf32>
  %1 = "stablehlo.scatter"(%x, %i, %0) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) : (tensor<2x3xf32>, tensor<3x1xi32>, tensor<3x3xf32>) -> tensor<2x3xf32>
  return %0, %1 : tensor<3x3xf32>, tensor<2x3xf32>
}

// By descending magnitude, with the comparator's arguments swapped; the first maximum; the top two.
// ORDERS:      = [-4, 3, 3, 1]
// ORDERS-NEXT: = [1, 0, 3, 2]
// ORDERS-NEXT: = 0
// ORDERS-NEXT: = [0, 3]
func.func @orders(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xi32>, tensor<i32>, tensor<2xi32>) {
  %i = stablehlo.iota dim = 0 : tensor<4xi32>
  %0:2 = "stablehlo.sort"(%x, %i) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i32>, %d: tensor<i32>):
    %p = stablehlo.abs %a : tensor<f32>
    %q = stablehlo.abs %b : tensor<f32>
    %r = stablehlo.compare LT, %q, %p, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %r : tensor<i1>
  }) : (tensor<4xf32>, tensor<4xi32>) -> (tensor<4xf32>, tensor<4xi32>)
  %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %none = stablehlo.constant dense<-1> : tensor<i32>
  %1:2 = stablehlo.reduce(%x init: %low), (%i init: %none) across dimensions = [0] : (tensor<4xf32>, tensor<4xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
   reducer(%a: tensor<f32>, %b: tensor<f32>) (%c: tensor<i32>, %d: tensor<i32>) {
    %keeps = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %value = stablehlo.select %keeps, %a, %b : tensor<i1>, tensor<f32>
    %place = stablehlo.select %keeps, %c, %d : tensor<i1>, tensor<i32>
    stablehlo.return %value, %place : tensor<f32>, tensor<i32>
  }
  %top, %where = chlo.top_k(%x, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
  return %0#0, %0#1, %1#1, %where : tensor<4xf32>, tensor<4xi32>, tensor<i32>, tensor<2xi32>
}

// WINDOWS:      = {{\[\[}}[1], [23]]]
// WINDOWS-NEXT: = {{\[\[}}[1], [3], [6], [10]]]
// RUNNING: tg.cumsum %arg0 along 1
func.func @windows(%x: tensor<1x4x1xf32>, %k: tensor<2x1x1xf32>) -> (tensor<1x2x1xf32>, tensor<1x4x1xf32>) {
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 0]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x2x1xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[0, 0], [3, 0], [0, 0]]> : tensor<3x2xi64>, window_dimensions = array<i64: 1, 4, 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) : (tensor<1x4x1xf32>, tensor<f32>) -> tensor<1x4x1xf32>
  return %0, %1 : tensor<1x2x1xf32>, tensor<1x4x1xf32>
}

// A running total from the end, whose body is more than one op; and a window that fits nowhere.
// BODY:      = [23, 11, 3]
// BODY-NEXT: f32[0] = []
func.func @any_body(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<0xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[0, 2]]> : tensor<1x2xi64>, window_dimensions = array<i64: 3>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    %p = stablehlo.multiply %a, %b : tensor<f32>
    %t = stablehlo.add %s, %p : tensor<f32>
    stablehlo.return %t : tensor<f32>
  }) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %same = stablehlo.optimization_barrier %x : tensor<3xf32>
  %1 = "stablehlo.reduce_window"(%same, %zero) <{window_dimensions = array<i64: 5>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) : (tensor<3xf32>, tensor<f32>) -> tensor<0xf32>
  return %0, %1 : tensor<3xf32>, tensor<0xf32>
}
