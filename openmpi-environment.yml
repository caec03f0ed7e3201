# One of the two MPIs that the tests run on. They cannot share an environment.
channels:
  - conda-forge
dependencies:
  - openmpi=5.0
