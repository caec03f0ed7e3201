// RUN: tangram diff %s --mode jvp -o - | tangram dump - --stage optimized | grep -c dot_general | FileCheck %s --check-prefix=JVP
// RUN: tangram diff %s --mode hvp -o "$TEST_TMPDIR/hvp.mlir" && tangram check "$TEST_TMPDIR/hvp.mlir"
// RUN: tangram dump "$TEST_TMPDIR/hvp.mlir" --stage optimized | grep -c dot_general | FileCheck %s --check-prefix=HVP

// A ring of eight matrices takes six matrix products, and a last one that is only a sum. The tangent
// of each takes two more. The gradient takes eighteen, so its tangent takes 36, and the ten of the
// eighteen that are factors of others.
// JVP: {{^}}18{{$}}
// HVP: {{^}}46{{$}}

!m = tensor<20x20xf64>
module attributes {tg.version = 1 : i32} {
  func.func @main(%a: !m, %b: !m, %c: !m, %d: !m, %e: !m, %f: !m, %g: !m, %h: !m) -> tensor<f64> {
    %0 = tg.einsum %a, %b, %c, %d, %e, %f, %g, %h labels [0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 0] ranks [2, 2, 2, 2, 2, 2, 2, 2, 0] output 8 : (!m, !m, !m, !m, !m, !m, !m, !m) -> tensor<f64>
    return %0 : tensor<f64>
  }
}
