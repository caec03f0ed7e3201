# What the Python package is built and tested with. Its extension takes headers from Python, nanobind
# and jaxlib. This Python also runs the manual's snippets.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - nanobind=2.12.0
  - patchelf
  - wheel
  - pytest
  - jax=0.10.2
  - jaxlib=0.10.2=cpu*
  - python-flatbuffers  # For jax.export.
  - pytorch-cpu=2.10.0
  - safetensors
  - pip
  - pip:
      - expecttest==0.3.0  # For PyTorch's operator database.
