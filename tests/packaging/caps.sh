#!/usr/bin/env bash
# Usage: caps.sh TREE
# Under a cap on memory or on the size of files, the installed command works, or names the cap.
set -euxo pipefail

tangram=$PWD/$1/bin/tangram
cd "$TEST_TMPDIR"
unset OPENBLAS_NUM_THREADS
capped() { (set +x && ulimit "$1" "$2" && "$tangram" "${@:3}" 2>&1 || echo "exit $?") | paste -s; }

cat >dot.mlir <<'END'
func.func @main(%x: tensor<3xf64>) -> tensor<f64> {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0] : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
  return %0 : tensor<f64>
}
END
# The two greatest eigenvalues of a matrix that is padded, so as to be too large for generated code.
cat >spectrum.mlir <<'END'
module {
  func.func @main(%a: tensor<2x2xf64>) -> tensor<2xf64> {
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %0 = stablehlo.pad %a, %zero, low = [0, 0], high = [6, 6], interior = [0, 0] : (tensor<2x2xf64>, tensor<f64>) -> tensor<8x8xf64>
    %1:3 = stablehlo.custom_call @lapack_dsyevd_ffi(%0) {mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8}} : (tensor<8x8xf64>) -> (tensor<8x8xf64>, tensor<8xf64>, tensor<i32>)
    %2 = stablehlo.slice %1#1 [6:8] : (tensor<8xf64>) -> tensor<2xf64>
    return %2 : tensor<2xf64>
  }
}
END

# OpenBLAS takes nothing until it is needed, and then its lack of memory is an error.
capped -v 350000 run dot.mlir '[1,2,3]' | grep '= 14$'
capped -v 250000 run dot.mlir '[1,2,3]' | grep '= 14$'
capped -v 250000 run spectrum.mlir '[[2,0],[0,1]]' | grep "memory for OpenBLAS.*ulimit -v.*exit 1"
capped -v 600000 run spectrum.mlir '[[2,0],[0,1]]' | grep -F '= [1, 2]'

truncate -s 10G huge.npy
capped -v 6291456 run dot.mlir huge.npy | grep 'huge.npy: error: .*takes 10 GiB.*ulimit -v) is 6 GiB'
printf '\x40\x23\x05\x06\0\0\0\0' >long.safetensors
truncate -s 102000000 long.safetensors
capped -v 6291456 run dot.mlir long.safetensors |
  grep 'long.safetensors: error: the header has 101000000 bytes.*limit is 100 MB'
rm huge.npy long.safetensors
for file in libdot.so libdot.a; do
  capped -f 1 compile dot.mlir -o $file | grep "$file: error: .*File too large.*ulimit -f) is 1024 bytes"
done

# A shared library with a factorization needs no other file, and starts no thread as it is loaded.
"$tangram" compile spectrum.mlir --name values -o libspectrum.so
test "$(readelf -d libspectrum.so | grep NEEDED | grep -cvE '\[lib(c|m|pthread)\.so')" = 0
test "$(nm -D --defined-only -j libspectrum.so | xargs)" = 'spectrum_last_error spectrum_values'
# Thread-local storage comes out of the stack of each of the host's threads.
for binary in libspectrum.so "$(dirname "$tangram")/../lib/libtangram.so"; do
  test $(($(readelf -lW "$binary" | awk '$1 == "TLS" { print $6 }'))) -lt 4096
done
cat >main.c <<'END'
#include <stdio.h>
#include "spectrum.h"
int main(void) {
  const double a[] = {2, 0, 0, 1};
  double values[2];
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  if (spectrum_values(a, values, 0) == TANGRAM_NO_MEMORY) return puts(spectrum_last_error()) < 0;
  printf("values %g %g\n", values[0], values[1]);
  while (fgets(line, sizeof line, status)) fputs(line, stdout);
  return 0;
}
END
gcc main.c -I. -L. -lspectrum -Wl,-rpath,"$PWD" -o main
./main | paste -s | grep -P '^values 1 2\t.*Threads:\t1\t'
(ulimit -v 100000 && ./main) | grep 'no memory for LAPACK'

# A static one can be linked with the tree's OpenBLAS.
private=$(dirname "$tangram")/../lib/tangram
"$tangram" compile spectrum.mlir --name values -o libspectrum.a
if nm --undefined-only libspectrum.a | grep set_num_threads; then exit 1; fi
gcc main.c -I. libspectrum.a -L"$private" -lopenblas -l:libgfortran.so.5 -Wl,-rpath,"$private" -lm -pthread -o main
./main | grep 'values 1 2'
