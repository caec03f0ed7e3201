// RUN: tangram diff %s --mode value-and-grad -o - | FileCheck %s --check-prefix=FRAGMENTS
// RUN: tangram dump %s --stage optimized | FileCheck %s --check-prefix=ORDER
// RUN: tangram diff %s --mode value-and-grad -o - | tangram dump - --stage optimized | grep -cE 'dot_general' | FileCheck %s --check-prefix=SHARED
// RUN: tangram dump %s --stage fused | FileCheck %s --check-prefix=KERNELS

// Each cotangent is the same network with another term as its result.
// FRAGMENTS-DAG: tg.einsum {{.*}} labels [0, 1, 1, 2, 2, 3, 3, 0] ranks [2, 2, 2, 2, 0] output 4
// FRAGMENTS-DAG: tg.einsum {{.*}} labels [0, 1, 1, 2, 2, 3, 3, 0] ranks [2, 2, 2, 2, 0] output 0
// FRAGMENTS-DAG: tg.einsum {{.*}} labels [0, 1, 1, 2, 2, 3, 3, 0] ranks [2, 2, 2, 2, 0] output 3

// The long labels are summed first, though they do not join the first two operands.
// ORDER-COUNT-2: tg.dot_general {{.*}} -> tensor<20x20xf64>
// ORDER-NOT:     tg.dot_general

// Those two matmuls serve the cotangents too, which take one more each.
// SHARED: {{^}}6{{$}}

// KERNELS-DAG: matmul in blocks of
// KERNELS-DAG: small or thin matmul

module attributes {tg.version = 1 : i32} {
  func.func @main(%a: tensor<300x20xf64>, %b: tensor<20x300xf64>, %c: tensor<300x20xf64>, %d: tensor<20x300xf64>) -> tensor<f64> {
    %0 = tg.einsum %a, %b, %c, %d labels [0, 1, 1, 2, 2, 3, 3, 0] ranks [2, 2, 2, 2, 0] output 4 : (tensor<300x20xf64>, tensor<20x300xf64>, tensor<300x20xf64>, tensor<20x300xf64>) -> tensor<f64>
    return %0 : tensor<f64>
  }
}
