"""`reins profile list` and `delete`."""

import time
from argparse import ArgumentParser

from ...protocol.home.paths import Home
from ...protocol.home.profiles import Profile
from .terminal import table


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the kept logins, and who is using them")
    actions.add_parser("delete", help="delete one for good").add_argument("name")
    args = parser.parse_args(argv)
    home = Home()
    if args.action == "delete":
        Profile(home, args.name).delete()
        print(f"Deleted the profile {args.name}.")
        return
    rows = [(profile.name, _changed(profile), profile.used_by() or "nobody") for profile in Profile.all(home)]
    print("\n".join(table(("NAME", "CHANGED", "IN USE BY"), rows, "No login is kept.")))


def _changed(profile: Profile) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(profile.folder.stat().st_mtime))
