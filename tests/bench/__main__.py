"""Race Reins against its peers, and time the rest of it. Every figure is a median, and every step is checked."""

import argparse
import dataclasses
import importlib
import json
import sys
import tempfile
import time
import traceback
from pathlib import Path

import trio

from tests.support.backends import BACKENDS

from . import chart, report
from .entry import CONTESTANTS, PEER_NAMES
from .figures import Bench

# A section is a module of this package with `ROWS`, the keys that --rows can pick, and `async def run(bench)`, which
# passes each Figure to `bench.add`. See figures.py.
SECTIONS = ("race", "start", "costs", "scale", "survey", "commands", "jev", "backends", "desktop")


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
    parser.add_argument("--repeat", type=int, metavar="N", help="samples of each step; by default 3 to 15")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure and sample")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the tables")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the race's times as SVG")
    parser.add_argument("--backend", choices=BACKENDS, default="playwright", help="for the survey")
    options = parser.parse_args(arguments)
    for path in filter(None, (options.json, options.markdown, options.chart)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    if options.repeat is not None and options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def completes(section, bench):
    """A section that breaks does not cost the others their figures."""
    try:
        if bench.wants(*section.ROWS):
            trio.run(section.run, bench)
    except Exception:
        traceback.print_exc()
        return False
    return True


def main(arguments):
    sections = {name: importlib.import_module(f".{name}", __package__) for name in SECTIONS}
    options = parse(arguments, sections)
    about = report.machine()
    started = time.monotonic()
    # Under /tmp, because sockets go here and their paths must be short.
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        bench = Bench(Path(scratch), options.only, options.rows, options.repeat, options.backend)
        broken = [name for name in options.sections or SECTIONS if not completes(sections[name], bench)]
    about["run time"] = f"{time.monotonic() - started:.0f} s"
    if broken:
        about["sections that broke off"] = ", ".join(broken)
    tables = report.markdown(bench.figures, about)
    print(f"\n{tables}", end="")
    if options.json:
        figures = [dataclasses.asdict(figure) for figure in bench.figures]
        options.json.write_text(json.dumps({"about": about, "figures": figures}, indent=1, ensure_ascii=False))
    if options.markdown:
        options.markdown.write_text(tables)
    if options.chart:
        options.chart.write_text(chart.svg(bench.figures))
    return bool(broken) or any(name not in PEER_NAMES for figure in bench.figures for name in figure.wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
