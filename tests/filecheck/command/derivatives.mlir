// f(x, n, y) = (sum(x * x) * y, n), at x = [1, 2] and y = 3.
// RUN: for mode in grad value-and-grad; do tangram diff %s --mode $mode -o - | tangram run - '[1,2]' 7 3; done | FileCheck %s --check-prefix=GRAD
// RUN: tangram diff %s --mode grad --wrt y,0 -o - | tangram run - '[1,2]' 7 -3 | FileCheck %s --check-prefix=WRT
// RUN: tangram diff %s --mode jvp -o - | tangram run - '[1,2]' 7 3 '[1,0]' 10 | FileCheck %s --check-prefix=JVP
// RUN: tangram diff %s --mode vjp -o - | tangram run - '[1,2]' 7 3 2 --target reference | FileCheck %s --check-prefix=VJP
// RUN: tangram diff %s --mode hvp -o "$TEST_TMPDIR/hvp.mlirbc"
// RUN: tangram run "$TEST_TMPDIR/hvp.mlirbc" '[1,2]' 7 3 '[1,0]' 10 | FileCheck %s --check-prefix=HVP
// RUN: tangram diff "$TEST_TMPDIR/hvp.mlirbc" --mode jvp -o - | tangram dump - | FileCheck %s --check-prefix=AGAIN
// RUN: tangram dump %s --stage linearized | FileCheck %s --check-prefix=LINEARIZED
// RUN: tangram dump %s --stage transposed | FileCheck %s --check-prefix=TRANSPOSED

// RUN: sed 's/name = "x"/name = "p.x"/; s/name = "y"/name = "p[1]"/' %s | tangram diff - --mode grad --wrt p -o - | tangram run - '[1,2]' 7 3 | FileCheck %s --check-prefix=GROUP

// GROUP:      grad_p.x: f64[2] = [6, 12]
// GROUP-NEXT: grad_p[1]: f64[] = 5
// GRAD:      grad_x: f64[2] = [6, 12]
// GRAD-NEXT: grad_y: f64[] = 5
// GRAD-NEXT: f: f64[] = 15
// GRAD-NEXT: arr_1: i32[] = 7
// GRAD-NEXT: grad_x: f64[2] = [6, 12]
// WRT:       grad_y: f64[] = 5
// WRT-NEXT:  grad_x: f64[2] = [-6, -12]
// JVP:       arr_1: i32[] = 7
// JVP-NEXT:  d_f: f64[] = 56
// VJP:       grad_x: f64[2] = [12, 24]
// VJP-NEXT:  grad_y: f64[] = 10
// HVP:       d_grad_x: f64[2] = [26, 40]
// HVP-NEXT:  d_grad_y: f64[] = 2
// AGAIN:     "d_x"{{.*}}"d_y"{{.*}}"d_x_2"{{.*}}"d_y_2"{{.*}}"d_d_x"

// LINEARIZED: func.func @main.primal
// LINEARIZED:   %1 = tg.reduce_sum
// LINEARIZED: func.func @main.linear
// LINEARIZED:   tg.reduce_sum {{.*}} // tangent of %1 = tg.reduce_sum, {{.*}}derivatives.mlir:[[@LINE+7]]:
// TRANSPOSED: func.func @main.transposed
// TRANSPOSED:   tg.broadcast_in_dim {{.*}} // cotangent of %1 = tg.reduce_sum, {{.*}}derivatives.mlir:[[@LINE+5]]:

module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2xf64> {tg.name = "x"}, %n: tensor<i32>, %y: tensor<f64> {tg.name = "y"}) -> (tensor<f64> {tg.name = "f"}, tensor<i32>) {
    %0 = call @square(%x) : (tensor<2xf64>) -> tensor<2xf64>
    %1 = tg.reduce_sum %0 over [0] : (tensor<2xf64>) -> tensor<f64>
    %2 = tg.mul %1, %y : tensor<f64>
    return %2, %n : tensor<f64>, tensor<i32>
  }
  func.func private @square(%x: tensor<2xf64>) -> tensor<2xf64> {
    %0 = tg.mul %x, %x : tensor<2xf64>
    return %0 : tensor<2xf64>
  }
}
