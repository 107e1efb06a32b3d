"""Race Reins against its peers, and time the rest of it. Every figure is a median, and every step is checked."""

import argparse
import dataclasses
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path

import trio

from . import report
from .entry import CONTESTANTS, PEER_NAMES
from .figures import Bench

# A section is a module of this package with `ROWS`, the keys that --rows can pick, and `async def run(bench)`, which
# passes each Figure to `bench.add`. See figures.py.
SECTIONS = ("race", "start", "jev")


def parse(arguments, sections):
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)

    def several(flag, choices):
        def names(text):
            if unknown := [name for name in text.split(",") if name not in choices]:
                raise argparse.ArgumentTypeError(f"no {unknown[0]!r}; choose from {', '.join(choices)}")
            return tuple(text.split(","))

        parser.add_argument(flag, type=names, default=(), metavar="A,B", help=f"any of: {', '.join(choices)}")

    several("--sections", SECTIONS)
    several("--rows", [key for section in sections.values() for key in section.ROWS])
    several("--only", [kind.name for kind in CONTESTANTS])
    parser.add_argument("--repeat", type=int, metavar="N", help="samples of each step; by default 3 to 9")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure and sample")
    options = parser.parse_args(arguments)
    if options.repeat is not None and options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def main(arguments):
    sections = {name: importlib.import_module(f".{name}", __package__) for name in SECTIONS}
    options = parse(arguments, sections)
    about = report.machine()
    started = time.monotonic()
    # Under /tmp, because sockets go here and their paths must be short.
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        bench = Bench(Path(scratch), options.only, options.rows, options.repeat)
        try:
            for name in options.sections or SECTIONS:
                if bench.wants(*sections[name].ROWS):
                    trio.run(sections[name].run, bench)
        finally:
            about["run time"] = f"{time.monotonic() - started:.0f} s"
            print(f"\n{report.markdown(bench.figures, about)}", end="")
    if options.json:
        figures = [dataclasses.asdict(figure) for figure in bench.figures]
        options.json.write_text(json.dumps({"about": about, "figures": figures}, indent=1, ensure_ascii=False))
    return any(name not in PEER_NAMES for figure in bench.figures for name in figure.wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
