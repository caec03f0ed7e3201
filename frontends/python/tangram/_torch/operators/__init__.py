"""Each module adds a family of operators to the table. PyTorch's decompositions bring the others down to these."""

from tangram._torch.operators import (  # noqa: F401
    attention,
    elementwise,
    fourier,
    indexing,
    linalg,
    reductions,
    sampling,
    structure,
    windows,
)
