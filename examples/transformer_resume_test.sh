#!/usr/bin/env bash
# Usage: transformer_resume_test.sh TRANSFORMER TEXT
# A checkpoint resumes only with the options that it was made with.
set -euo pipefail

run=("$1" "$2" --checkpoint "$TEST_TMPDIR/run.safetensors" --sample 1
  --steps 4 --context 4 --width 8 --heads 2 --blocks 1 --batch 2)
"${run[@]}" --pause-at 2

refuses() {
  local output
  if output=$("${run[@]}" "$1" "$3" 2>&1) || [[ $output != *"a run with $1 $2, not $3"* ]]; then
    echo "with $1 $3: $output" >&2
    exit 1
  fi
}
refuses --heads 2 4
refuses --steps 4 5
refuses --batch 2 3

[[ $("${run[@]}") == *"resuming after step 2"*"4 of 4"* ]]
