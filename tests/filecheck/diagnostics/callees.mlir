// RUN: tangram opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.custom_call "bessel" is not a callee; there are all_gather, all_max,}}
  %0 = tg.custom_call "bessel"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.custom_call needs a result}}
  tg.custom_call "argsort"(%x) {count = 2} : (tensor<2xi32>) -> ()
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.custom_call "argsort" needs an i64 as its attribute `count`}}
  %0 = tg.custom_call "argsort"(%x) {count = "2"} : (tensor<2xi32>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.custom_call "argsort" has no attribute "stable"}}
  %0 = tg.custom_call "argsort"(%x) {count = 2, stable = 1} : (tensor<2xi32>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.custom_call "argsort" has an attribute "stable" of a type that no callee takes}}
  %0 = tg.custom_call "argsort"(%x) {count = 2, stable} : (tensor<2xi32>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.custom_call "argsort" takes 1 operand, not 2}}
  %0 = tg.custom_call "argsort"(%x, %x) {count = 2} : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.custom_call "argsort" gives i64[2], not i32[2]}}
  %0 = tg.custom_call "argsort"(%x) {count = 2} : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.custom_call "argsort" needs integer keys with an axis, not f32[2]}}
  %0 = tg.custom_call "argsort"(%x) {count = 2} : (tensor<2xf32>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<?xi32, #tg.extents<"n">>) {
  // expected-error @+1 {{tg.custom_call "argsort" cannot change axis 0 of i32[n], whose extent is not static}}
  %0 = tg.custom_call "argsort"(%x) {count = 2} : (tensor<?xi32, #tg.extents<"n">>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<4xi32>) {
  // expected-error @+1 {{tg.custom_call "argsort" needs `count` from 0 to 4, not 5}}
  %0 = tg.custom_call "argsort"(%x) {count = 5} : (tensor<4xi32>) -> tensor<5xi64>
  return
}

// -----

func.func @f(%x: tensor<2x2xi32>) {
  // expected-error @+1 {{tg.custom_call "cholesky" needs f32, f64, c64 or c128, not i32}}
  %0 = tg.custom_call "cholesky"(%x) : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.custom_call "cholesky" needs a matrix, or a batch of them, not f32[2]}}
  %0 = tg.custom_call "cholesky"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.custom_call "cholesky" needs a square matrix, not f32[2, 3]}}
  %0 = tg.custom_call "cholesky"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<20000x20000xf32>) {
  // expected-error @+1 {{tg.custom_call "cholesky" takes matrices of up to 2^28 elements, not f32[20000, 20000]}}
  %0 = tg.custom_call "cholesky"(%x) : (tensor<20000x20000xf32>) -> tensor<20000x20000xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{tg.custom_call "cholesky" lacks the real and imaginary parts of a complex tensor}}
  %0 = tg.custom_call "cholesky"(%x) {split = array<i64: 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<3x1xf32>, %y: tensor<2x2xf32>) {
  // expected-error @+1 {{tg.custom_call "triangular_solve" cannot solve f32[2, 2] for f32[3, 1]}}
  %0 = tg.custom_call "triangular_solve"(%x, %y) {lower = 1, unit = 0} : (tensor<3x1xf32>, tensor<2x2xf32>) -> tensor<3x1xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>, %y: tensor<3xi64>) {
  // expected-error @+1 {{tg.custom_call "qr" needs sizes of}}
  %0:2 = tg.custom_call "qr"(%x, %y) : (tensor<2x2xf32>, tensor<3xi64>) -> (tensor<2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{tg.custom_call "eigh" needs an `eps` that is finite and not negative, not -1}}
  %0:2 = tg.custom_call "eigh"(%x) {eps = -1.0} : (tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2x2xf32>)
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{tg.custom_call "dft_forward" needs c64 or c128, not f32}}
  %0 = tg.custom_call "dft_forward"(%x) {axis = 0} : (tensor<4xf32>) -> tensor<4xcomplex<f32>>
  return
}

// -----

func.func @f(%x: tensor<0xcomplex<f32>>) {
  // expected-error @+1 {{tg.custom_call "dft_forward" needs a length from 1 to 2^30, not 0}}
  %0 = tg.custom_call "dft_forward"(%x) {axis = 0} : (tensor<0xcomplex<f32>>) -> tensor<0xcomplex<f32>>
  return
}

// -----

func.func @f(%x: tensor<4xcomplex<f32>>) {
  // expected-error @+1 {{tg.custom_call "dft_r2c" needs f32 or f64, not c64}}
  %0 = tg.custom_call "dft_r2c"(%x) {axis = 0} : (tensor<4xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  return
}

// -----

func.func @f(%x: tensor<?xf32, #tg.extents<"n">>) {
  // expected-error @+1 {{tg.custom_call "dft_r2c" cannot transform axis 0 of f32[n], whose extent is not static}}
  %0 = tg.custom_call "dft_r2c"(%x) {axis = 0} : (tensor<?xf32, #tg.extents<"n">>) -> tensor<?xcomplex<f32>, #tg.extents<"n">>
  return
}

// -----

func.func @f(%x: tensor<4xcomplex<f32>>) {
  // expected-error @+1 {{tg.custom_call "dft_c2r" needs 3 frequencies for a length of 5, not 4}}
  %0 = tg.custom_call "dft_c2r"(%x) {axis = 0, length = 5} : (tensor<4xcomplex<f32>>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.custom_call "extern" needs a C identifier as the function's name, not "f()"}}
  %0 = tg.custom_call "extern"(%x) {symbol = "f()", vectorized = 0, speculative = 0} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{tg.custom_call "extern" needs at least one tensor as an argument, and one as a result}}
  %0 = tg.custom_call "extern"() {symbol = "f", vectorized = 0, speculative = 0} : () -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<?xf32, #tg.extents<"min(#1, 8)">>) {
  // expected-error @+1 {{cannot pass f32[min(#1, 8)], which has a bounded extent}}
  %0 = tg.custom_call "extern"(%x) {symbol = "f", vectorized = 0, speculative = 0} : (tensor<?xf32, #tg.extents<"min(#1, 8)">>) -> tensor<2xf32>
  return
}
