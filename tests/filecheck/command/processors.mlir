// RUN: tangram bench %s --profile --seconds 0.01 --cpu x86-64-v2 | FileCheck %s
// RUN: not tangram bench %s --cpu pentium9 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// Four vectors of SSE at a time, whatever this processor has.
// CHECK:   8 lanes along loop 0: mul
// UNKNOWN: error: no x86-64 or AArch64 processor is called `pentium9`
func.func @main(%x: tensor<4096xf64>) -> tensor<4096xf64> {
  %0 = stablehlo.multiply %x, %x : tensor<4096xf64>
  return %0 : tensor<4096xf64>
}
