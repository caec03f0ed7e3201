#!/usr/bin/env bash
# Usage: notice.sh TREE
# NOTICE's index names every library in lib/tangram, and every licence that it names has a text.
set -euo pipefail

notice=$1/share/doc/tangram/NOTICE
index=$(sed '/^######## /,$d' "$notice")
status=0
fail() {
  echo "$notice: $1" >&2
  status=1
}

# An entry starts with a file's name, without its version, or with a glob.
mapfile -t entries < <(grep -oP '^  \Klib\S+\.(so|a)(?= .*\[)' <<<"$index")
is_listed() {
  for entry in "${entries[@]}"; do
    [[ $1 == $entry || $1 == $entry.[0-9]* ]] && return
  done
  return 1
}
for library in "$1"/lib/tangram/*; do
  is_listed "${library##*/}" || fail "the index does not name ${library##*/}"
done

# The shortest licence has 17 lines.
while read -r licence; do
  lines=$(awk -v heading="######## $licence ########" \
    '/^######## / { inside = $0 == heading; next } inside && NF { n++ } END { print n + 0 }' "$notice")
  ((lines >= 10)) || fail "there is no text for $licence"
done < <(grep -oP '\[[^]]+\]' <<<"$index" | sort -u)
exit $status
