// RUN: tangram dump %s | FileCheck %s
// RUN: tangram run %s '[[1,2,3],[4,5,6]]' '[true,false]' | FileCheck %s --check-prefix=VALUES

// Arguments take their names from locations. An op takes its innermost line, or its caller's.
// CHECK: @main(%arg0: tensor<2x3xf64> {tg.name = "x"}, %arg1: tensor<2xi1> {tg.name = "keep"})
// CHECK: tg.mul %arg0, %arg0 : tensor<2x3xf64>  // model.py:5:21
// CHECK: tg.select {{.*}}  // model.py:6:8
// CHECK-NOT: call

// VALUES:      result[0]: f64[4] = [46, 1, 46, 1]
// VALUES-NEXT: result[1]: f64[2] = [10, 15]
// VALUES-NEXT: result[2]: bool[] = true

#loc1 = loc("x")
module @jit_f attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x3xf64> loc(#loc1), %arg1: tensor<2xi1> loc("keep")) -> (tensor<4xf64> {jax.result_info = "result[0]"}, tensor<2xf64> {jax.result_info = "result[1]"}, tensor<i1> {jax.result_info = "result[2]"}) {
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %0 = chlo.square %arg0 : tensor<2x3xf64> -> tensor<2x3xf64> loc(#loc3)
    %1 = stablehlo.slice %0 [0:2, 0:3:2] : (tensor<2x3xf64>) -> tensor<2x2xf64>
    %2 = stablehlo.pad %1, %cst, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<2x2xf64>, tensor<f64>) -> tensor<2x3xf64>
    %3 = stablehlo.dot_general %2, %arg0, batching_dims = [0] x [0], contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<2xf64>
    %offset = stablehlo.constant dense<[24.0, 0.0]> : tensor<2xf64>
    %4 = stablehlo.add %3, %offset : tensor<2xf64>
    %5 = call @_where(%arg1, %4, %cst) : (tensor<2xi1>, tensor<2xf64>, tensor<f64>) -> tensor<2xf64> loc("model.py":6:8 to :30)
    %6 = stablehlo.concatenate %5, %5, dim = 0 : (tensor<2xf64>, tensor<2xf64>) -> tensor<4xf64>
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %ten = stablehlo.constant dense<10.0> : tensor<f64>
    %7 = stablehlo.reduce(%arg0 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<2x3xf64>, tensor<f64>) -> tensor<2xf64>
    %8 = stablehlo.reduce(%7 init: %ten) across dimensions = [] : (tensor<2xf64>, tensor<f64>) -> tensor<2xf64>
     reducer(%a: tensor<f64>, %b: tensor<f64>)  {
      %larger = stablehlo.maximum %b, %a : tensor<f64>
      stablehlo.return %larger : tensor<f64>
    }
    %9 = stablehlo.compare GT, %ten, %zero, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
    return %6, %8, %9 : tensor<4xf64>, tensor<2xf64>, tensor<i1>
  }
  func.func private @_where(%arg0: tensor<2xi1>, %arg1: tensor<2xf64>, %arg2: tensor<f64>) -> tensor<2xf64> {
    %0 = stablehlo.broadcast_in_dim %arg2, dims = [] : (tensor<f64>) -> tensor<2xf64> loc(unknown)
    %1 = stablehlo.select %arg0, %arg1, %0 : tensor<2xi1>, tensor<2xf64> loc("select_n")
    return %1 : tensor<2xf64>
  }
}
#loc2 = loc("f"("model.py":5:21 to :56))
#loc3 = loc("jit(f)/square"(callsite(#loc2 at "main.py":9:1)))
