#!/usr/bin/python3
"""Draws a terminal's screen: tmux capture-pane -e -N -p | tests/pictures/render.py OUT.svg|OUT.png"""

import argparse
import itertools
import re
import subprocess
import sys
import unicodedata
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Iterator, NamedTuple

WIDTH, HEIGHT, MARGIN = 9, 18, 12
FONT_SIZE = WIDTH / 0.6021  # DejaVu Sans Mono and Menlo then advance by one cell
BASIC = ("000000 cc0000 4e9a06 c4a000 3465a4 75507b 06989a d3d7cf "
         "555753 ef2929 8ae234 fce94f 729fcf ad7fa8 34e2e2 eeeeec").split()
# Fonts leave seams between these, so they are drawn as shapes: x, y, width and height in eighths of a cell.
BLOCKS = {**{chr(0x2580 + n): (0, 8 - n, 8, n) for n in range(1, 9)},
          **{chr(0x2590 - n): (0, 0, n, 8) for n in range(1, 8)}, "▀": (0, 0, 8, 4), "▐": (4, 0, 4, 8)}
ARMS = {"─": "lr", "│": "ud", "┌": "rd", "┐": "ld", "└": "ru", "┘": "lu", "├": "udr", "┤": "udl",
        "┬": "lrd", "┴": "lru", "┼": "lrud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu"}


class Theme(NamedTuple):
    ink: str
    paper: str


DARK, LIGHT = Theme("#d8dadf", "#14161b"), Theme("#1c1e22", "#ffffff")


@dataclass(frozen=True)
class Pen:
    ink: str = ""
    paper: str = ""
    bold: bool = False
    dim: bool = False
    underline: bool = False
    reverse: bool = False

    def colours(self, theme: Theme) -> Theme:
        ink, paper = self.ink or theme.ink, self.paper or theme.paper
        return Theme(paper, ink) if self.reverse else Theme(ink, paper)


class Run(NamedTuple):
    column: int
    line: int
    text: str
    pen: Pen


def colour(number: int) -> str:
    if number < 16:
        return "#" + BASIC[number]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = ((number - 16) // weight % 6 for weight in (36, 6, 1))
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def apply_codes(pen: Pen, parameters: str) -> Pen:
    switches = {1: {"bold": True}, 2: {"dim": True}, 4: {"underline": True}, 7: {"reverse": True},
                22: {"bold": False, "dim": False}, 24: {"underline": False}, 27: {"reverse": False},
                39: {"ink": ""}, 49: {"paper": ""}}
    codes = (int(code or 0) for code in re.split("[;:]", parameters))
    for code in codes:
        field = "ink" if code // 10 in (3, 9) else "paper"
        if code == 0:
            pen = Pen()
        elif code in switches:
            pen = replace(pen, **switches[code])
        elif code in (38, 48):
            indexed = next(codes) == 5
            value = colour(next(codes)) if indexed else "#" + bytes(itertools.islice(codes, 3)).hex()
            pen = replace(pen, **{field: value})
        elif code // 10 in (3, 4, 9, 10):
            pen = replace(pen, **{field: colour(code % 10 + 8 * (code >= 90))})
    return pen


def cells(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF")
               for character in text if not unicodedata.combining(character))


def parse(capture: str) -> Iterator[Run]:
    pen = Pen()
    for line, content in enumerate(capture.split("\n")):
        column = 0
        for parameters, text in re.findall(r"\x1b\[([\d;:]*)m|([^\x00-\x1f]+)", content):
            if text:
                yield Run(column, line, text, pen)
                column += cells(text)
            else:
                pen = apply_codes(pen, parameters)


def draw_piece(x: int, y: int, piece: str) -> str:
    """A word, or a row of one character."""
    first, width = piece[0], len(piece) * WIDTH
    if first in BLOCKS:
        left, top, across, down = BLOCKS[first]
        return (f'<rect x="{x + left * WIDTH / 8:g}" y="{y + top * HEIGHT / 8:g}" '
                f'width="{across * width / 8:g}" height="{down * HEIGHT / 8:g}"/>')
    if first in ARMS:
        across, down = f"h{width / 2 + 0.5:g}v1h-{width / 2 + 0.5:g}z", f"h1v{HEIGHT // 2}h-1z"
        middle_x, middle_y = x + width / 2 - 0.5, y + HEIGHT // 2
        arms = {"l": f"M{x} {middle_y}{across}", "r": f"M{middle_x:g} {middle_y}{across}",
                "u": f"M{middle_x:g} {y}{down}", "d": f"M{middle_x:g} {middle_y}{down}"}
        return f'<path d="{"".join(arms[arm] for arm in ARMS[first])}"/>'
    return f'<text x="{x}" y="{y + HEIGHT - 4}">{escape(piece)}</text>'


def draw_run(run: Run, theme: Theme) -> Iterator[str]:
    ink, paper = run.pen.colours(theme)
    x, y, width = run.column * WIDTH, run.line * HEIGHT, cells(run.text) * WIDTH
    if paper != theme.paper:
        yield f'<rect x="{x}" y="{y}" width="{width}" height="{HEIGHT}" fill="{paper}"/>'
    yield (f'<g fill="{ink}"' + ' font-weight="bold"' * run.pen.bold + ' opacity=".55"' * run.pen.dim + ">")
    if run.pen.underline:
        yield f'<rect x="{x}" y="{y + HEIGHT - 2}" width="{width}" height="1"/>'
    for piece in re.finditer(r"[!-~]{1,12}|([─▀-█])\1*|\S", run.text):
        yield draw_piece(x + cells(run.text[:piece.start()]) * WIDTH, y, piece[0])
    yield "</g>"


def to_svg(capture: str, theme: Theme = DARK) -> str:
    runs = list(parse(capture))
    width = max((run.column + cells(run.text) for run in runs), default=1) * WIDTH + 2 * MARGIN
    height = capture.count("\n") * HEIGHT + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="{FONT_SIZE:.2f}" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{theme.paper}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">',
        *("".join(draw_run(run, theme)) for run in runs),
        "</g></svg>\n"])


def write(capture: str, path: Path, theme: Theme = DARK) -> None:
    svg = to_svg(capture, theme).encode()
    if path.suffix.lower() == ".png":
        subprocess.run(["rsvg-convert", "--output", path], input=svg, check=True)
    else:
        path.write_bytes(svg)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a PNG needs rsvg-convert")
    parser.add_argument("--light", action="store_true", help="dark text on white")
    options = parser.parse_args()
    write(sys.stdin.buffer.read().decode(errors="replace"), options.output, LIGHT if options.light else DARK)


if __name__ == "__main__":
    main()
