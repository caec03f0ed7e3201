// Bools in hexadecimal, with a byte or a bit for each.
// RUN: tangram run %s | FileCheck %s
// CHECK-COUNT-3: bool[10] = [true, false, false, true, true, false, false, false, false, true]
// CHECK: i8[2] = [1, 2]

func.func @main() -> (tensor<10xi1>, tensor<10xi1>, tensor<10xi1>, tensor<2xi8>) {
  %bytes = stablehlo.constant dense<"0x01000001010000000001"> : tensor<2x5xi1>
  %0 = stablehlo.reshape %bytes : (tensor<2x5xi1>) -> tensor<10xi1>
  %1 = "stablehlo.constant"() <{value = dense<"0xFF0000FFFF00000000FF"> : tensor<10xi1>}> : () -> tensor<10xi1>
  %2 = stablehlo.constant dense<"0x1902"> : tensor<10xi1>
  %3 = stablehlo.constant dense<"0x0102"> : tensor<2xi8>
  return %0, %1, %2, %3 : tensor<10xi1>, tensor<10xi1>, tensor<10xi1>, tensor<2xi8>
}
