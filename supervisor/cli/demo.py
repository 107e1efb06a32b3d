"""`reins demo`. It needs the MCP client library, which this package never imports, so another program takes over."""

import os
import sys
from argparse import ArgumentParser, Namespace

DEMO_MODULE = "reins.actors.mcp_front.demo"


def configure(name: str, parser: ArgumentParser) -> None:
    parser.epilog = "It runs a private service, so your own settings, sessions and grants play no part."
    parser.add_argument("--headless", action="store_true", help="show no window, even if there is a display")
    parser.add_argument("--executable-path", metavar="FILE", help="the browser to use")
    parser.add_argument("--no-sandbox", action="store_true", help="for systems that deny Chromium its sandbox")


def run(name: str, args: Namespace) -> None:
    flags = ["--headless"] * args.headless + ["--sandbox=false"] * args.no_sandbox
    if args.executable_path:
        flags.append(f"--executable-path={args.executable_path}")
    os.execv(sys.executable, [sys.executable, "-P", "-m", DEMO_MODULE, os.path.abspath(sys.argv[0]), *flags])
