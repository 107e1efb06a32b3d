"""`reins stop`, `takeover` and `resume`."""

from argparse import ArgumentParser

from ...protocol.home.paths import Home
from ..client import Control
from .terminal import printable, require_person


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("session", nargs="?", help="an id from `reins status`; without one, every session")
    if command == "resume":
        parser.add_argument("--keep-login", metavar="NAME", help="keep the browser's logins as this profile")
    args = parser.parse_args(argv)
    if command == "resume":
        require_person(command)
        if args.keep_login:
            from ...protocol.home.profiles import Profile  # slow to import, and a stop must be quick

            Profile(Home(), args.keep_login)  # refuses a name that cannot be a profile's
    # A hold applies to sessions that have yet to come, so it needs a service even if none is running.
    print(printable(Control.starting(Home()).request(command.capitalize(), **vars(args))))
