"""What a section is given, and what it gives back."""

import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

REINS = "reins"
FLOOR = "floor"


class Wrong(Exception):
    """A step failed, or its reply does not match what happened."""


def check(condition, problem):
    if not condition:
        raise Wrong(problem)


@contextmanager
def stopwatch(samples):
    """Add the block's time in milliseconds to `samples`, unless it fails."""
    started = time.perf_counter()
    yield
    samples.append((time.perf_counter() - started) * 1000)


@dataclass
class Figure:
    """One line of a table. Figures with the same `table` are shown together."""

    table: str
    key: str
    label: str
    unit: str
    values: dict  # column: number
    ratio: float | None = None
    target: str = ""
    met: bool | None = None
    wrong: dict = field(default_factory=dict)  # column: what its check found
    details: dict = field(default_factory=dict)  # column: anything more, for the JSON file

    def at_most(self, limit, column=REINS):
        self.target = f"≤ {limit:g} {self.unit}"
        if column in self.values:
            self.met = self.values[column] <= limit
        return self

    def against(self, peers, times=None):
        """Compare Reins with the best of these columns."""
        self.target = f"≥ {times:g}×" if times else ""
        rivals = [self.values[peer] for peer in peers if peer in self.values]
        if rivals and self.values.get(REINS):
            self.ratio = min(rivals) / self.values[REINS]
            self.met = self.ratio >= times if times else None
        return self


@dataclass
class Bench:
    """One run: the options, a scratch folder and the figures so far."""

    scratch: Path
    only: tuple = ()
    rows: tuple = ()
    repeat: int | None = None
    backend: str = "playwright"
    figures: list = field(default_factory=list)

    def wants(self, *keys):
        return not self.rows or any(key in self.rows for key in keys)

    def repeats(self, default):
        return self.repeat or default

    def folder(self):
        return Path(tempfile.mkdtemp(prefix="", dir=self.scratch))

    def add(self, figure):
        self.figures.append(figure)
        print(f"{figure.table}: {figure.label}", file=sys.stderr, flush=True)
