"""`reins stop`, `takeover` and `resume`."""

from argparse import ArgumentParser, Namespace

from ...protocol.home.paths import Home
from ..client import Control
from .terminal import printable, require_person


def configure(name: str, parser: ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", help="an id from `reins status`; without one, every session")
    if name == "resume":
        parser.add_argument("--keep-login", metavar="NAME", help="keep the browser's logins as this profile")


def run(name: str, args: Namespace) -> None:
    if name == "resume":
        require_person(name)
        if args.keep_login:
            from ...protocol.home.profiles import Profile  # slow to import, and a stop must be quick

            Profile(Home(), args.keep_login)  # refuses a name that cannot be a profile's
    # A hold applies to sessions that have yet to come, so it needs a service even if none is running.
    print(printable(Control.starting(Home()).request(name.capitalize(), **vars(args))))
