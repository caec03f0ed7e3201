// RUN: tangram opt %s --tg-remake-residuals --tg-simplify | FileCheck %s

// The sum and the quotient are made again. The exponential costs too much, the product might fuse
// with an add in its reader, and the difference is needed anyway.
// CHECK:      tg.scan
// CHECK:        %[[E:.*]] = tg.exp
// CHECK:        %[[PRODUCT:.*]] = tg.mul
// CHECK:        %[[DIFFERENCE:.*]] = tg.sub
// CHECK-NEXT:   tg.yield %{{[0-9]*}}, %[[E]], %[[PRODUCT]], %[[DIFFERENCE]] :
// CHECK:      tg.scan
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   tg.add
// CHECK-NEXT:   tg.div
// CHECK-NOT:    tg.exp
// CHECK-NOT:    tg.mul
// CHECK-NOT:    tg.sub
!row = tensor<512xf32>
!rows = tensor<64x512xf32>
module attributes {tg.version = 2 : i32} {
  func.func @main(%w: !row, %start: !row) -> (!row, !rows) {
    %0:6 = tg.scan invariants(%w) carries(%start) {length = 64, reverse = 0} : (!row, !row) -> (!row, !rows, !rows, !rows, !rows, !rows) {
    ^bb0(%c: !row, %x: !row):
      %e = tg.exp %x : !row
      %sum = tg.add %e, %c : !row
      %quotient = tg.div %c, %sum : !row
      %product = tg.mul %e, %c : !row
      %difference = tg.sub %e, %c : !row
      tg.yield %quotient, %e, %sum, %quotient, %product, %difference : !row, !row, !row, !row, !row, !row
    }
    %1 = tg.scan carries(%0#0) inputs(%0#1, %0#2, %0#3, %0#4, %0#5) {length = 64, reverse = 1} : (!row, !rows, !rows, !rows, !rows, !rows) -> !row {
    ^bb0(%x: !row, %e: !row, %sum: !row, %quotient: !row, %product: !row, %difference: !row):
      %2 = tg.max %x, %e : !row
      %3 = tg.max %2, %sum : !row
      %4 = tg.max %3, %quotient : !row
      %5 = tg.max %4, %product : !row
      %6 = tg.max %5, %difference : !row
      tg.yield %6 : !row
    }
    return %1, %0#5 : !row, !rows
  }
}
