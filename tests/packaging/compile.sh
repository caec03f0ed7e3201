#!/usr/bin/env bash
# Usage: compile.sh TANGRAM ROSENBROCK DESCEND FRAME_H
# Plain C programs, built with the system's gcc, call what `tangram compile` writes.
set -euxo pipefail

tangram=$PWD/$1 graph=$PWD/$2 descend=$PWD/$3 frame_h=$PWD/$4
cd "$TEST_TMPDIR"
cc() { gcc -std=c99 -pedantic -Wall -Wextra -Werror -I. "$@"; }
refused() { ! "$tangram" compile "${@:2}" 2>message && grep -F -- "$1" message; }

"$tangram" diff "$graph" --mode value-and-grad -o slope.mlir
"$tangram" diff "$graph" --mode hessian -o curvature.mlirbc
jit=$("$tangram" run slope.mlir '[1,2,3,4]' | sed 's/.* = //' | paste -sd '|' | sed 's/|/, with slope /')

for file in librosenbrock.so librosenbrock.a rosenbrock.o; do
  "$tangram" compile slope.mlir curvature.mlirbc -o $file
  cc "$descend" "$PWD/$file" -Wl,-rpath,"$PWD" -lm -pthread -o descend
  ./descend >output
  test "$(head -1 output)" = "$jit"
  grep -F 'at [1.0000, 1.0000, 1.0000, 1.0000]' output
done

# The library is small, needs only the C library, and exports only what its header declares.
test "$(stat -c %s librosenbrock.so)" -lt 1000000
test "$(readelf -d librosenbrock.so | grep NEEDED | grep -cvE '\[lib(c|m|pthread)\.so')" = 0
test "$(nm -D --defined-only -j librosenbrock.so | xargs)" = \
  'rosenbrock_curvature rosenbrock_last_error rosenbrock_slope'

"$tangram" compile slope.mlir --target cuda -o device.o
test "$(nm --extern-only --defined-only -j device.o | xargs)" = 'device_last_error device_release_gpu_memory device_slope'

# Two of them fit in one program, as do their headers.
"$tangram" compile "$graph" --name height --cpu x86-64 -o libother.a
cat >both.c <<'END'
#include "other.h"
#include "rosenbrock.h"
int main(void) {
  const double x[] = {1, 2, 3, 4};
  double height, hessian[ROSENBROCK_CURVATURE_OUT_D_GRAD_X_BY_X_SIZE];
  if (other_height(x, &height, 0) || rosenbrock_curvature(x, hessian, 0)) return 1;
  return !(height == 2705 && hessian[0] == 402 && hessian[1] == -400 && hessian[15] == 200);
}
END
cc both.c libother.a librosenbrock.a -lm -pthread -o both
./both

# No processor has both Bulldozer's FMA4 and AVX-512.
if grep -qw fma4 /proc/cpuinfo; then cpu=x86-64-v4; else cpu=bdver1; fi
"$tangram" compile slope.mlir --cpu $cpu -o librosenbrock.so
cc "$descend" -L. -lrosenbrock -Wl,-rpath,"$PWD" -o descend
(./descend 2>&1 || echo "exit $?") | paste -s | grep 'rosenbrock_slope: this processor lacks .*exit 1'

# Whatever a graph calls its values, the header is C.
cat >odd.mlir <<'END'
func.func public @main(%a: tensor<2xf32> loc("*/ int x; /*"), %b: tensor<i1> loc("int x"), %c: tensor<0x3xui8> loc("größe\0A#error"), %d: tensor<2xcomplex<f64>> loc("INT_X"), %e: tensor<bf16> loc("名"))
    -> (tensor<2xf32> {jax.result_info = "[0]['\22']"}, tensor<2xf32> {jax.result_info = "0"}) {
  return %a, %a : tensor<2xf32>, tensor<2xf32>
}
END
"$tangram" compile odd.mlir -o 'libodd one.so'
cc -fsyntax-only 'odd one.h'
grep -F 'int odd_one_odd(' 'odd one.h'

# An extent is for the graphs that have it.
cat >rows.mlir <<'END'
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<?xf64, #tg.extents<"batch">>) -> tensor<?xf64, #tg.extents<"batch">> { return %x : tensor<?xf64, #tg.extents<"batch">> }
}
END
"$tangram" compile rows.mlir slope.mlir --extent batch=3 -o libmixed.a
grep 'MIXED_ROWS_IN_0_SIZE 3' mixed.h

cp librosenbrock.so before
refused 'no graph has an extent called `batch`' slope.mlir --extent batch=3 -o librosenbrock.so
refused 'batch is given twice' rows.mlir --extent batch=3 --extent batch=4 -o librosenbrock.so
refused 'no x86-64 or AArch64 processor is called `z80`' slope.mlir --cpu z80 -o librosenbrock.so
refused 'would be called rosenbrock_slope' slope.mlir slope.mlir -o librosenbrock.so
refused 'one name for each graph' slope.mlir --name a,b -o librosenbrock.so
refused 'absent.mlir' slope.mlir absent.mlir -o librosenbrock.so
cmp before librosenbrock.so
refused 'has to end in .so, .a or .o' slope.mlir -o rosenbrock.dll
refused 'has to start with a letter' slope.mlir -o lib2.so
refused 'cannot write the file' slope.mlir -o absent/librosenbrock.so
for pair in sched:getaffinity pthread:create posix:memalign int8:t uint:fast8_t static:assert INT8:MAX \
  tangram:status cblas:dgemm; do
  refused "would be called ${pair/:/_}, which is" slope.mlir --name "${pair#*:}" -o "lib${pair%:*}.so"
