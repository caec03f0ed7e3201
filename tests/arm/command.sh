#!/usr/bin/env bash
# Usage: command.sh TREE
# The installed command writes libraries for AArch64 in each form, and C programs call them.
set -euxo pipefail

here=$PWD/tests/arm examples=$PWD/examples
cp -rL "$1" "$TEST_TMPDIR/tree"
chmod -R u+w "$TEST_TMPDIR/tree"
cd "$TEST_TMPDIR"
PATH=$PWD/tree/bin:$PATH
cc() { "$here/cc" -I. -Wl,-rpath,"$PWD" "$@" -lm -pthread; }
oldest() { "$here/qemu" -cpu cortex-a53 "$@"; }
refused() { ! tangram "${@:2}" 2>message && grep -F -- "$1" message; }

# A library for a later processor runs on the oldest too.
tangram diff "$examples/rosenbrock.mlir" --mode value-and-grad -o slope.mlir
for pair in neoverse-n1:librosenbrock.so cortex-a72:librosenbrock.a aarch64:rosenbrock.o \
  generic:rosenbrock.o neoverse-v2:librosenbrock.so; do
  tangram compile slope.mlir --cpu "${pair%:*}" -o "${pair#*:}"
  grep 'Runs on: aarch64 with NEON' rosenbrock.h
  cc "$examples/descend.c" "$PWD/${pair#*:}" -o descend
  oldest ./descend >output
  grep -Fx '2705, with slope [-400, 1002, 5804, -1000]' output
  grep -F 'at [1.0000, 1.0000, 1.0000, 1.0000]' output
done
test "$(stat -c %s librosenbrock.so)" -lt 1000000

cat >square.mlir <<'END'
func.func @main(%x: tensor<400000xf64>) -> tensor<400000xf64> {
  %0 = stablehlo.multiply %x, %x : tensor<400000xf64>
  return %0 : tensor<400000xf64>
}
END
if grep 'on up to 1 of' rosenbrock.h; then threads=1; else threads=2; fi
tangram compile square.mlir --cpu neoverse-n1 --threads 2 -o libwide.so
cc "$here/host.c" "$PWD/libwide.so" -o host
"$here/qemu" -cpu neoverse-n1 ./host $threads

# LAPACK: a shared library has its own, and a static one takes the program's.
cat >spectrum.mlir <<'END'
func.func @main(%a: tensor<8x8xf64>) -> tensor<8xf64> {
  %0:3 = stablehlo.custom_call @lapack_dsyevd_ffi(%a) {mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8}} : (tensor<8x8xf64>) -> (tensor<8x8xf64>, tensor<8xf64>, tensor<i32>)
  return %0#1 : tensor<8xf64>
}
END
cat >main.c <<'END'
#include <stdio.h>
#include "spectrum.h"
int main(void) {
  double a[64], values[8];
  for (int i = 0; i < 64; ++i) a[i] = i % 9 ? 1 : 3;
  if (spectrum_values(a, values, 0)) return puts(spectrum_last_error()), 1;
  printf("values %.9g %.9g\n", values[0], values[7]);
}
END
tangram compile spectrum.mlir --name values --cpu aarch64 -o libspectrum.so
readelf -h libspectrum.so | grep 'Machine: *AArch64'
test "$(readelf -d libspectrum.so | grep NEEDED | grep -cvE '\[lib(c|m|pthread)\.so')" = 0
test "$(nm -D --defined-only -j libspectrum.so | xargs)" = 'spectrum_last_error spectrum_values'
test $(($(readelf -lW libspectrum.so | awk '$1 == "TLS" { print $6 }'))) -lt 4096
# It loads where pages have 64 KiB.
test "$(readelf -lW libspectrum.so | awk '$1 == "LOAD" { print $NF }' | sort -u)" = 0x10000
cc main.c "$PWD/libspectrum.so" -o main
for cpu in cortex-a53 cortex-a72 neoverse-n1 neoverse-v1; do
  "$here/qemu" -cpu $cpu ./main | grep -x 'values 2 10'
done
tangram compile spectrum.mlir --name values --cpu aarch64 -o libspectrum.a
cc main.c libspectrum.a -Ltree/lib/tangram -lopenblas-aarch64 -l:libgfortran.so.5 -o main
oldest ./main | grep -x 'values 2 10'

tangram dump square.mlir --stage asm --cpu cortex-a72 | grep -E 'fmul\s+v[0-9]+\.2d'
refused 'code for neoverse-n1 cannot run on this x86-64 machine' bench square.mlir --cpu neoverse-n1
refused 'no x86-64 or AArch64 processor is called `cortex-a9`' compile square.mlir --cpu cortex-a9 -o libno.so
refused 'leave out `aarch64`' compile square.mlir --cpu aarch64 --target cuda -o libno.so
rm -f tree/lib/tangram/libopenblas-aarch64.a
refused 'libopenblas-aarch64.a, which is missing' compile spectrum.mlir --cpu aarch64 -o libno.so
