"""Finds the innermost loops of the generated code in a library for AArch64."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(.*)$", re.MULTILINE)
BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <")
ARITHMETIC = re.compile(r"f(?:add|sub|n?mul|div|sqrt|n?madd|n?msub|ml[as]|min|max)\w*\s+([vsd])")


@dataclass(frozen=True)
class Loop:
    instructions: list[str]

    def count(self, pattern: str) -> int:
        return sum(bool(re.search(pattern, line)) for line in self.instructions)

    def arithmetic(self, registers: str) -> int:
        """The floating-point instructions whose result is in a register with one of these letters."""
        return sum(match[1] in registers for line in self.instructions if (match := ARITHMETIC.match(line)))


def objdump(*arguments: object) -> str:
    return subprocess.check_output(["tests/arm/objdump", *map(str, arguments)], text=True)


def loops_in(function: str) -> Iterator[Loop]:
    lines = {int(address, 16): text for address, text in INSTRUCTION.findall(function)}
    jumps = [(int(match[1], 16), end) for end, text in lines.items() if (match := BRANCH.match(text))]
    # Rare paths come after the return, and jump back without making a loop.
    returns = [address for address, text in lines.items() if text.startswith("ret")]
    spans = [(a, b) for a, b in jumps if a <= b and not any(a <= address <= b for address in returns)]
    for begin, end in spans:
        if not any(begin <= a and b < end for a, b in spans):
            yield Loop([text for address, text in lines.items() if begin <= address <= end])


def arithmetic_loops(library: Path) -> list[Loop]:
    routines = re.findall(r" (routine[\d.]+)$", objdump("--syms", library), re.MULTILINE)
    listing = objdump("--no-show-raw-insn", "--disassemble-symbols=" + ",".join(routines), library)
    return [loop for function in listing.split("\n\n") for loop in loops_in(function) if loop.arithmetic("vsd")]
