# The whole toolchain. `./dev` builds a new environment whenever this file changes.
channels:
  - conda-forge
dependencies:
  - bazel=7.7.1
  # Compiler. The sysroot sets the oldest glibc that our binaries run on.
  - clangxx=21.1.8
  - lld=21.1.8
  - libgcc-devel_linux-64=15.2.0
  - libstdcxx-devel_linux-64=15.2.0
  - sysroot_linux-64=2.28
  # Libraries. Bazel's own package fixes the Abseil release.
  - llvmdev=21.1.8
  - mlir=21.1.8
  - libabseil=20260107.1
  - fmt=12.2.0
  - gtest=1.17.0
  - benchmark=1.9.5
  - openblas=0.3.34=pthreads*
  - cli11=2.7.2
  - libzip=1.12.1
  - zlib=1.3.2
