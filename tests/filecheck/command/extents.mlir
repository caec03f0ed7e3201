// One saved gradient, of the sum over the rows r of (r · w)², at three sizes of its batch.
// RUN: tangram diff %s --mode grad -o "$TEST_TMPDIR/slope.mlirbc"
// RUN: for x in '[[1,2]]' '[[1,2],[3,0]]' '[[1,2],[3,0],[0,1],[0,1],[-1,1]]'; do tangram run "$TEST_TMPDIR/slope.mlirbc" $x '[1,1]'; done | FileCheck %s
// RUN: tangram check %s --extent batch=37 && tangram check %s --entry looped --extent n=3
// RUN: tangram diff %s --entry looped --mode vjp -o - | tangram run - '[2,3,4]' '[[1,0,0],[0,1,0],[0,0,1]]' 1 | FileCheck %s --check-prefix=LOOPED
// RUN: tangram dump %s --extent batch=0 | FileCheck %s --check-prefix=BOUND
// RUN: (not tangram bench %s; not tangram run %s '[[1,2,3]]' '[1,1]'; not tangram run %s --entry looped '[1,2]' '[[1]]'; not tangram dump %s --extent batch=1 --extent rows=2) 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK:          f64[1, 2]
// CHECK{LITERAL}: [[6, 6]]
// CHECK:          [6, 12]
// CHECK:          f64[2, 2]
// CHECK{LITERAL}: [[6, 6], [6, 6]]
// CHECK:          [24, 12]
// CHECK:          f64[5, 2]
// CHECK{LITERAL}: [[6, 6], [6, 6], [2, 2], [2, 2], [0, 0]]
// CHECK:          [24, 16]
// BOUND: tensor<0x2xf64>

// REFUSED: the extent batch has no size
// REFUSED: which is f64[batch, 2]: its shape is [1, 3]
// REFUSED: its shape is [1, 1], and n is 2 already
// REFUSED: the graph has no extent called `rows`

!rows = tensor<?x2xf64, #tg.extents<"batch">>
!scores = tensor<?xf64, #tg.extents<"batch">>
!vector = tensor<?xf64, #tg.extents<"n">>
!square = tensor<?x?xf64, #tg.extents<"n", "n">>
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: !rows, %w: tensor<2xf64>) -> tensor<f64> {
    %0 = tg.dot_general %x, %w batch [] x [] contract [1] x [0] : (!rows, tensor<2xf64>) -> !scores
    %1 = tg.mul %0, %0 : !scores
    %2 = tg.reduce_sum %1 over [0] : (!scores) -> tensor<f64>
    return %2 : tensor<f64>
  }

  // The product of x, times the sum of a's eigenvalues.
  // LOOPED: = 72
  // LOOPED: [36, 24, 18]
  func.func @looped(%x: !vector, %a: !square) -> tensor<f64> {
    %w, %v = tg.eigh %a {eps = 0.0, split = 0} : (!square) -> (!vector, !square)
    %trace = tg.reduce_sum %w over [0] : (!vector) -> tensor<f64>
    %0 = tg.scan carries(%trace) inputs(%x) {length = -1, reverse = 0} : (tensor<f64>, !vector) -> tensor<f64> {
    ^bb0(%product: tensor<f64>, %factor: tensor<f64>):
      %1 = tg.mul %product, %factor : tensor<f64>
      tg.yield %1 : tensor<f64>
    }
    return %0 : tensor<f64>
  }
}
