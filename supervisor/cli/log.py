"""`reins log`."""

import sys
import time
from argparse import ArgumentParser

import msgspec

from ...protocol.home.journal import Entry, read_steps
from ...protocol.home.paths import Home
from .terminal import table

# Enough for the newest steps without reading the whole journal.
TAIL_BYTES_PER_STEP = 4096


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("session", nargs="?", help="only this session's steps")
    parser.add_argument(
        "-n", "--last", type=int, default=50, metavar="N", help="how many steps; 0 for all (default 50)"
    )
    parser.add_argument("--json", action="store_true", help="one JSON object a step")
    args = parser.parse_args(argv)
    journal = Home().journal
    last = max(args.last, 0)
    steps, unreadable = read_steps(journal, None if args.session or not last else last * TAIL_BYTES_PER_STEP)
    steps = [step for step in steps if not args.session or step.session == args.session][-last:]
    if args.json:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(steps))
    else:
        if_empty = "No steps are recorded" + (" for that session." if args.session else " yet.")
        print("\n".join(table(("TIME", "SESSION", "STEP", "OUTCOME", "MS", "WHAT"), [*map(_row, steps)], if_empty)))
    if unreadable:
        print(f"reins: skipped {unreadable} torn or unreadable line(s) in {journal}", file=sys.stderr)


def _row(step: Entry) -> tuple[object, ...]:
    if step.event == "begin":
        outcome = "uncertain (no end recorded)"
    else:
        outcome = " ".join(filter(None, (step.outcome, step.code))) or ("read" if step.event == "end" else "")
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(step.at))
    what = " · ".join(dict.fromkeys(filter(None, (step.summary, step.place))))
    return when, step.session or "-", step.name, outcome, "" if step.ms is None else step.ms, what
