#!/usr/bin/env bash
# Usage: assemble.sh TREE TOOLCHAIN FILE:FOLDER...
# Copies each file into its folder of the tree, and the libraries that they load into lib/tangram.
set -euo pipefail

tree=$1
toolchain=$2
for pair in "${@:3}"; do
  case ${pair#*:} in bin | lib) mode=755 ;; *) mode=644 ;; esac
  install -D -m $mode -t "$tree/${pair#*:}" "${pair%:*}"
done

version=$(sed -n 's/^#define TANGRAM_VERSION "\(.*\)"/\1/p' "$tree/include/tangram/version.h")
sed -i "s/@VERSION@/$version/" "$tree"/lib/cmake/Tangram/* "$tree"/lib/pkgconfig/*

# A process has room for only one C++ runtime, so that has to be the system's.
LD_LIBRARY_PATH=$toolchain/lib ldd "$tree/bin/tangram" "$tree/lib/libtangram.so" |
  sed -nE '/libstdc\+\+|libgcc_s/d; s/.* => (.*) \(0x.*/\1/p' | grep -F "$toolchain/" | sort -u |
  while read -r library; do
    install -D -t "$tree/lib/tangram" "$library"
  done
