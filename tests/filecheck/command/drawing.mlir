// RUN: tangram dump %s --format dot | FileCheck %s --check-prefix=TRACED --implicit-check-not='fillcolor="#fdd9b5"'
// RUN: tangram dump %s --format dot --stage linearized | FileCheck %s --check-prefix=LINEARIZED
// RUN: tangram diff %s --mode grad -o - | tangram dump - --format dot | FileCheck %s --check-prefix=TRANSPOSED
// RUN: tangram dump %s --format dot --stage transposed | FileCheck %s --check-prefix=TRANSPOSED
// RUN: not tangram dump %s --format dot --stage asm 2>&1 | FileCheck %s --check-prefix=LATE
// RUN: cd "$TEST_TMPDIR"; tangram compile "$OLDPWD/%s" --name 'f(){} */' -o libx.so; FileCheck "$OLDPWD/%s" --check-prefix=HEADER <x.h

// A name stays text.
// TRACED: n1 [label="x\"]; evil [label=\"\\N &amp;lt; */ #error é�\nf64[3]", style=bold];
// TRACED: label="sin\nf64[3]", fillcolor="#cfe3f7"
// TRACED: subgraph cluster
// TRACED: n1 -> n2
// HEADER: int x_f(
// HEADER-NEXT: const double* in_x_evil_label_N_lt_error, /* f64[3] */
// LINEARIZED: label="cos\nf64[3]", fillcolor="#cfe3f7", tooltip="coefficient for %0 = tg.sin
// LINEARIZED: label="mul\nf64[3]", fillcolor="#cdeccb", tooltip="tangent of %0 = tg.sin
// TRANSPOSED: label="mul\nf64[3]", fillcolor="#fdd9b5", tooltip="cotangent of %0 = tg.sin
// LATE: dot draws the stages up to optimized

module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<3xf64> {tg.name = "x\"]; evil [label=\"\\N &lt; */\n#error é\FF"}) -> tensor<f64> {
    %0 = tg.sin %x : tensor<3xf64>
    %one = tg.constant dense<1.0> : tensor<f64>
    %1 = tg.scan invariants() carries(%one) inputs(%0) {length = -1, reverse = 0} : (tensor<f64>, tensor<3xf64>) -> tensor<f64> {
    ^bb0(%total: tensor<f64>, %row: tensor<f64>):
      %2 = tg.mul %total, %row : tensor<f64>
      tg.yield %2 : tensor<f64>
    }
    return %1 : tensor<f64>
  }
}
