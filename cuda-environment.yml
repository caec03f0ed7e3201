# What the GPU target takes from NVIDIA to be built and tested: libdevice, ptxas, and the headers that
# our declarations are held against. `./dev` installs these without their dependencies, the libraries.
channels:
  - conda-forge
dependencies:
  - cuda-nvvm-tools=12.9.86
  - cuda-nvcc-tools=12.9.86
  - cuda-cudart-dev_linux-64=12.9.79
  - cuda-crt-dev_linux-64=12.9.86
  - cuda-cccl_linux-64=12.9.27
  - libcublas-dev=12.9.2.10
  - libcusolver-dev=11.7.5.82
  - libcufft-dev=11.4.1.4
  - libcudnn-dev=9.10.2.21
  - nccl=2.26.5.1
