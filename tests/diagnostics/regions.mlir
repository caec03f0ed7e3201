// RUN: tangram opt %s --split-input-file --verify-diagnostics

func.func @f(%xs: tensor<3xf64>) {
  // expected-error @+1 {{tg.scan needs inputs whose first extent is 4, not f64[3]}}
  %0 = tg.scan inputs(%xs) {length = 4, reverse = 0} : (tensor<3xf64>) -> tensor<4xf64> {
  ^bb0(%x: tensor<f64>):
    tg.yield %x : tensor<f64>
  }
  return
}

// -----

func.func @f(%xs: tensor<3xf64>) {
  // expected-error @+1 {{tg.scan needs region 0 to take (f64[]), not (f64[3])}}
  %0 = tg.scan inputs(%xs) {length = 3, reverse = 0} : (tensor<3xf64>) -> tensor<3xf64> {
  ^bb0(%x: tensor<3xf64>):
    tg.yield %x : tensor<3xf64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.scan needs its body's first results to give (f64[]), not ()}}
  %0 = tg.scan carries(%x) {length = 3, reverse = 0} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%y: tensor<f64>):
    tg.yield
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.while takes 2 regions, not 1}}
  %0 = tg.while carries(%x) {max_trips = -1} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%y: tensor<f64>):
    tg.yield %y : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.while needs its condition to give (bool[]), not (f64[])}}
  %0 = tg.while carries(%x) {max_trips = -1} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%y: tensor<f64>):
    tg.yield %y : tensor<f64>
  }, {
  ^bb0(%y: tensor<f64>):
    tg.yield %y : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.switch needs a scalar of i32 or i64 as its index, not (f64[])}}
  %0 = tg.switch inputs(%x) : (tensor<f64>) -> tensor<f64> {
    tg.yield
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.checkpoint needs regions that end in tg.yield}}
  %0 = tg.checkpoint invariants(%x) {recomputes = 0} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%y: tensor<f64>):
    %1 = tg.neg %y : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.require needs a bool scalar as its condition, not f64[]}}
  %0 = tg.require %x if %x else "no" : (tensor<f64>, tensor<f64>) -> tensor<f64>
  return
}
