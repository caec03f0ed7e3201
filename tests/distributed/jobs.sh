#!/usr/bin/env bash
# Whole jobs under the MPI in $MPI: the examples, failures, and a C program with a library of ours.
set -euo pipefail
launch=$PWD/tests/distributed/launch.sh
job=$PWD/tests/distributed/job

for ranks in 1 2 4; do
  "$launch" $ranks examples/data_parallel examples/data/digits.csv 20
  "$launch" $ranks examples/wave_inversion 32 80 8
done

# ends_with WORDS COMMAND...: it fails, soon, and says so.
ends_with() {
  local status=0
  timeout --kill-after=5 30 "${@:2}" >"$TEST_TMPDIR/log" 2>&1 || status=$?
  if ((status == 0 || status == 124)) || ! grep -qiE "$1" "$TEST_TMPDIR/log"; then
    cat "$TEST_TMPDIR/log"
    echo "${*:2} ended with $status; expected a failure with: $1"
    exit 1
  fi
}

ends_with 'rank 1 of 2: .*job.cc.*the step is unstable' "$launch" 2 "$job" check
ends_with 'rank 1 of 2: .*needs an index from -3 to 2, not 3' "$launch" 2 "$job" index
ends_with 'all_gather failed: .*differ in size, from 16 to 24 bytes' "$launch" 2 "$job" uneven
ends_with 'has another element type' "$launch" 2 "$job" types
ends_with 'cannot read its data' "$launch" 2 "$job" exit
ends_with 'cannot read its data' "$launch" 2 "$job" throw
ends_with 'signal 9|killed' "$launch" 4 "$job" kill
TANGRAM_MPI_LIBRARY=/no/libmpi.so ends_with 'TANGRAM_MPI_LIBRARY names /no/libmpi.so' "$launch" 2 "$job" check

cp tests/distributed/host.c "$TEST_TMPDIR"
cd "$TEST_TMPDIR"
"$job" library
build_host() { gcc -Wall -Werror -I"$MPI/include" host.c "$@" -L. -lshared -L"$MPI/lib" -Wl,--allow-shlib-undefined "-Wl,-rpath,$MPI/lib:$PWD" -o host; }
build_host -lmpi
"$launch" 4 ./host
ends_with 'rank . of 2: .*shapes are for 1 ranks, but there are 2' "$launch" 4 ./host gather
if [[ -e $MPI/include/mpi_abi.h ]]; then
  build_host -DMPI_ABI -lmpi_abi
  "$launch" 4 ./host
fi
