from typing import Any


class Error(Exception):
    """Whatever Tangram refuses, and a check that fails at run time.

    `kind` is one of those in docs/cpp.md. `file` and `line` give the source of the op, if one is at fault.
    """

    def __init__(self, cause: str, kind: str = "invalid_argument", file: str = "", line: int = 0, column: int = 0):
        place = ":".join(str(part) for part in (file, line, column) if part)
        super().__init__(f"{place}: error: {cause}" if place else cause)
        self.cause, self.kind, self.file, self.line, self.column = cause, kind, file, line, column

    def __reduce__(self) -> tuple[Any, ...]:
        return Error, (self.cause, self.kind, self.file, self.line, self.column)
