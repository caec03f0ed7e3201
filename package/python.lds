/* jaxlib and PyTorch have an LLVM and a BLAS of their own, which must not find ours. */
{
  global:
    PyInit__native;
  local:
    *;
};
