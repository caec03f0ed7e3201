# What libraries for AArch64 are made with: that platform's headers, for the runtime, and its OpenBLAS.
# `./dev` installs these for linux-aarch64, without their dependencies.
channels:
  - conda-forge
dependencies:
  - sysroot_linux-aarch64=2.28
  - kernel-headers_linux-aarch64=4.18.0
  - libgcc-devel_linux-aarch64=15.2.0
  - libstdcxx-devel_linux-aarch64=15.2.0
  - openblas=0.3.30=pthreads*
  # For the test of a static library.
  - libgcc=15.2.0
  - libgfortran5=15.2.0
