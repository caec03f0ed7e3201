#!/usr/bin/env bash
# Usage: does_not_compile.sh TREE
# Mistakes that the compiler has to stop, with a message that names the cause.
set -euo pipefail

cat >"$TEST_TMPDIR/mistakes.cc" <<'END'
#include <tangram/tangram.h>
namespace tg = tangram;
void mistakes(tg::Tensor x) {
  tg::max(x, 0.0);
  tg::min(x, x);
  tg::for_loop(0, 3, [&](tg::Tensor i, tg::Tensor total) { return total + x[i]; }, 0.);
  x[0, 1];
}
END
if g++ -std=c++20 -fsyntax-only -isystem "$1/include" "$TEST_TMPDIR/mistakes.cc" 2>"$TEST_TMPDIR/errors"; then exit 1; fi
grep error "$TEST_TMPDIR/errors"
[[ $(grep -c 'error: .*write maximum(a, b) or minimum(a, b)' "$TEST_TMPDIR/errors") == 2 ]]
grep -q "error: .*a loop's carry is traced, so a number has to be tangram::tensor" "$TEST_TMPDIR/errors"
grep -q 'mistakes.cc:7:.*error: .*comma' "$TEST_TMPDIR/errors"
