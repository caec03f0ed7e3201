# The extension in ../native. Only this package uses it, and gives what it returns a type.
from typing import Any

def __getattr__(name: str) -> Any: ...
