"""Showing text from agents and pages in a terminal, as text."""

import shutil
import sys
from collections.abc import Sequence

from ..client import ServiceError

CELL_CHARS_MAX = 60


def printable(text: object) -> str:
    """Escape sequences, line breaks and direction overrides are spelled out, not obeyed."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def table(header: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str = "") -> list[str]:
    """Aligned lines. The last column is never shortened."""
    if if_empty and not rows:
        return [if_empty]
    cells = [list(header)] + [[_shortened(printable(cell)) for cell in row[:-1]] + [printable(row[-1])] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]


def _shortened(cell: str) -> str:
    return cell if len(cell) <= CELL_CHARS_MAX else f"{cell[: CELL_CHARS_MAX - 1]}…"


def redraw(lines: list[str]) -> None:
    columns, rows = shutil.get_terminal_size()
    print("\x1b[H" + "".join(f"{line[:columns]}\x1b[K\n" for line in lines[: rows - 1]) + "\x1b[J", end="", flush=True)


def require_person(command: str) -> None:
    """An agent's shell tool has no terminal, so this keeps it from casually answering for the person."""
    if not sys.stdin.isatty():
        raise ServiceError(f"`reins {command}` is for a person: run it in a terminal.")
