#!/usr/bin/env bash
# Usage: casadi.sh TANGRAM
exec "$TANGRAM_TEST_ENV/bin/python" -B tests/packaging/casadi_test.py "$1"
