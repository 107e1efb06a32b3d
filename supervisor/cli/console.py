"""`reins console`."""

import os
import subprocess
import sys
from argparse import ArgumentParser

from ...protocol.home.paths import Home
from ...protocol.system.console_entry import open_in_browser
from ...protocol.system.desktop import has_display
from ..client import Control
from .terminal import require_person

# An opener that fails does so at once. One that is still running has become the browser.
OPENER_WAIT_S = 1


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--no-open", action="store_true", help="only print the address")
    args = parser.parse_args(argv)
    require_person(command)
    url = Control.starting(Home()).request("OpenConsole")
    print(url, flush=True)
    is_open = not args.no_open and has_display(os.environ) and _open(url)
    state = "The console is opening in your browser." if is_open else "Open that address in your browser."
    print(f"{state} Keep it to yourself: it can approve requests.", file=sys.stderr)


def _open(url: str) -> bool:
    try:
        return open_in_browser(url, os.environ).wait(OPENER_WAIT_S) == 0
    except subprocess.TimeoutExpired:
        return True
    except OSError:
        return False
