// A fault in the graph or an input exits with 1, and a wrong call with 2.
// RUN: try() { tangram "$@" 2>&1 || echo "exit $?"; }; { try run %s; try run %s 1; try run %s '[1,2]' 3 4; try run %s '[1,2]' 0.5; try run %s x.npy; try run %s x.csv; try diff %s --mode grad -o -; try diff %s --mode jvp --wrt n -o -; try diff %s --mode jvp --wrt w -o -; try run absent.mlir; try dump %s --stage asm --target cuda; try check %s; try diff %s --mode sideways -o -; try run; try fly; try opt --no-such-pass; } | FileCheck %s

// CHECK:      tangram: error: argument 0 (x) has no input: the graph takes (x: f32[2], n: i32[])
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: cannot use `1` for argument 0 (x), which is f32[2]: its shape is []
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: `4` is one input too many
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: cannot use `0.5` for argument 1 (n), which is i32[]: 0.5 is not a value of i32
// CHECK-NEXT: exit 1
// CHECK-NEXT: x.npy: error: cannot read the file: No such file or directory
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: `x.csv` is neither a literal nor a .npy, .npz or .safetensors file
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: a gradient needs the first result to be a floating-point scalar, not f32[2]
// CHECK:      exit 1
// CHECK-NEXT: error: cannot differentiate with respect to argument 1 (n): it is i32[], not floating-point
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: --wrt: no argument is called `w`
// CHECK-NEXT: exit 1
// CHECK-NEXT: absent.mlir: error: cannot read the file
// CHECK-NEXT: exit 1
// CHECK-NEXT: error: the GPU has no stage asm
// CHECK-NEXT: exit 1
// CHECK-NEXT: FAILED: jvp of result 0 against finite differences
// CHECK:      exit 1
// CHECK-COUNT-4: exit 2

// RUN: sed 's/tg.version = 1/tg.version = 3/' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=NEWER
// RUN: sed 's/^module.*/module attributes {tg.version = 3 : i32} {/' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=NEWER
// NEWER: <stdin>: error: the graph has format version 3, and this Tangram reads up to 2; a newer one is needed
// RUN: grep -v '^//' %s | sed 's/attributes {.*} //' | not tangram dump - 2>&1 | FileCheck %s --check-prefix=UNVERSIONED
// UNVERSIONED: error: the graph has no format version
// RUN: printf '(%.0s' {1..5000} | not tangram dump - 2>&1 | FileCheck %s --check-prefix=DEEP
// DEEP: error: brackets nest more than 200 deep

// A command that fails leaves an existing output as it was.
// RUN: echo kept > "$TEST_TMPDIR/out"; not tangram diff %s --mode grad -o "$TEST_TMPDIR/out"; grep -c kept "$TEST_TMPDIR/out"
// RUN: not tangram dump %s 2>&1 >/dev/full | FileCheck %s --check-prefix=FULL
// FULL: error: cannot write the file: No space left on device

module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2xf32> {tg.name = "x"}, %n: tensor<i32> {tg.name = "n"}) -> tensor<2xf32> {
    %0 = tg.stop_gradient %x : tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
