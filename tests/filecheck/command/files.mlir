// Text as editors and shells save it.
// RUN: sed 's/$/\r/' %s | tangram run - '[1, 4]' | FileCheck %s
// RUN: (printf '\xef\xbb\xbf'; tr '\n' '\r' <%s) | tangram opt | tangram run - '[1, 4]' | FileCheck %s
// RUN: cd "$TEST_TMPDIR"; mkdir 'é 100%'; cp "$OLDPWD/%s" 'é 100%/ä b.mlir'; tangram run 'é 100%/ä b.mlir' '[1, 16]' -o 'é 100%/r.safetensors'
// RUN: tangram run %s "$TEST_TMPDIR/é 100%/r.safetensors" | FileCheck %s
// CHECK: Wurzel ö: f64[2] = [1, 2]

// An array too many means that the others are not where the graph expects them.
// RUN: echo 'func.func @main(%x: tensor<2xf64> {tg.name = "x"}) -> (tensor<2xf64>, tensor<2xf64>) { return %x, %x : tensor<2xf64>, tensor<2xf64> }' >"$TEST_TMPDIR/twice.mlir"
// RUN: tangram run "$TEST_TMPDIR/twice.mlir" '[1, 4]' -o "$TEST_TMPDIR/two.npz"
// RUN: not tangram run "$TEST_TMPDIR/twice.mlir" "$TEST_TMPDIR/two.npz" 2>&1 | FileCheck %s --check-prefix=SURPLUS
// SURPLUS: two.npz: error: `arr_1` is one input too many: the graph takes (x: f64[2])

// RUN: echo 'HloModule jit_f' | not tangram dump - 2>&1 | grep "this is XLA's HLO; StableHLO is read"
// RUN: echo '{ lambda ; a:f32[]. let in (a,) }' | not tangram dump - 2>&1 | grep "this is a jaxpr"
// RUN: iconv -f UTF-8 -t UTF-16 %s | not tangram dump - 2>&1 | grep "line 1 is not UTF-8 text; save the file as UTF-8"

// RUN: not tangram run %s '[1, -4]' --debug-nans 2>&1 | FileCheck %s --check-prefix=NAN
// NAN: files.mlir:[[@LINE+14]]:10: error: tg.sqrt makes a NaN from -4, in f64[2] at [1]
// NAN-NEXT: note: the NaN reaches result 0 (Wurzel ö)

// A file that cannot be written whole stays as it was, and nothing is left beside it.
// RUN: cd "$TEST_TMPDIR"; mkdir full; echo kept >full/libx.so; (ulimit -f 0; not tangram diff "$OLDPWD/%s" --mode jvp -o full/libx.so) 2>&1 | grep "File too large"; test "$(cat full/*; ls -A full)" = $'kept\nlibx.so'

// Bytecode is read by `opt` too, and damage is noticed.
// RUN: tangram opt %s --emit-bytecode | tangram opt | tangram run - '[1, 4]' | FileCheck %s
// RUN: tangram opt %s --emit-bytecode | sed 's/crc32/CRC32/' | not tangram dump - 2>&1 | FileCheck %s --check-prefix=DAMAGED
// DAMAGED: the file is damaged

module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2xf64> {tg.name = "größe x"})
      -> (tensor<2xf64> {tg.name = "Wurzel ö"}) {
    %0 = tg.sqrt %x : tensor<2xf64>
    return %0 : tensor<2xf64>
  }
}
