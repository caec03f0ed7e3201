// RUN: tangram opt %s --tg-widen-halves | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %0 = tg.reverse %arg0 {{.*}} -> tensor<4xbf16>
// CHECK-NEXT:    %1 = tg.convert %0 {{.*}} -> tensor<4xf32>
// CHECK-NEXT:    %2 = tg.exp %1 : tensor<4xf32>
// CHECK-NEXT:    %3 = tg.convert %2 {{.*}} -> tensor<4xbf16>
func.func @main(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %0 = tg.reverse %x along [0] : (tensor<4xbf16>) -> tensor<4xbf16>
  %1 = tg.exp %0 : tensor<4xbf16>
  return %1 : tensor<4xbf16>
}
