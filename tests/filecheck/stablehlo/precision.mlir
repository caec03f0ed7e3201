// A product is computed in the widest of its types, and rounded once.
// RUN: for target in cpu reference; do for f in narrow convolved; do tangram run %s --entry $f '[1e5, 1]' '[1e-3, 1]' --target $target; done; done | FileCheck %s --check-prefix=NARROW
// NARROW-COUNT-4: f16[{{.*}}101
// RUN: for f in wide_sum generic; do tangram run %s --entry $f '[1e8, 1, -1e8]' '[1, 1, 1]'; done | FileCheck %s --check-prefix=WIDE
// WIDE-COUNT-2: f32[] = 1{{$}}
// 257 has nine bits, and a bf16 eight.
// RUN: tangram run %s --entry rounded '[257, 1, 0]' '[1, 1, 1]' | FileCheck %s --check-prefix=ROUNDED
// ROUNDED: f32[] = 257{{$}}

// No attribute is passed over.
// RUN: for f in quarter unknown accuracy sizes; do not tangram dump %s --entry $f; done 2>&1 | FileCheck %s

func.func @narrow(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<f16> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [0] x [0], precision = [HIGHEST, HIGHEST] : (tensor<2xf32>, tensor<2xf32>) -> tensor<f16>
  return %0 : tensor<f16>
}

func.func @convolved(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<1x1x1xf16> {
  %x = stablehlo.reshape %a : (tensor<2xf32>) -> tensor<1x1x2xf32>
  %k = stablehlo.reshape %b : (tensor<2xf32>) -> tensor<1x1x2xf32>
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x2xf32>, tensor<1x1x2xf32>) -> tensor<1x1x1xf16>
  return %0 : tensor<1x1x1xf16>
}

func.func @wide_sum(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<f32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = f64, rhs_precision_type = f64, accumulation_type = f64, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

func.func @generic(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<f32> {
  %0 = "stablehlo.dot_general"(%a, %b) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]>, algorithm = #stablehlo.dot_algorithm<lhs_precision_type = f32, rhs_precision_type = f32, accumulation_type = f64, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false>}> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

func.func @rounded(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<f32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

func.func @quarter(%a: tensor<3xf32>) -> tensor<f32> {
  // CHECK: error: stablehlo.dot_general is not supported with an `algorithm` whose lhs_precision_type is f8E5M2
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = f8E5M2, rhs_precision_type = f8E5M2, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = true> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

func.func @unknown(%a: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.sine %a {mhlo.frontend_attributes = {note = "x"}} : tensor<3xf32>
  // CHECK: error: stablehlo.add is not supported with the attribute `saturates`
  %1 = stablehlo.add %0, %a {saturates = true} : tensor<3xf32>
  return %1 : tensor<3xf32>
}

func.func @accuracy(%a: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.sine %a {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<DEFAULT>>} : tensor<3xf32>
  // CHECK: error: stablehlo.exponential is supported only with the default `result_accuracy`
  %1 = stablehlo.exponential %0 {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-30, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<3xf32>
  return %1 : tensor<3xf32>
}

func.func @sizes(%a: tensor<3xf32>, %i: tensor<i32>) -> tensor<2xf32> {
  // CHECK: error: stablehlo.dynamic_slice has the `slice_sizes` [1], but its result has [2]
  %0 = stablehlo.dynamic_slice %a, %i, sizes = [1] : (tensor<3xf32>, tensor<i32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
