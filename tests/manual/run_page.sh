#!/usr/bin/env bash
# Usage: run_page.sh TREE PAGE
# Runs the page's snippets with that installed tree and the Python package, and with the double of a GPU.
set -euo pipefail

export PATH=$PWD/$1/bin:$PATH PKG_CONFIG_PATH=$PWD/$1/lib/pkgconfig LD_LIBRARY_PATH=$PWD/tests/gpu/mock_driver
export PYTHONPATH=$PWD/package/python
exec "$TANGRAM_PYTHON_ENV/bin/python" -B tests/manual/run_page.py "$2"
