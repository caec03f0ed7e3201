#!/usr/bin/env bash
# Usage: code_cache.sh TANGRAM ROSENBROCK
# Compiled code is kept on disk, and no state of that folder changes a result.
set -euxo pipefail

tangram=$1 graph=$2
export TANGRAM_CODE_CACHE=$TEST_TMPDIR/cache/code
run() { "$tangram" run "$graph" '[1,2,3,4]' "$@" | grep '= 2705' >/dev/null; }
entries() { find "$TANGRAM_CODE_CACHE" -name 'llvmcache-*' | wc -l; }

writers=()
for _ in 1 2 3 4; do
  run &
  writers+=($!)
done
for writer in "${writers[@]}"; do wait "$writer"; done
test "$(entries)" = 1
entry=$(find "$TANGRAM_CODE_CACHE" -name 'llvmcache-*')
cp "$entry" "$TEST_TMPDIR/sound"

# A hit writes nothing, and `bench` always compiles.
inode=$(stat -c %i "$entry")
run
test "$inode" = "$(stat -c %i "$entry")"
"$tangram" bench "$graph" --seconds 0 --threads 1001
test "$(entries)" = 1

# A damaged entry is replaced.
for damage in 'truncate -s 300' 'truncate -s 0' 'sed -i s/ELF/elf/'; do
  $damage "$entry"
  run
  cmp "$entry" "$TEST_TMPDIR/sound"
done

# Another machine, or another graph, has its own.
run --threads 1002
sed 's/100.0/300.0/' "$graph" | "$tangram" run - '[1,2,3,4]' | grep '= 8105'
test "$(entries)" = 3

# A folder that cannot be made, or a disk that is full, is reported, and is no error.
TANGRAM_CODE_CACHE=/dev/null/code run 2>&1 | grep 'warning: .* /dev/null/code.*: Not a directory'
(set +x && ulimit -f 0 && run --threads 1003) 2>&1 | grep 'warning: cannot keep .*File too large'
test "$(entries)" = 3

# A write removes the entries that are long unused, and no other file.
touch "$TANGRAM_CODE_CACHE/notes"
touch -d '40 days ago' "$TANGRAM_CODE_CACHE"/*
run --threads 1004
test "$(entries)" = 1
test -e "$TANGRAM_CODE_CACHE/notes"
