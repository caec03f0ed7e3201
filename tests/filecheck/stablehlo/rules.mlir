// RUN: tangram diff %s --entry tripled --mode value-and-grad -o - | tangram run - 2 | FileCheck %s --check-prefix=RULE
// RUN: tangram run %s --entry refusing 2 | FileCheck %s --check-prefix=VALUE
// RUN: for f in refusing crooked misshapen unknown missing; do not tangram diff %s --entry $f --mode grad -o -; done 2>&1 | FileCheck %s

func.func private @square(%x: tensor<f64>) -> tensor<f64> {
  %0 = stablehlo.multiply %x, %x : tensor<f64>
  return %0 : tensor<f64>
}

// The constant is no part of the derivative.
func.func private @affine(%x: tensor<f64>, %y: tensor<f64>, %dx: tensor<f64>) -> tensor<f64> {
  %three = stablehlo.constant dense<3.0> : tensor<f64>
  %0 = stablehlo.multiply %three, %dx : tensor<f64>
  %1 = stablehlo.add %0, %y : tensor<f64>
  return %1 : tensor<f64>
}

func.func private @quadratic(%x: tensor<f64>, %y: tensor<f64>, %dx: tensor<f64>) -> tensor<f64> {
  %0 = stablehlo.multiply %dx, %dx : tensor<f64>
  return %0 : tensor<f64>
}

// RULE: f64[] = 4
// RULE: f64[] = 3
func.func @tripled(%x: tensor<f64>) -> tensor<f64> {
  %0 = stablehlo.composite "tangram.custom_jvp" %x {composite_attributes = {rule = @affine}, decomposition = @square} : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}

// VALUE: f64[] = 2
func.func @refusing(%x: tensor<f64>) -> tensor<f64> {
  // CHECK: rules.mlir:[[@LINE+1]]:8: error: there is no derivative here: it is data
  %0 = stablehlo.composite "tangram.no_derivative" %x {composite_attributes = {reason = "it is data"}, decomposition = @square} : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}

func.func @crooked(%x: tensor<f64>) -> tensor<f64> {
  // CHECK: error: there is no derivative here: the rule of square cannot be kept: {{.*}} is not linear
  %0 = stablehlo.composite "tangram.custom_jvp" %x {composite_attributes = {rule = @quadratic, title = "square"}, decomposition = @square} : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}

func.func @misshapen(%x: tensor<f64>) -> tensor<f64> {
  // CHECK: cannot be kept: there is no function @square that takes (f64[], f64[], f64[])
  %0 = stablehlo.composite "tangram.custom_jvp" %x {composite_attributes = {rule = @square}, decomposition = @square} : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}

func.func @unknown(%x: tensor<f64>) -> tensor<f64> {
  // CHECK: error: stablehlo.composite is of an unknown kind, tangram.later
  %0 = stablehlo.composite "tangram.later" %x {decomposition = @square} : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}

func.func @missing(%x: tensor<f64>) -> tensor<f64> {
  // CHECK: there is no function @cube that takes (f64[])
  %0 = stablehlo.composite "user.cube" %x {decomposition = @cube} : (tensor<f64>) -> tensor<f64>
  return %0 : tensor<f64>
}
