# What only the tests need: to use an installed Tangram as others do, and to run the manual's snippets.
channels:
  - conda-forge
dependencies:
  - cmake=3.25
  - make
  - pkg-config
  - fmt=12.2.0
  - dlpack=1.3
  - eigen=5.0.1
  - ipopt=3.14
  - ceres-solver=2.2=cpu*
  - casadi=3.7
  - python=3.12
