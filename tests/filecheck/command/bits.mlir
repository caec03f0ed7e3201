// No derivative passes through the bits of a fraction, so one that would is refused.
// RUN: for f in main fraction; do for mode in jvp vjp; do not tangram diff %s --entry $f --mode $mode -o -; done; done 2>&1 | FileCheck %s
// CHECK-COUNT-4: bits.mlir:{{.*}}: error: cannot differentiate through a bitcast (StableHLO's bitcast_convert)

// Taking only a sign or an exponent from the bits hides nothing.
// RUN: for f in sign exponent; do tangram check %s '[0.3, 5.7, -11]' --entry $f; done | FileCheck %s --check-prefix=SOUND --implicit-check-not=zero
// SOUND-COUNT-4: ok:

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

// The two halves of JAX's frexp, for normal numbers.
func.func @fraction(%x: tensor<3xf32>) -> tensor<3xf32> {
  %kept = stablehlo.constant dense<-2139095041> : tensor<3xi32>
  %half = stablehlo.constant dense<1056964608> : tensor<3xi32>
  %0 = stablehlo.bitcast_convert %x : (tensor<3xf32>) -> tensor<3xi32>
  %1 = stablehlo.and %0, %kept : tensor<3xi32>
  %2 = stablehlo.or %1, %half : tensor<3xi32>
  %3 = stablehlo.bitcast_convert %2 : (tensor<3xi32>) -> tensor<3xf32>
  return %3 : tensor<3xf32>
}

func.func @exponent(%x: tensor<3xf32>) -> tensor<3xf32> {
  %width = stablehlo.constant dense<23> : tensor<3xi32>
  %field = stablehlo.constant dense<255> : tensor<3xi32>
  %bias = stablehlo.constant dense<126> : tensor<3xi32>
  %0 = stablehlo.bitcast_convert %x : (tensor<3xf32>) -> tensor<3xi32>
  %1 = stablehlo.shift_right_logical %0, %width : tensor<3xi32>
  %2 = stablehlo.and %1, %field : tensor<3xi32>
  %3 = stablehlo.subtract %2, %bias : tensor<3xi32>
  %4 = stablehlo.convert %3 : (tensor<3xi32>) -> tensor<3xf32>
  %5 = stablehlo.multiply %4, %x : tensor<3xf32>
  return %5 : tensor<3xf32>
}
