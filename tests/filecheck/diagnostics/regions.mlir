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

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.scan needs a length from 0 to 2^44, not -1}}
  %0 = tg.scan carries(%x) {length = -1, reverse = 0} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<2xf64>) {
  // expected-error @+1 {{tg.scan cannot stack its results:}}
  %0 = tg.scan invariants(%x) {length = 17592186044416, reverse = 0} : (tensor<2xf64>) -> tensor<2xf64> {
  ^bb0(%a: tensor<2xf64>):
    tg.yield %a : tensor<2xf64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.checkpoint takes no carries}}
  %0 = tg.checkpoint carries(%x) {recomputes = 0} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.checkpoint takes no inputs}}
  %0 = tg.checkpoint inputs(%x) {recomputes = 0} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.while needs a bound on its trip count from 0 to under 2^44, not -2}}
  %0 = tg.while carries(%x) {max_trips = -2} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }, {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.while needs its body to give (f64[]), not ()}}
  %0 = tg.while carries(%x) {max_trips = -1} : (tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield
  }, {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }
  return
}

// -----

func.func @f(%x: tensor<i32>) {
  // expected-error @+1 {{tg.switch needs a region}}
  %0 = tg.switch inputs(%x) : (tensor<i32>) -> tensor<f64>
  return
}

// -----

func.func @f(%x: tensor<f64>, %y: tensor<i32>) {
  // expected-error @+1 {{tg.switch needs every region to give (f64[]), not ()}}
  %0 = tg.switch invariants(%x) inputs(%y) : (tensor<f64>, tensor<i32>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }, {
  ^bb0(%a: tensor<f64>):
    tg.yield
  }
  return
}

// -----

func.func @f(%x: tensor<f64>) {
  // expected-error @+1 {{tg.linear_map needs its transpose to give (f64[]), not ()}}
  %0 = tg.linear_map inputs(%x) : (tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>):
    tg.yield %a : tensor<f64>
  }, {
  ^bb0(%a: tensor<f64>):
    tg.yield
  }
  return
}
