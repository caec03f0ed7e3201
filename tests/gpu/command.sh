#!/usr/bin/env bash
# Usage: gpu.sh TANGRAM ROSENBROCK DESCEND PTXAS MATRICES
# The command's GPU target: its errors, its libraries, and its PTX.
set -euxo pipefail

tangram=$PWD/$1 graph=$PWD/$2 descend=$PWD/$3 ptxas=$PWD/$4 matrices=$PWD/$5
export LD_LIBRARY_PATH=$PWD/tests/gpu/mock_driver
cd "$TEST_TMPDIR"
refused() { ! "${@:2}" 2>message && grep -F -- "$1" message; }

"$tangram" diff "$graph" --mode value-and-grad -o slope.mlir
run=("$tangram" run slope.mlir '[1,2,3,4]' --target cuda)
"${run[@]}" | grep -F '[-400, 1002, 5804, -1000]'
"$tangram" check "$graph" --target cuda
"$tangram" bench slope.mlir --target cuda --seconds 0 --json | grep median_seconds

"$tangram" compile slope.mlir --target cuda -o librosenbrock.so
test "$(stat -c %s librosenbrock.so)" -lt 1000000
test "$(readelf -d librosenbrock.so | grep NEEDED | grep -cvE '\[lib(c|dl|m|pthread)\.so')" = 0
gcc -std=c99 -pedantic -Wall -Werror -I. "$descend" -L. -lrosenbrock -Wl,-rpath,"$PWD" -o descend
./descend | paste -s | grep '2705, with slope .-400, 1002, 5804, -1000.*at .1.0000, 1.0000'

cat >release.c <<'END'
#include <dlfcn.h>
#include "rosenbrock.h"
int main(void) {
  int64_t (*count)(const char*) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "mock_driver_count");
  const double x[] = {1, 2, 3, 4};
  double height, slope[4];
  for (int i = 0; i < 2; ++i) {
    if (rosenbrock_slope(x, &height, slope, 0) || height != 2705 || count("allocations") == 0) return 1;
    rosenbrock_release_gpu_memory();
    if (count("allocations") != 0) return 2;
  }
}
END
gcc -Wall -Werror -I. release.c -L. -lrosenbrock -ldl -Wl,-rpath,"$PWD" -o release
./release

expect_refusals() {
  MOCK_CUDA_DEVICE=absent refused "NVIDIA's driver finds no GPU" "$@"
  MOCK_CUDA_DEVICE=old refused 'compute capability 7.5, and Tangram needs 8.0' "$@"
  MOCK_CUDA_DEVICE=full refused 'too little free memory' "$@"
  # An empty file stands for a driver that is not there, on a machine that has one too.
  LD_LIBRARY_PATH=$PWD/broken refused "needs NVIDIA's driver, which cannot be loaded" "$@"
}
mkdir broken && touch broken/libcuda.so.1
expect_refusals "${run[@]}"
expect_refusals ./descend

cat >rare.mlir <<'END'
func.func public @main(%x: tensor<9000xf64>, %y: tensor<9000xf32>) -> (tensor<9000xf64>, tensor<9000xf32>) {
  %0 = stablehlo.sine %x : tensor<9000xf64>
  %1 = stablehlo.remainder %0, %x : tensor<9000xf64>
  %2 = stablehlo.tan %y : tensor<9000xf32>
  return %1, %2 : tensor<9000xf64>, tensor<9000xf32>
}
END
"$tangram" dump rare.mlir --stage kernels --target cuda | grep gpu.thread_id
"$tangram" dump rare.mlir --stage nvvm | grep nvvm.read.ptx.sreg.tid.x
assemble() {
  "$tangram" dump "$@" --stage ptx >kernels.ptx
  for card in sm_80 sm_90; do "$ptxas" -arch=$card --warn-on-spills -Werror kernels.ptx; done
}
assemble slope.mlir
assemble rare.mlir
for entry in syevd qr; do assemble "$matrices" --entry $entry; done
