// The identity, by way of the bits, has the derivative zero. No step may be so short that it agrees.
// RUN: for seed in 1 2 3 4; do not tangram check %s '[0.3, 5.7, -11]' --seed $seed; done 2>&1 | FileCheck %s
// CHECK-COUNT-4: FAILED: jvp of result 0 against finite differences

// Taking only a sign from the bits hides nothing.
// RUN: tangram check %s '[0.3, 5.7, -11]' --entry sign

func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.bitcast_convert %x : (tensor<3xf32>) -> tensor<3xi32>
  %1 = stablehlo.bitcast_convert %0 : (tensor<3xi32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

func.func @sign(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.bitcast_convert %x : (tensor<3xf32>) -> tensor<3xi32>
  %1 = stablehlo.sign %0 : tensor<3xi32>
  %2 = stablehlo.convert %1 : (tensor<3xi32>) -> tensor<3xf32>
  %3 = stablehlo.sine %x : tensor<3xf32>
  %4 = stablehlo.multiply %2, %3 : tensor<3xf32>
  return %4 : tensor<3xf32>
}
