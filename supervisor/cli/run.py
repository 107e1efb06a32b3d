"""`reins run`. The work is done by an MCP client, which the supervisor's package may not import."""

import os
import sys
from argparse import ArgumentParser, Namespace

CLIENT = "reins.actors.mcp_front.programs.jev.command"


def configure(name: str, parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK.json", help="goal, startUrl and the other fields of jev_run")
    parser.add_argument("--dry-run", action="store_true", help="open the page and show the first step, but do not act")
    parser.add_argument("--headless", action="store_true", help="show no browser window")
    parser.epilog = (
        "Needs TYPESAFE_API_KEY. Settings come from config.toml and REINS_* variables. Progress goes to standard "
        "error and the result, as JSON, to standard output. Exit status: 0 done, 1 not finished, 2 not started."
    )


def run(name: str, options: Namespace) -> None:
    arguments = [options.task, "dry" if options.dry_run else "live", *(["--headless"] if options.headless else [])]
    os.execv(sys.executable, [sys.executable, "-P", "-m", CLIENT, *arguments])
