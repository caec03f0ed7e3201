// RUN: tangram bench %s --profile --seconds 0.01 | FileCheck %s

// CHECK:     µs % GFLOP/s GB/s
// CHECK-DAG: kernel0, threads: {{[0-9]+}}, runs: 1
// CHECK-DAG: profile.mlir:[[@LINE+4]]:{{[0-9]+}} routine0 over [40, 40, 40], matmul
// CHECK-DAG: profile.mlir:[[@LINE+4]]:{{[0-9]+}} svd_values of f64[40, 40], runs: 1
module attributes {tg.version = 1 : i32} {
  func.func @main(%a: tensor<40x40xf64>) -> tensor<40xf64> {
    %0 = tg.dot_general %a, %a batch [] x [] contract [1] x [0] : (tensor<40x40xf64>, tensor<40x40xf64>) -> tensor<40x40xf64>
    %u, %s, %vh = tg.svd %0 {eps = 0.0, split = 0} : (tensor<40x40xf64>) -> (tensor<40x40xf64>, tensor<40xf64>, tensor<40x40xf64>)
    return %s : tensor<40xf64>
  }
}
