"""The names of a pytree's leaves, from JAX's paths or PyTorch's."""

from collections.abc import Iterable
from typing import Any


def leaf_name(path: Iterable[Any], root: str = "") -> str:
    """As a struct's fields are named in C++: net.layers[0].weight."""
    steps = (f".{key.key}" if isinstance(getattr(key, "key", None), str) else str(key) for key in path)
    return (root + "".join(steps)).lstrip(".")


def result_name(leaf: str) -> str:
    return leaf if leaf[:1].isalpha() else f"result{leaf}"
