#!/usr/bin/env bash
# Usage: bundle.sh PYTHON_ENVIRONMENT TANGRAM SAVE_PROGRAMS PTXAS
# A small bundle, from packing it to checking and timing it on the mock driver.
set -euxo pipefail

python=$1/bin/python
export LD_LIBRARY_PATH=$PWD/tests/gpu/mock_driver HOME=$TEST_TMPDIR
"$python" -B benchmarks/peers/make_bundle.py "$TEST_TMPDIR/bundle.tar.xz" --tangram "$2" --programs "$3" --ptxas "$4" \
  -k 'rosenbrock|programs/convolutions'
cd "$TEST_TMPDIR"
tar xf bundle.tar.xz
check=("$python" -B tangram-bundle/check_bundle.py --steps check time --seconds 0.01 --peers jax)

# Out of time, it leaves all for the next run.
"${check[@]}" --minutes 0 >out || test $? = 3
grep '0 passed, 0 failed, 4 left' out
"${check[@]}" | tee out
grep '4 passed, 0 failed, 0 left' out
grep -E 'time +usual/latency/rosenbrock: passed  tangram [0-9.]+ µs  jax failed' out # This JAX has no GPU.

sed -i 's/"results": \[{"dtype": "<f8", "shape": \[\], "norm": /&1/' tangram-bundle/usual/latency/rosenbrock/case.json
"${check[@]}" --again -k rosenbrock >out || test $? = 1
grep 'FAILED.*result 0 differs in its norm' out
