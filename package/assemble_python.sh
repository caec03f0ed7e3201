#!/usr/bin/env bash
# Usage: assemble_python.sh TREE TOOLCHAIN PATCHELF FILE...
# Lays the files out as a wheel has them, with the libraries that the extension loads.
set -euo pipefail

tree=$1
toolchain=$2
patchelf=$3
version=$(sed -n 's/^#define TANGRAM_VERSION "\(.*\)"/\1/p' runtime/include/tangram/version.h)
info=$tree/tangram-$version.dist-info
mkdir -p "$info" "$tree/tangram"
for file in "${@:4}"; do
  case $file in
    frontends/python/*) install -D -m 644 "$file" "$tree/${file#frontends/python/}" ;;
    package/*) sed "s/@VERSION@/$version/" "$file" >"$info/${file#package/}" ;;
    *.so | *.a) install -m 644 -t "$tree/tangram" "$file" ;;
  esac
done
# It runs on glibc 2.28, but needs the libstdc++ of GCC 12, which this tag implies.
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: cp312-abi3-manylinux_2_35_x86_64\n' >"$info/WHEEL"
printf '[torch_dynamo_backends]\ntangram = tangram._torch.backend:backend\n' >"$info/entry_points.txt"

# A process has room for only one C++ runtime, so that has to be the system's.
LD_LIBRARY_PATH=$toolchain/lib ldd "$tree/tangram/_native.abi3.so" |
  sed -nE '/libstdc\+\+|libgcc_s/d; s/.* => (.*) \(0x.*/\1/p' | grep -F "$toolchain/" | sort -u |
  xargs install -D -t "$tree/tangram/lib"

# The loader shares libraries by name: Python's ssl would take our libcrypto for its own.
cd "$tree/tangram"
renamed=()
for library in $(ls lib); do
  renamed+=(--replace-needed "$library" "libtangram-${library#lib}")
  "$patchelf" --set-soname "libtangram-${library#lib}" "lib/$library"
  mv "lib/$library" "lib/libtangram-${library#lib}"
done
"$patchelf" "${renamed[@]}" _native.abi3.so lib/*
