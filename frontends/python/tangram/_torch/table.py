"""The one table of PyTorch's operators, which the modules of `operators` fill."""

from collections.abc import Callable
from typing import Any

import torch

type Translation = Callable[..., Any]

# By a name such as "aten.sum", for all its overloads, or "aten.max.dim". Each takes a fake of the operator's result,
# and then the operator's arguments under the names of its schema. What it gives is converted to the result's type.
TABLE: dict[str, Translation] = {}


def translates[F: Translation](names: str) -> Callable[[F], F]:
    """A name without a namespace is ATen's."""

    def enter(translation: F) -> F:
        for name in names.split():
            TABLE[name if name.startswith("prims.") else f"aten.{name}"] = translation
        return translation

    return enter


def find(operator: torch._ops.OpOverload) -> Translation | None:
    return TABLE.get(str(operator)) or TABLE.get(str(operator.overloadpacket))
