#!/usr/bin/env bash
# Usage: package.sh TREE
# The installed tree works from anywhere, without the toolchain, and shows only its own symbols.
set -euxo pipefail

source=$PWD/tests/packaging/neighbour.cc
prefix="$TEST_TMPDIR/déplacé here"
cp -rL "$1" "$prefix"
cd "$TEST_TMPDIR"

exported=$(nm --dynamic --defined-only "$prefix/lib/libtangram.so")
if grep -vE ' _Z(T[ISV])?NK?7tangram' <<<"$exported"; then exit 1; fi

for binary in "$prefix/bin/tangram" "$prefix/lib/libtangram.so"; do
  if ldd "$binary" | grep '=>' | grep -vF "=> $prefix/" | grep -vE '=> (/usr)?/lib(64)?/'; then exit 1; fi
  if readelf --dynamic "$binary" | grep -E 'LLVM|MLIR|openblas|PATH.*[[:]/'; then exit 1; fi
done
# The most that glibc 2.28 and libstdc++ 12 have.
if objdump -T "$prefix/bin/tangram" "$prefix"/lib/*.so "$prefix"/lib/tangram/*.so* |
  grep -E 'UND.*(GLIBC_2\.(29|[3-9][0-9])|GLIBCXX_3\.4\.(3[1-9]|[4-9][0-9])|CXXABI_1\.3\.1[4-9])'; then exit 1; fi

minor=$("$prefix/bin/tangram" --version | grep -oP '^tangram \K\d+\.\d+')
grep -c "@@TANGRAM_$minor$" <<<"$exported"
g++ -std=c++20 -Wall -Wextra -Werror -rdynamic "$source" -I"$prefix/include" -L"$prefix/lib" \
  -Wl,-rpath,"$prefix/lib" -ltangram -o neighbour
diff <(./neighbour) - <<END
f64[] 6
f64[] 2
caught 0
END
