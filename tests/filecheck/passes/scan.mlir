// RUN: tangram opt %s --tg-linearize | FileCheck %s --check-prefix=LINEARIZED
// RUN: tangram opt %s --tg-linearize --tg-transpose | FileCheck %s --check-prefix=TRANSPOSED
// RUN: tangram diff %s --mode jvp -o - | tangram dump - --stage optimized | FileCheck %s --check-prefix=MERGED
// RUN: tangram dump %s --stage fused | FileCheck %s --check-prefix=PLAN
// RUN: sed 's/<7x/<?x/g; s/?x3xf64/&, #tg.extents<"n">/g; s/length = 7/length = -1/' %s | tangram diff - --mode vjp -o - | tangram dump - | FileCheck %s --check-prefix=NAMED

// h ← h · exp(w) · x. The residuals exp(w) and x are not stacked; h and h · exp(w) are.
// LINEARIZED-LABEL: func.func @main.primal
// LINEARIZED:         tg.scan {{.*}} -> (tensor<3xf64>, tensor<7x3xf64>, tensor<7x3xf64>) {
// LINEARIZED-LABEL: func.func @main.linear
// LINEARIZED:         tg.scan {{.*}} {length = 7 : i64, reverse = 0 : i64} {{.*}} -> tensor<3xf64> {

// It carries the sum for w beside the cotangent of h, and stacks that of x.
// TRANSPOSED-LABEL: func.func @main.transposed
// TRANSPOSED:         tg.scan {{.*}} {length = 7 : i64, reverse = 1 : i64} {{.*}} -> (tensor<3xf64>, tensor<3xf64>, tensor<7x3xf64>) {

// MERGED:     tg.scan {{.*}} -> (tensor<3xf64>, tensor<3xf64>) {
// MERGED-NOT: tg.scan

// PLAN:      exp
// PLAN:      scan of 7 steps (buffer{{[0-9]+}}, result0, rows of argument2) -> (result0)
// PLAN-NEXT:   region0, workspace: 0 bytes
// PLAN:          writes argument1

// NAMED: tg.scan {{.*}} {length = -1 : i64, reverse = 0 : i64}
// NAMED: tg.scan {{.*}} {length = -1 : i64, reverse = 1 : i64}
module attributes {tg.version = 1 : i32} {
  func.func @main(%w: tensor<3xf64>, %start: tensor<3xf64>, %xs: tensor<7x3xf64>) -> tensor<3xf64> {
    %last = tg.scan invariants(%w) carries(%start) inputs(%xs) {length = 7, reverse = 0}
        : (tensor<3xf64>, tensor<3xf64>, tensor<7x3xf64>) -> tensor<3xf64> {
    ^bb0(%rate: tensor<3xf64>, %h: tensor<3xf64>, %x: tensor<3xf64>):
      %0 = tg.exp %rate : tensor<3xf64>
      %1 = tg.mul %h, %0 : tensor<3xf64>
      %2 = tg.mul %1, %x : tensor<3xf64>
      tg.yield %2 : tensor<3xf64>
    }
    return %last : tensor<3xf64>
  }
}
