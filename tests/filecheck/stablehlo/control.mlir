// RUN: tangram dump %s --entry backwards | FileCheck %s --check-prefix=RAISED
// RUN: tangram run %s --entry backwards '[1,2,4]' | FileCheck %s --check-prefix=BACKWARDS
// RUN: tangram dump %s --entry overrun | FileCheck %s --check-prefix=OVERRUN
// RUN: tangram run %s --entry overrun '[1,2,4]' | FileCheck %s --check-prefix=CLAMPED
// RUN: tangram dump %s --entry wraps | FileCheck %s --check-prefix=WRAPS
// RUN: for i in 0 1 2 -1; do tangram run %s --entry choose $i 3; done | FileCheck %s --check-prefix=CASE
// RUN: tangram diff %s --entry squares --mode jvp -o - | tangram run - 2 1 | FileCheck %s --check-prefix=FORWARD
// RUN: tangram diff %s --entry squares --mode grad -o - | tangram run - 2 | FileCheck %s --check-prefix=REVERSE
// RUN: tangram diff %s --entry squares --mode grad --max-trips 3 -o "$TEST_TMPDIR/slope.mlirbc"
// RUN: tangram run "$TEST_TMPDIR/slope.mlirbc" 2 | FileCheck %s --check-prefix=REVERSE
// RUN: for t in cpu reference; do not tangram run "$TEST_TMPDIR/slope.mlirbc" 1.5 --target $t; done 2>&1 | FileCheck %s --check-prefix=EXCEEDED
// RUN: tangram check %s --entry squares 2
// RUN: tangram check %s --entry squares 2 --max-trips 5
// RUN: not tangram dump %s --entry grows 2>&1 | FileCheck %s --check-prefix=GROWS

func.func private @a(%stack: tensor<3xf64>, %i: tensor<i32>) -> tensor<f64> {
  %0 = stablehlo.dynamic_slice %stack, %i, sizes = [1] : (tensor<3xf64>, tensor<i32>) -> tensor<1xf64>
  %1 = stablehlo.reshape %0 : (tensor<1xf64>) -> tensor<f64>
  return %1 : tensor<f64>
}

// The counter is in the middle, and the rows are 2 - i.
// RAISED:     tg.scan carries({{.*}}) inputs(%arg0) {length = 3 : i64, reverse = 1 : i64}
// RAISED-NOT: {{tg.while|tg.gather|tg.scatter}}
// BACKWARDS:  f64[3] = [7, 6, 4]
func.func @backwards(%xs: tensor<3xf64>) -> tensor<3xf64> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %start = stablehlo.constant dense<0.0> : tensor<f64>
  %empty = stablehlo.constant dense<0.0> : tensor<3xf64>
  %0:4 = stablehlo.while(%in = %xs, %total = %start, %i = %zero, %out = %empty) : tensor<3xf64>, tensor<f64>, tensor<i32>, tensor<3xf64>
  cond {
    %n = stablehlo.constant dense<3> : tensor<i32>
    %1 = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %last = stablehlo.constant dense<2> : tensor<i32>
    %row = stablehlo.subtract %last, %i : tensor<i32>
    %x = func.call @a(%in, %row) : (tensor<3xf64>, tensor<i32>) -> tensor<f64>
    %sum = stablehlo.add %total, %x : tensor<f64>
    %y = stablehlo.reshape %sum : (tensor<f64>) -> tensor<1xf64>
    %filled = stablehlo.dynamic_update_slice %out, %y, %row : (tensor<3xf64>, tensor<1xf64>, tensor<i32>) -> tensor<3xf64>
    %next = stablehlo.add %one, %i : tensor<i32>
    stablehlo.return %in, %sum, %next, %filled : tensor<3xf64>, tensor<f64>, tensor<i32>, tensor<3xf64>
  }
  return %0#3 : tensor<3xf64>
}

// It counts down from 4 to 1, so its first indices are clamped, and are no rows of a stack.
// OVERRUN: tg.scan invariants(%arg0) carries({{.*}}) {length = 4 : i64
// CLAMPED: f64[] = 14
func.func @overrun(%xs: tensor<3xf64>) -> tensor<f64> {
  %four = stablehlo.constant dense<4> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %start = stablehlo.constant dense<0.0> : tensor<f64>
  %0:2 = stablehlo.while(%i = %four, %total = %start) : tensor<i32>, tensor<f64>
  cond {
    %1 = stablehlo.compare GE, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %x = func.call @a(%xs, %i) : (tensor<3xf64>, tensor<i32>) -> tensor<f64>
    %sum = stablehlo.add %total, %x : tensor<f64>
    %next = stablehlo.subtract %i, %one : tensor<i32>
    stablehlo.return %next, %sum : tensor<i32>, tensor<f64>
  }
  return %0#1 : tensor<f64>
}

// 0, 100, and then -56: the counter does not pass its limit when it seems to.
// WRAPS: tg.while
func.func @wraps() -> tensor<i8> {
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %step = stablehlo.constant dense<100> : tensor<i8>
  %limit = stablehlo.constant dense<120> : tensor<i8>
  %0 = stablehlo.while(%i = %zero) : tensor<i8>
  cond {
    %1 = stablehlo.compare LT, %i, %limit : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i8>
    stablehlo.return %next : tensor<i8>
  }
  return %0 : tensor<i8>
}

// An index below the range takes the last branch too.
// CASE:         = 3
// CASE-COUNT-3: = 9
func.func @choose(%i: tensor<i32>, %x: tensor<f64>) -> tensor<f64> {
  %0 = "stablehlo.case"(%i) ({
    stablehlo.return %x : tensor<f64>
  }, {
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %is_positive = stablehlo.compare GT, %x, %zero : (tensor<f64>, tensor<f64>) -> tensor<i1>
    %1 = "stablehlo.if"(%is_positive) ({
      %2 = stablehlo.multiply %x, %x : tensor<f64>
      stablehlo.return %2 : tensor<f64>
    }, {
      stablehlo.return %zero : tensor<f64>
    }) : (tensor<i1>) -> tensor<f64>
    stablehlo.return %1 : tensor<f64>
  }) : (tensor<i32>) -> tensor<f64>
  return %0 : tensor<f64>
}

// From 2 it gives x⁸, in three trips.
// FORWARD:      = 256
// FORWARD-NEXT: = 1024
// REVERSE:      = 1024
func.func @squares(%x: tensor<f64>) -> tensor<f64> {
  // EXCEEDED-COUNT-2: control.mlir:[[@LINE+1]]:8: error: a while loop needs more than the 3 iterations
  %0 = stablehlo.while(%y = %x) : tensor<f64>
  cond {
    %limit = stablehlo.constant dense<100.0> : tensor<f64>
    %1 = stablehlo.compare LT, %y, %limit : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.multiply %y, %y : tensor<f64>
    stablehlo.return %1 : tensor<f64>
  }
  return %0 : tensor<f64>
}

// GROWS: error: stablehlo.while needs its body to give (f64[1]), not (f64[2])
func.func @grows(%x: tensor<1xf64>, %go: tensor<i1>) -> tensor<1xf64> {
  %0 = stablehlo.while(%y = %x) : tensor<1xf64>
  cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %1 = stablehlo.concatenate %y, %y, dim = 0 : (tensor<1xf64>, tensor<1xf64>) -> tensor<2xf64>
    stablehlo.return %1 : tensor<2xf64>
  }
  return %0 : tensor<1xf64>
}
