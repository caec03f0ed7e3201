#!/usr/bin/env bash
# Usage: pytest.sh ENVIRONMENT PACKAGE FILE
set -euo pipefail
export PYTHONPATH=$PWD/$2:$PWD/benchmarks/python HOME=$TEST_TMPDIR TORCHINDUCTOR_CACHE_DIR=$TEST_TMPDIR
exec "$1/bin/python" -B -m pytest --quiet -p no:cacheprovider --basetemp "$TEST_TMPDIR/files" "${@:3}"
