# The emulator on which the tests run libraries for AArch64.
channels:
  - conda-forge
dependencies:
  - qemu-execve-aarch64=10.2.2