done
refused 'would hide <stdint.h>' slope.mlir -o libstdint.a
echo '// My own.' >mine.h
refused 'mine.h: error: Tangram did not write this file' slope.mlir -o libmine.so
grep 'My own' mine.h

# A function of the user's is a symbol that the program defines, and that the command can load.
cat >table.mlir <<'END'
module attributes {tg.version = 2 : i32} {
  func.func @main(%i: tensor<2xi32>) -> tensor<2xf64> {
    %0 = tg.custom_call "extern"(%i) {symbol = "look_up", vectorized = 0, speculative = 0} : (tensor<2xi32>) -> tensor<2xf64>
    %1 = tg.add %0, %0 : tensor<2xf64>
    return %1 : tensor<2xf64>
  }
}
END
cp "$frame_h" .
cat >look_up.c <<'END'
#include <string.h>
#include "frame.h"
#include "table.h"
const char* look_up(const tangram_frame* frame) {
  static const double table[] = {0.5, 4};
  const int32_t* rows = frame->inputs[0].data;
  if (strcmp(frame->inputs[0].dtype, "i32") || frame->inputs[0].shape[0] != 2) return "wrong type";
  for (int k = 0; k < 2; ++k) {
    if (rows[k] < 0 || rows[k] > 1) return "no such row";
    ((double*)frame->outputs[0].data)[k] = table[rows[k]];
  }
  return 0;
}
END
cat >doubled.c <<'END'
#include <string.h>
#include "table.h"
int main(void) {
  const int32_t good[] = {1, 0}, bad[] = {0, 2};
  double y[2];
  if (table_table(good, y, 0) || y[0] != 8 || y[1] != 1) return 1;
  return !table_table(bad, y, 0) || !strstr(table_last_error(), "look_up failed: no such row");
}
END
for file in libtable.so libtable.a; do
  "$tangram" compile table.mlir -o $file
  cc doubled.c look_up.c "$PWD/$file" -Wl,-rpath,"$PWD" -lm -pthread -o doubled
  ./doubled
done
cc -shared -fPIC look_up.c -o look_up.so
"$tangram" run table.mlir '[1,0]' --load look_up.so | grep -F '[8, 1]'
("$tangram" run table.mlir '[1,2]' --load look_up.so 2>&1 || true) | grep 'table.mlir:3:.*no such row'
("$tangram" run table.mlir '[1,0]' 2>&1 || true) | grep -- 'look_up.* registered'
# A graph cannot reach the C library through one that is loaded.
sed s/look_up/abort/ table.mlir >abort.mlir
("$tangram" run abort.mlir '[1,0]' --load look_up.so 2>&1 || true) | grep 'abort, which is not in'
sed s/look_up/double/ table.mlir >keyword.mlir
refused 'would be called double, which is reserved' keyword.mlir -o libkeyword.so

# `check` takes a function in f32 that has only an adjoint, and tells a right one from a wrong one.
cat >sine.c <<'END'
#include <math.h>
#include "frame.h"
#define IN(i) (*(const float*)frame->inputs[i].data)
#define OUT (*(float*)frame->outputs[0].data)
const char* sine(const tangram_frame* frame) { return OUT = sinf(IN(0)), (const char*)0; }
const char* right(const tangram_frame* frame) { return OUT = cosf(IN(0)) * IN(1), (const char*)0; }
const char* wrong(const tangram_frame* frame) { return OUT = sinf(IN(0)) * IN(1), (const char*)0; }
END
cat >sine.mlir <<'END'
!t = tensor<f32>
module attributes {tg.version = 2 : i32} {
  func.func @main(%x: !t) -> !t {
    %0 = tg.custom_jvp inputs(%x) : (!t) -> !t {
    ^bb0(%a: !t):
      %y = tg.custom_call "extern"(%a) {symbol = "sine", vectorized = 0, speculative = 0} : (!t) -> !t
      tg.yield %y : !t
    }, {
    ^bb0(%a: !t, %y: !t, %da: !t):
      %dy = tg.linear_map invariants(%a) inputs(%da) : (!t, !t) -> !t {
      ^bb0(%b: !t, %db: !t):
        %zero = tg.constant dense<0.0> : !t
        %never = tg.constant dense<false> : tensor<i1>
        %r = tg.require %zero if %never else "this custom_vjp has no forward mode" : (!t, tensor<i1>) -> !t
        tg.yield %r : !t
      }, {
      ^bb0(%b: !t, %seed: !t):
        %r = tg.custom_call "extern"(%b, %seed) {symbol = "right", vectorized = 0, speculative = 0} : (!t, !t) -> !t
        tg.yield %r : !t
      }
      tg.yield %dy : !t
    }
    return %0 : !t
  }
}
END
cc -shared -fPIC sine.c -lm -o sine.so
"$tangram" check sine.mlir 20 --load sine.so | grep 'ok: vjp against finite differences'
(sed s/right/wrong/ sine.mlir | "$tangram" check - 20 --load sine.so || true) | grep 'FAILED: vjp'
("$tangram" run sine.mlir 20 --load look_up.so 2>&1 || true) | grep 'sine, which is not in look_up.so'
