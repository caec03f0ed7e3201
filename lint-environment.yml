# The linters. clang-tidy 22 is three times as fast as 21 on MLIR's headers, but cannot share an
# environment with LLVM 21.
channels:
  - conda-forge
dependencies:
  - buildifier=8.5.1
  - clang-tools=22.1.0
  - clang-22=22.1.0  # For the compiler's own headers.
  - mypy=2.3.0
  - ruff=0.16.9
