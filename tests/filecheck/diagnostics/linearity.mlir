// RUN: tangram opt %s --tg-verify-linear --split-input-file --verify-diagnostics
// RUN: tangram opt %s --tg-transpose --split-input-file --verify-diagnostics

func.func @f(%dx: tensor<f64> {tg.linear}, %c: tensor<f64>) -> tensor<f64> {
  // expected-error @+1 {{tg.sin is not linear, but is applied to a linear value}}
  %0 = tg.sin %dx : tensor<f64>
  return %0 : tensor<f64>
}

// -----

func.func @f(%dx: tensor<f64> {tg.linear}, %c: tensor<f64>) -> tensor<f64> {
  // expected-error @+1 {{tg.mul is not linear: both of its operands are linear values}}
  %0 = tg.mul %dx, %dx : tensor<f64>
  return %0 : tensor<f64>
}

// -----

func.func @f(%dx: tensor<f64> {tg.linear}, %c: tensor<f64>) -> tensor<f64> {
  // expected-error @+1 {{tg.div is not linear: it divides by a linear value}}
  %0 = tg.div %c, %dx : tensor<f64>
  return %0 : tensor<f64>
}

// -----

func.func @f(%dx: tensor<f64> {tg.linear}, %c: tensor<f64>) -> tensor<f64> {
  // expected-error @+1 {{tg.add is not linear: it combines a linear value with one that is not zero}}
  %0 = tg.add %dx, %c : tensor<f64>
  return %0 : tensor<f64>
}

// -----

func.func @f(%dx: tensor<f64> {tg.linear}, %c: tensor<f64>) -> tensor<i32> {
  // expected-error @+1 {{tg.convert is not linear, but is applied to a linear value}}
  %0 = tg.convert %dx : (tensor<f64>) -> tensor<i32>
  return %0 : tensor<i32>
}

// -----

// expected-error @+1 {{result 0 is not linear: it is not zero, and depends on no linear value}}
func.func @f(%dx: tensor<f64> {tg.linear}, %c: tensor<f64>) -> tensor<f64> {
  return %c : tensor<f64>
}

// -----

// expected-error @+1 {{a function cannot be linear in argument 0, which is i32[]}}
func.func @f(%dx: tensor<i32> {tg.linear}) -> tensor<i32> {
  return %dx : tensor<i32>
}

// -----

func.func @f(%dx: tensor<f64> {tg.linear}) -> tensor<f64> {
  // expected-error @+1 {{tg.linear_map is not linear in its invariants}}
  %0 = tg.linear_map invariants(%dx) inputs(%dx) : (tensor<f64>, tensor<f64>) -> tensor<f64> {
  ^bb0(%a: tensor<f64>, %b: tensor<f64>):
    tg.yield %b : tensor<f64>
  }, {
  ^bb0(%a: tensor<f64>, %b: tensor<f64>):
    tg.yield %b : tensor<f64>
  }
  return %0 : tensor<f64>
}

// -----

func.func @f(%dx: tensor<2x2xf64> {tg.linear}) -> tensor<2x2xf64> {
  // expected-error @+1 {{cholesky is not linear, but is applied to a linear value}}
  %0 = tg.custom_call "cholesky"(%dx) : (tensor<2x2xf64>) -> tensor<2x2xf64>
  return %0 : tensor<2x2xf64>
}
