"""The ways in from JAX: `jit` compiles what JAX has differentiated, and `export` keeps JAX's rules for Tangram."""

import os

from jax.extend import source_info_util

# So that an op's place is the user's line, and never one of ours.
source_info_util.register_exclusion(os.path.dirname(os.path.dirname(__file__)) + os.sep)
