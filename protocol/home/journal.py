"""The journal's format: one JSON line when an action is admitted, and one when any call ends."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ..errors import Outcome

FORMAT_VERSION = 1


class Entry(Struct, frozen=True, omit_defaults=True):
    v: int
    at: float  # Unix time
    event: Literal["begin", "end", "control"]
    session: str
    name: str  # the tool, or what the person or the service did
    step: str = ""  # pairs a begin with its end
    summary: str = ""
    outcome: Outcome | None = None  # None for a call that only reads
    code: str | None = None
    place: str = ""
    ms: int | None = None


_decode = msgspec.json.Decoder(Entry).decode


def older_half(journal: Path) -> Path:
    return journal.with_suffix(".1.jsonl")


def read_steps(journal: Path, tail_bytes: int | None = None) -> tuple[list[Entry], int]:
    """One entry per step, oldest first, and the count of unreadable lines. A `begin` among them has no recorded end."""
    lines: list[bytes] = []
    for path in (journal, older_half(journal)):
        try:
            with path.open("rb") as file:
                size = file.seek(0, 2)
                start = 0 if tail_bytes is None else max(0, size - tail_bytes)
                file.seek(start)
                lines[:0] = file.readlines()[bool(start) :]
        except FileNotFoundError:
            continue
        if tail_bytes is not None and (tail_bytes := tail_bytes - size) <= 0:
            break
    steps: dict[object, Entry] = {}
    unreadable = 0
    for number, line in enumerate(lines):
        try:
            entry = _decode(line)
            steps[entry.step or number] = entry
        except ValueError:
            unreadable += bool(line.strip())
    return list(steps.values()), unreadable
