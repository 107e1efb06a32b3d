"""`reins secret set`, `list` and `remove`."""

import getpass
import os
import sys
from argparse import ArgumentParser

from ...protocol.errors import Refusal
from ...protocol.home.paths import Home
from ...protocol.home.secrets import VALUE_CHARS_MAX, Keyring, Secret, checked_name, checked_origins, from_environment
from .terminal import table


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    setting = actions.add_parser("set", help="store a value, which is prompted for or piped in")
    setting.add_argument("name")
    setting.add_argument("--origin", action="append", required=True, help="where it may be typed; repeat for several")
    actions.add_parser("list", help="show names and origins, never values")
    actions.add_parser("remove", help="delete one from the keyring").add_argument("name")
    args = parser.parse_args(argv)
    home = Home()
    keyring = Keyring(home)
    if args.action == "list":
        rows = [(name, "keyring", ", ".join(origins)) for name, origins in sorted(keyring.listed().items())]
        for name, secret in from_environment(os.environ).items():
            rows.append((name, "environment", ", ".join(secret.origins) or "none, so it is never typed"))
        print("\n".join(table(("NAME", "FROM", "ORIGINS"), rows, "No secret is set.")))
        return
    name = checked_name(args.name)
    if args.action == "remove":
        keyring.remove(name)
        print(f"Removed the secret {name}.")
        return
    if not (origins := checked_origins(args.origin)):
        raise Refusal("INVALID_ARGUMENT", "Give an origin, such as --origin https://example.com.")
    verb = "Replaced" if name in keyring.listed() else "Stored"
    secret = Secret(1, origins, _read_value(name))
    home.create()
    keyring.set(name, secret)
    print(f"{verb} {name}. An agent can type it as {{{{secret:{name}}}}} on {', '.join(origins)}.")


def _read_value(name: str) -> str:
    try:
        if sys.stdin.isatty():
            value = getpass.getpass(f"Value of {name}: ")
        else:
            value = sys.stdin.buffer.read(8 * VALUE_CHARS_MAX).decode("utf-8-sig").rstrip("\r\n")
    except EOFError:
        value = ""
    except UnicodeDecodeError:
        raise Refusal(
            "INVALID_ARGUMENT", f"The value is not UTF-8 text of up to {VALUE_CHARS_MAX} characters."
        ) from None
    if not 0 < len(value) <= VALUE_CHARS_MAX:
        raise Refusal("INVALID_ARGUMENT", f"Nothing was stored: a value has 1 to {VALUE_CHARS_MAX} characters.")
    return value
