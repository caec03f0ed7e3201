# One of the two MPIs that the tests run on. They cannot share an environment.
channels:
  - conda-forge
dependencies:
  - mpich=5.0
