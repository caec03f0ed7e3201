#!/usr/bin/env bash
# Usage: mistakes.sh COMPILER TREE MISTAKES
# Each wrong program stops the compiler with one error, which is its own, and near the top.
set -euo pipefail

compiler=$1 include=$(realpath "$2/include") mistakes=$(realpath "$3")
cd "$TEST_TMPDIR"

cat >given.h <<'END'
#include <tangram/shaped_layers.h>
namespace tg = tangram;
template <tg::Dim... kDims>
using F = tg::Shaped<float, kDims...>;
struct Point { F<3> x; };
TANGRAM_FIELDS(Point, x);
inline F<2, 3> matrix;
inline F<3> vector;
inline F<"batch", 3> batch;
inline F<"time", 3> series;
inline F<1, 3, 8, 8> image;
inline tg::Shaped<int, 3> integers;
inline Point point;
END
if "$compiler" --version | grep -q clang; then
  header=given.pch making=(-fpch-instantiate-templates) flags=(-include-pch given.pch -Qunused-arguments)
else
  header=given.h.gch making=() flags=(-include given.h -Werror=invalid-pch)
fi
"$compiler" -std=c++20 -isystem "$include" "${making[@]}" -c -x c++-header given.h -o $header
compile() { "$compiler" -std=c++20 -isystem "$include" "${flags[@]}" -fsyntax-only "$1"; }

echo 'void right() { F<"batch", 2> y = tg::matmul(batch + vector, tg::transpose(matrix)); }' >right.cc
compile right.cc

failures=0
refuse() {
  echo "$1" >&2
  cut -c1-300 errors | head -40 >&2
  failures=$((failures + 1))
}

# A compiler takes long to start, so the lines after `# Together` make up one file.
alone=0 together=()
while IFS= read -r line; do
  [[ $line == '# Together'* ]] && is_together=true
  [[ -z $line || $line == '#'* ]] && continue
  words=${line##* // }
  if [[ -v is_together ]]; then
    together+=("$words")
    echo "void wrong${#together[@]}() { ${line% // *} }" >>together.cc
    continue
  fi
  alone=$((alone + 1))
  echo "void wrong() { ${line% // *} }" >wrong.cc
  if compile wrong.cc 2>errors; then
    refuse "compiles: $line"
  elif [[ $(head -10 errors | grep 'error: static assertion failed' | grep -cF -- "$words") != 1 ]]; then
    refuse "not among the first ten lines: $line"
  elif [[ $(grep -c ' error: ' errors) != 1 ]] || ! grep -q '^wrong.cc:1:' errors; then
    refuse "not one error, at the program's line: $line"
  fi
done <"$mistakes"

[[ $header == given.pch ]] && flags+=(-ferror-limit=0)
compile together.cc 2>errors || true
grep ' error: ' errors >lines || true
mv lines errors
[[ $(wc -l <errors) == "${#together[@]}" ]] || refuse "not ${#together[@]} errors"
for words in "${together[@]}"; do
  grep -qF -- "$words" errors || refuse "no error says: $words"
done

echo "$alone programs alone, ${#together[@]} together, $failures failures"
((alone >= 20 && failures == 0))
