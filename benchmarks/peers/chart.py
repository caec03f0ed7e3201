#!/usr/bin/env python3
"""Reads what run.py printed from standard input, and prints its speed-ups as an SVG chart.

usage: chart.py PROCESSOR
"""

import math
import re
import sys
from html import escape
from itertools import groupby

# A workload's row, as in "dense/mlp  8487.0  9664.0  11036.0  4100.0  2.07x  0.21 0.05".
ROW = re.compile(r"^(\w+)/(\w+) .* ([\d.]+)x ", re.MULTILINE)
COLOURS = ["#3b7dd8", "#e08a1e", "#2f9e6e", "#b45cc4"]
ORIGIN, PER_DOUBLING, LINE, TOP = 250, 70, 18, 68


def position(ratio: float) -> float:
    return ORIGIN + PER_DOUBLING * math.log2(ratio)


def text(x: float, y: float, words: str, anchor: str = "start", fill: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>'


def main(processor: str) -> None:
    printed = sys.stdin.read()
    peers = "JAX, PyTorch, torch.compile and Enzyme" if " enzyme " in printed else "JAX, PyTorch and torch.compile"
    rows = [(family, name, float(ratio)) for family, name, ratio in ROW.findall(printed)]
    families = [family for family, _, _ in rows if family != "latency"]
    rows = sorted((row for row in rows if row[0] != "latency"), key=lambda row: families.index(row[0]))
    if not rows:
        sys.exit("error: the input has no speed-ups from run.py")
    doublings = max(1, math.ceil(math.log2(max(ratio for _, _, ratio in rows))))
    width, bottom = position(2**doublings) + 50, TOP + LINE * len(rows)

    parts = [text(12, 18, f"Tangram's speed-up over the fastest of {peers}")]
    parts.append(text(12, 35, escape(processor), fill="#777"))
    for tick in (2**k for k in range(doublings + 1)):
        parts.append(f'<path d="M{position(tick):.0f} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(text(position(tick), TOP - 10, f"{tick}×", "middle"))
    y = TOP
    for number, (family, members) in enumerate(groupby(rows, key=lambda row: row[0])):
        colour = COLOURS[number % len(COLOURS)]
        parts.append(text(12, y + 13, family, fill=colour))
        for _, name, ratio in members:
            parts.append(text(ORIGIN - 24, y + 13, name, "end"))
            parts.append(f'<path d="M{ORIGIN} {y + 9}H{position(ratio):.0f}" stroke="{colour}" stroke-width="14"/>')
            parts.append(text(max(position(ratio), ORIGIN) + 6, y + 13, f"{ratio:.3g}×"))
            y += LINE

    size = f'width="{width:.0f}" height="{bottom + 10}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">')
    print(f'<rect {size} fill="white"/>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
