"""`reins run`."""

import sys
from argparse import ArgumentParser
from pathlib import Path


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("task", metavar="TASK.json", help="goal, startUrl and the other fields of jev_run")
    parser.add_argument("--dry-run", action="store_true", help="open the page and show the first step, but do not act")
    parser.add_argument("--headless", action="store_true", help="show no browser window")
    parser.epilog = (
        "Needs TYPESAFE_API_KEY. Settings come from config.toml and REINS_* variables. Progress goes to standard "
        "error and the result, as JSON, to standard output. Exit status: 0 done, 1 not finished, 2 not started."
    )
    args = parser.parse_args(argv)
    from .run_client import run_task  # slow to import, and --help has no use for it

    sys.exit(run_task(Path(args.task), args.dry_run, ["--headless"] * args.headless))
