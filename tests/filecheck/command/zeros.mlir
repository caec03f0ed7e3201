// A check says when it had nothing but zeros to compare.
// RUN: tangram check %s '[-1, -2]' | FileCheck %s
// CHECK: ok: jvp of result 0 against finite differences, {{.*}}, but all that was compared is zero
// CHECK: ok: vjp against jvp, {{.*}}, but all that was compared is zero
// RUN: tangram check %s '[-1, 2]' | FileCheck %s --check-prefix=SOME --implicit-check-not=zero
// SOME-COUNT-2: ok:

func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {
  %zero = stablehlo.constant dense<0.0> : tensor<2xf64>
  %0 = stablehlo.maximum %x, %zero : tensor<2xf64>
  return %0 : tensor<2xf64>
}
