"""Runs the snippets of Markdown pages, in order, in one empty folder.

cpp            Statements. Those in a row are one program, each in the scope of those before it. A block with an
               #include or a TANGRAM_FIELDS goes before main().
python         Those in a row are one program.
sh             Has to succeed. The shell blocks of a run share their exported variables.
console        Commands after `$ `, and all that they print.
text output    All that the C++ or the Python before it prints.
mlir           A module, or ops on the arguments that are given.
text, json     Illustrations, which are not run.

Comments beside a block steer this, and readers do not see them:

<!-- given: CODE -->, <!-- then: CODE -->    Code to run before the next block, or after the last.
<!-- file: NAME -->                          Saves the next block, with this checkout for URL and COMMIT.
<!-- part of: NAME -->                       The next block is in that file.
<!-- not run: WHY -->                        Only the syntax of the next block, of sh, is checked.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).absolute().parent
ROOT = HERE.parent.parent
TOOLS = Path(os.environ["TANGRAM_TEST_ENV"])
BLOCK = re.compile(
    r"(?:^<!-- (?P<verb>given|file|part of|not run):\s(?P<operand>(?:(?!-->).)*?)\s-->\n)?"
    r"^```(?P<language>[^\n]*)\n(?P<code>.*?)^```\n(?:<!-- then: (?P<then>.*?) -->\n)?",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Block:
    page: Path
    line: int
    verb: str
    operand: str
    language: str
    code: str
    then: str

    def whole(self) -> str:
        marker = f'#line {self.line} "{self.page}"\n' if self.language == "cpp" else ""
        return f"{self.operand if self.verb == 'given' else ''}\n{marker}{self.code}{self.then}\n"


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start("code")) + 1, **found.groupdict(""))
        for found in BLOCK.finditer(text)
    ]


def require_equal(printed: str, expected: str) -> None:
    if printed != expected:
        sys.exit(f"expected:\n{expected}\nprinted:\n{printed}")


class Reader:
    """Does as the manual says, in the current folder."""

    def __init__(self) -> None:
        self.declarations = ""
        self.statements: list[str] = []
        self.python = ""
        self.output = ""

    def shell(self, script: str) -> str:
        whole = f"set -eo pipefail\nsource .exports\n{script}\nexport -p >.exports"
        return subprocess.run(["bash", "-c", whole], check=True, stdout=subprocess.PIPE, text=True).stdout

    def finish_python(self) -> None:
        if self.python:
            Path("snippets.py").write_text(self.python)
            require_equal(self.shell("python snippets.py"), self.output)
            self.python, self.output = "", ""

    def finish_program(self) -> None:
        if not self.statements:
            return
        body = "".join("{" + statement for statement in self.statements) + "}" * len(self.statements)
        Path("snippets.cc").write_text(f'#include "{HERE}/prelude.h"\n{self.declarations}int main() {{{body}}}\n')
        printed = self.shell(
            f"g++ -std=c++20 -Wall -Werror -DFMT_HEADER_ONLY -idirafter {TOOLS}/include "
            f"-isystem {TOOLS}/include/eigen3 snippets.cc $(pkg-config --cflags --libs tangram) -o snippets; ./snippets"
        )
        require_equal(printed, self.output)
        self.statements, self.output = [], ""

    def follow(self, block: Block) -> None:
        print(f"{block.page}:{block.line}: {block.language}", flush=True)
        if block.language not in ("cpp", "text", "text output", "json"):
            self.finish_program()
        if block.language not in ("python", "text", "text output", "json"):
            self.finish_python()
        match block.verb, block.language:
            case "file", _:
                if "COMMIT" in block.code:
                    commit = self.shell(f"git -C '{ROOT}' rev-parse HEAD").strip()
                    block.code = block.code.replace("URL", ROOT.as_uri()).replace("COMMIT", commit)
                Path(block.operand).write_text(block.code)
            case "part of", _:
                if block.code not in Path(block.operand).read_text():
                    sys.exit(f"{block.operand} has no such text")
            case "not run", "sh":
                subprocess.run(["bash", "-n", "-c", block.code], check=True)
            case _, "cpp" if re.search("#include|TANGRAM_FIELDS", block.code):
                self.declarations += block.whole()
            case _, "cpp":
                self.statements.append(block.whole())
            case _, "text output":
                self.output += block.code
            case _, "sh":
                self.shell(block.whole())
            case _, "console":
                lines = block.code.splitlines(keepends=True)
                printed = self.shell("".join(line[2:] for line in lines if line.startswith("$ ")) + block.then)
                require_equal(printed, "".join(line for line in lines if not line.startswith("$ ")))
            case _, "python":
                self.python += block.whole()
            case _, "mlir":
                function = f"func.func @main({block.operand}) {{\n{block.code}return }}"
                module = f"module attributes {{tg.version = 2 : i32}} {{ {function} }}" if block.verb else block.code
                Path("snippet.mlir").write_text(module)
                self.shell("tangram dump snippet.mlir")
            case _, "text" | "json":
                pass
            case _:
                sys.exit(f"no way to test a block of `{block.language}`")


def main() -> None:
    blocks = [block for page in sys.argv[1:] for block in blocks_of(Path(page).absolute())]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in ("dev", "examples"):
            Path(name).symlink_to(ROOT / name)
        Path("tools").mkdir()
        for tool in (TOOLS / "bin/cmake", TOOLS / "bin/make", TOOLS / "bin/pkg-config", HERE / "bazel"):
            Path("tools", tool.name).write_text(f'#!/bin/sh\nexec "{tool}" "$@"\n')
            Path("tools", tool.name).chmod(0o755)
        # What pip installs goes there, and JAX and PyTorch are at hand.
        venv.create(".venv", system_site_packages=True, symlinks=True)
        Path(".exports").write_text(f'export HOME="{folder}" PATH="{folder}/tools:{folder}/.venv/bin:$PATH"')
        reader = Reader()
        for block in blocks:
            reader.follow(block)
        reader.finish_program()
        reader.finish_python()


if __name__ == "__main__":
    main()
