"""`reins demo`: an MCP client books a train on a bundled page, and the page's server checks the booking."""

import os
import sys
import tempfile
from argparse import ArgumentParser


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.epilog = "It runs a private service, so your own settings, sessions and grants play no part."
    parser.add_argument("--headless", action="store_true", help="show no window, even if there is a display")
    parser.add_argument("--executable-path", metavar="FILE", help="the browser to use")
    parser.add_argument("--no-sandbox", action="store_true", help="for systems that deny Chromium its sandbox")
    args = parser.parse_args(argv)
    import trio

    from .client import demonstrate  # slow to import, and --help has no use for it

    flags = ["--headless"] * args.headless + ["--sandbox=false"] * args.no_sandbox
    if args.executable_path:
        flags.append(f"--executable-path={args.executable_path}")
    # In /tmp, where the home is short enough to hold its own sockets, so that removing it removes everything.
    with tempfile.TemporaryDirectory(prefix="reins-demo-", dir="/tmp") as home:
        sys.exit(trio.run(demonstrate, os.path.abspath(sys.argv[0]), flags, home))
