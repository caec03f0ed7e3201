#!/usr/bin/env bash
# The collectives on the GPU target, through the mocks of the driver and of NCCL.
set -euo pipefail
tests=$PWD/tests/distributed
export LD_LIBRARY_PATH=$PWD/tests/gpu/mock_driver TANGRAM_TEST_GPU=1
cd "$TEST_TMPDIR"

"$tests/collectives_test"
"$tests/launch.sh" 4 bash -c 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_LOCAL_RANK exec "$0"' "$tests/collectives_test"

if CUDA_VISIBLE_DEVICES=0 "$tests/launch.sh" 2 "$tests/collectives_test" >log 2>&1; then exit 1; fi
grep -q 'each rank needs a GPU of its own' log
