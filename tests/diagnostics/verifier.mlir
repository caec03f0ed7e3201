// RUN: tangram opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.exp needs floating-point elements, not i32}}
  %0 = tg.exp %x : tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xi4>) {
  // expected-error @+1 {{the element type i4 is not supported; use i1, i8 to i64, ui8 to ui64, f16, bf16, f32, f64, complex<f32> or complex<f64>}}
  %0 = tg.neg %x : tensor<2xi4>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // expected-error @+1 {{tg.lt needs operands of one shape, not f32[2, 3] and f32[3]}}
  %0 = tg.lt %x, %y : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.select needs a bool condition, not f32[2, 3]}}
  %0 = tg.select %x, %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.reduce_sum gives f32[3], not f32[2]}}
  %0 = tg.reduce_sum %x over [0] : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.reduce_max finds no axis 2 in f32[2, 3]}}
  %0 = tg.reduce_max %x over [2] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.dot_general cannot contract an axis of size 3 (axis 1 on the left) with one of size 2 (axis 0 on the right)}}
  %0 = tg.dot_general %x, %x batch [] x [] contract [1] x [0] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.transpose was given axis 1 twice}}
  %0 = tg.transpose %x [1, 1] : (tensor<2x3xf32>) -> tensor<3x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.reshape cannot turn f32[2, 3] into f32[5]: their element counts differ}}
  %0 = tg.reshape %x : (tensor<2x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.broadcast_in_dim cannot stretch axis 0 of f32[2, 3] to axis 0 of f32[4, 3]}}
  %0 = tg.broadcast_in_dim %x [0, 1] : (tensor<2x3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.slice cannot take 2:4 from axis 1 of f32[2, 3]}}
  %0 = tg.slice %x from [0, 2] to [2, 4] by [1, 1] : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.pad needs a scalar to fill with, not f32[2, 3]}}
  %0 = tg.pad %x, %x low [0, 0] high [0, 0] interior [0, 0] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{tg.iota finds no axis 1 in i32[4]}}
  %0 = tg.iota along 1 : tensor<4xi32>
  return
}

// -----

func.func @f(%x: tensor<?xf32>) {
  // expected-error @+1 {{tensor<?xf32> needs one name for each `?`}}
  %0 = tg.neg %x : tensor<?xf32>
  return
}

// -----

func.func @f(%x: tensor<?xf32, #tg.extents<"n">>, %y: tensor<?xf32, #tg.extents<"k">>) {
  // expected-error @+1 {{cannot contract an axis of size n (axis 0 on the left) with one of size k}}
  %0 = tg.dot_general %x, %y batch [] x [] contract [0] x [0] : (tensor<?xf32, #tg.extents<"n">>, tensor<?xf32, #tg.extents<"k">>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<?xf32, #tg.extents<"n">>) {
  // expected-error @+1 {{tg.concatenate cannot change axis 0 of f32[n], whose extent is not static}}
  %0 = tg.concatenate %x, %x along 0 : (tensor<?xf32, #tg.extents<"n">>, tensor<?xf32, #tg.extents<"n">>) -> tensor<?xf32, #tg.extents<"n">>
  return
}

// -----

func.func @f(%x: tensor<f32>) {
  // expected-error @+1 {{tg.exp has no attribute "mode"}}
  %0 = tg.exp %x {mode = "fast"} : tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @+1 {{tg.gather cannot fit a window of 6 elements into axis 0 of f32[5]}}
  %0 = tg.gather %x[] on [] axes [0, 0] follow [0, 1] by [2, 1] {clamps = 1, unique = 0} : (tensor<5xf32>) -> tensor<3x2xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>, %u: tensor<3xf32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{tg.scatter_add needs indices of i32 or i64 in the shape of f32[3], not i32[2]}}
  %0 = tg.scatter_add %x, %u[%i] on [0] axes [] follow [] by [] {clamps = 0, unique = 0} : (tensor<5xf32>, tensor<3xf32>, tensor<2xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.einsum has the label 7 on axes of sizes 2 and 3}}
  %0 = tg.einsum %a labels [7, 7] ranks [2, 0] output 1 : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.einsum needs one label for each axis of terms of ranks [2, 0]}}
  %0 = tg.einsum %a labels [1] ranks [2, 0] output 1 : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @f(%keys: tensor<4xi32>) {
  // expected-error @+1 {{tg.argsort needs `count` from 0 to 4, not 5}}
  %0 = tg.argsort %keys first 5 : (tensor<4xi32>) -> tensor<5xi64>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{tg.bitcast cannot read f32 as i64}}
  %0 = tg.bitcast %x : (tensor<4xf32>) -> tensor<4xi64>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{tg.gather cannot fit a window of 3.09485009821}}
  %0 = tg.gather %x[] on [] axes [0] follow [1] by [17592186044416] {clamps = 1 : i64, unique = 0 : i64} : (tensor<4xf32>) -> tensor<0x17592186044416xf32>
  return
}
