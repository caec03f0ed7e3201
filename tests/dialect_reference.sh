#!/usr/bin/env bash
# Usage: dialect_reference.sh OP_TABLE ODS_MANUAL PAGE
# Fails, with the difference, unless the page's rows of ops are those that the ODS gives.
set -euo pipefail

awk -F '"' '
  BEGIN { domain["tg.yield"] = "any" }
  FNR == NR { domain["tg." $2] = tolower(substr($3, match($3, /[A-Za-z]+\)/), RLENGTH - 1)); next }
  /^### / { split($0, words, "`"); op = words[2] }
  /^_.*_$/ && op { printf "| `%s` | %s | %s |\n", op, domain[op], substr($0, 2, length - 2); op = "" }
' "$1" "$2" | diff - <(grep '^| `tg\.' "$3")
