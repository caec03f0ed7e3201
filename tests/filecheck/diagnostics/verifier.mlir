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
  // expected-error @+1 {{tg.slice cannot cut axis 0 of f32[n], whose extent is not static}}
  %0 = tg.slice %x from [0] to [2] by [1] : (tensor<?xf32, #tg.extents<"n">>) -> tensor<2xf32>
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

// -----

func.func @f(%x: tensor<2xi1>) {
  // expected-error @+1 {{tg.add needs numeric elements, not bool}}
  %0 = tg.add %x, %x : tensor<2xi1>
  return
}

// -----

func.func @f(%x: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{tg.abs needs real numeric elements, not c64}}
  %0 = tg.abs %x : tensor<2xcomplex<f32>>
  return
}

// -----

func.func @f(%x: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{tg.erf needs real elements, not c64}}
  %0 = tg.erf %x : tensor<2xcomplex<f32>>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.conj needs complex elements, not f32}}
  %0 = tg.conj %x : tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.popcount needs integer elements, not f32}}
  %0 = tg.popcount %x : tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.not needs bool or integer elements, not f32}}
  %0 = tg.not %x : tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<2xf64>) {
  // expected-error @+1 {{tg.lt needs operands of one element type, not f32 and f64}}
  %0 = tg.lt %x, %y : (tensor<2xf32>, tensor<2xf64>) -> tensor<2xi1>
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{tg.complex needs parts of f32 or f64, not f16}}
  %0 = tg.complex %x, %x : (tensor<2xf16>, tensor<2xf16>) -> tensor<2xcomplex<f32>>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.polygamma needs `order` from 0 to 100, not 101}}
  %0 = tg.polygamma %x {order = 101} : tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.reduce_sum needs ascending axes, not [1, 0]}}
  %0 = tg.reduce_sum %x over [1, 0] : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.dot_general cannot batch axes [0] with axes []: their numbers differ}}
  %0 = tg.dot_general %x, %x batch [0] x [] contract [] x [] : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{tg.einsum needs at least one tensor}}
  %0 = tg.einsum labels [] ranks [0] output 0 : () -> tensor<f32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{tg.concatenate needs at least one tensor}}
  %0 = tg.concatenate along 0 : () -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  // expected-error @+1 {{tg.concatenate cannot join f32[2, 3] and f32[2, 4] along axis 0: their other axes differ}}
  %0 = tg.concatenate %x, %y along 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @f(%x: tensor<17592186044416xf32>) {
  // expected-error @+1 {{tg.concatenate cannot make its result:}}
  %0 = tg.concatenate %x, %x along 0 : (tensor<17592186044416xf32>, tensor<17592186044416xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tg.transpose needs one entry of `permutation` for each axis of f32[2, 3], not [0]}}
  %0 = tg.transpose %x [0] : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{tg.slice needs a stride from 1 to 2^44, not 0}}
  %0 = tg.slice %x from [0] to [2] by [0] : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<f32>) {
  // expected-error @+1 {{tg.pad cannot have negative interior padding, -1}}
  %0 = tg.pad %x, %y low [0] high [0] interior [-1] : (tensor<2xf32>, tensor<f32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<f32>) {
  // expected-error @+1 {{tg.pad was given more than 2^44 elements of padding on axis 0}}
  %0 = tg.pad %x, %y low [17592186044417] high [0] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<f32>) {
  // expected-error @+1 {{tg.pad crops more than there is of axis 0 of f32[2]}}
  %0 = tg.pad %x, %y low [-3] high [0] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<0xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @+1 {{tg.gather needs as many entries of `follow` and `steps` as of `axes`}}
  %0 = tg.gather %x[] on [] axes [0] follow [] by [1] {clamps = 1, unique = 0} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @+1 {{tg.gather needs one tensor of indices for each of the axes [0]}}
  %0 = tg.gather %x[] on [0] axes [] follow [] by [] {clamps = 1, unique = 0} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @+1 {{tg.gather needs a step from 1 to 2^44, not 0}}
  %0 = tg.gather %x[] on [] axes [0] follow [0] by [0] {clamps = 1, unique = 0} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>, %y: tensor<i32>) {
  // expected-error @+1 {{tg.dynamic_truncate needs an i64 scalar as its count, not i32[]}}
  %0 = tg.dynamic_truncate %x, %y along 0 : (tensor<5xf32>, tensor<i32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>, %y: tensor<i64>) {
  // expected-error @+1 {{tg.dynamic_truncate needs a bounded extent on axis 0, of f32[5] or of its result}}
  %0 = tg.dynamic_truncate %x, %y along 0 : (tensor<5xf32>, tensor<i64>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<f32>, %y: tensor<i1>) {
  // expected-error @+1 {{tg.require needs an i64 scalar as its detail, not f32[]}}
  %0 = tg.require %x if %y else "no", %x : (tensor<f32>, tensor<i1>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<i64>) {
  // expected-error @+1 {{tg.check_index needs an i32 or i64 index for each element of f32[2], not i64[]}}
  %0 = tg.check_index %x if %y below %y else "no" {from_end = 0} : (tensor<2xf32>, tensor<i64>, tensor<i64>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{tg.check_index needs an i64 size with the first axes of i32[2], or none, not i32[2]}}
  %0 = tg.check_index %x if %x below %x else "no" {from_end = 0} : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<f32>) {
  // expected-error @+1 {{tg.check needs a condition of bools, not f32[]}}
  %0 = tg.check "no" if %x : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<f32>, %y: tensor<i1>) {
  // expected-error @+1 {{in its message for each of its 1 values, but has 0}}
  %0 = tg.print "none"(%x) after %y : (tensor<i1>, tensor<f32>) -> tensor<i1>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{tg.constant needs dense<...> elements}}
  %0 = tg.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<?xf32, #tg.extents<"4">>) {
  // expected-error @+1 {{has a `?` for the static extent 4}}
  %0 = tg.neg %x : tensor<?xf32, #tg.extents<"4">>
  return
}
