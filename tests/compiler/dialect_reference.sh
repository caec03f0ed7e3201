#!/usr/bin/env bash
# Usage: dialect_reference.sh OP_MANUAL PAGE
# Fails, with the difference, unless the page's rows of ops are those that the ODS gives.
set -euo pipefail

grep '^| `tg\.' "$2" | diff "$1" -
