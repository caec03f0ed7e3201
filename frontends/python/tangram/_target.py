from dataclasses import dataclass
from typing import Any, Literal

from tangram import _native

type TargetName = Literal["cpu", "cuda", "reference"]


@dataclass(frozen=True)
class Target:
    """What to compile for. No `threads` means one for each processor that the process may use."""

    name: TargetName = "cpu"
    threads: int = 0
    cpu: str = "native"

    def __post_init__(self) -> None:
        self.native()  # A wrong choice is an error where it is made.

    def native(self) -> Any:
        return _native.Target(self.name, self.threads, self.cpu)
