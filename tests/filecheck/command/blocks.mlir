// RUN: tangram diff %s --mode jacobian -o - | tangram run - '[1,2]' 3 | FileCheck %s --check-prefix=JACOBIAN
// RUN: tangram diff %s --mode hessian -o - | tangram run - '[1,2]' 3 | FileCheck %s --check-prefix=HESSIAN
// RUN: tangram diff %s --mode jacobian --wrt a -o - | tangram check - | FileCheck %s --check-prefix=AGAIN

// JACOBIAN:      d_total_by_x: f64[2] = [6, 12]
// JACOBIAN-NEXT: d_total_by_a: f64[] = 5
// JACOBIAN-NEXT: d_scaled_by_x: f64[2, 2] = {{\[}}[3, 0], [0, 3]]
// JACOBIAN-NEXT: d_scaled_by_a: f64[2] = [1, 2]

// HESSIAN:      f64[2, 2] = {{\[}}[6, 0], [0, 6]]
// HESSIAN-NEXT: f64[2] = [2, 4]
// HESSIAN-NEXT: f64[2] = [2, 4]
// HESSIAN-NEXT: f64[] = 0

// AGAIN: ok: vjp against jvp

module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2xf64> {tg.name = "x"}, %a: tensor<f64> {tg.name = "a"}) -> (tensor<f64> {tg.name = "total"}, tensor<2xf64> {tg.name = "scaled"}) {
    %0 = tg.broadcast_in_dim %a [] : (tensor<f64>) -> tensor<2xf64>
    %1 = tg.mul %0, %x : tensor<2xf64>
    %2 = tg.mul %1, %x : tensor<2xf64>
    %3 = tg.reduce_sum %2 over [0] : (tensor<2xf64>) -> tensor<f64>
    return %3, %1 : tensor<f64>, tensor<2xf64>
  }
}
