# The peers that run.py times. Tangram itself never needs them.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jax=0.10.2
  - jaxlib=0.10.2=cpu*
  - pytorch-cpu=2.10.0
  - numpy
  - scipy
  - casadi
