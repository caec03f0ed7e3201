#!/usr/bin/env bash
# Usage: pytest.sh ENVIRONMENT TREE ARGUMENTS...
set -euo pipefail
export PATH=$PWD/$2/bin:$PATH PYTHONPATH=$PWD/benchmarks/peers HOME=$TEST_TMPDIR
exec "$1/bin/python" -B -m pytest --quiet -p no:cacheprovider --basetemp "$TEST_TMPDIR/files" "${@:3}"
