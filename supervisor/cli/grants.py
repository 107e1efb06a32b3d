"""`reins grants`, `allow`, `deny` and `revoke`."""

import json
import os
import time
from argparse import ArgumentParser
from typing import Any

from ...protocol.grants import SESSION_BY_DEFAULT
from ...protocol.home.paths import Home
from ..client import Control
from .status import render_pending
from .terminal import printable, require_person, table

_SPANS = {"once": "for this one call", "session": "for its session", "always": "until revoked"}


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    if command == "grants":
        parser.add_argument("--json", action="store_true", help="print them as one line of JSON")
        args = parser.parse_args(argv)
        listing = Control.starting(Home()).request("ListGrants")
        shown = {key: listing[key] for key in ("pending", "grants", "problem")}
        print(json.dumps(shown) if args.json else "\n".join(_render(shown)))
        return
    parser.add_argument("id", help="an id from `reins grants`")
    if command == "allow":
        print(printable(_allow(parser, argv)))
    else:
        args = parser.parse_args(argv)
        print(printable(Control.starting(Home()).request(command.capitalize(), id=args.id)))


def _allow(parser: ArgumentParser, argv: list[str]) -> Any:
    lasting = ", ".join(sorted(SESSION_BY_DEFAULT))
    parser.epilog = f"By default {lasting} last for the session, and the others for one call."
    spans = parser.add_mutually_exclusive_group()
    for span, meaning in _SPANS.items():
        spans.add_argument(f"--{span}", dest="span", action="store_const", const=span, help=meaning)
    parser.add_argument("--with", dest="also", default="", metavar="GRANTS", help="related grants too: `all` or a list")
    parser.add_argument("--path", action="append", default=[], help="the file to upload, or where to save, instead")
    args = parser.parse_args(argv)
    require_person("allow")
    control = Control.starting(Home())
    also = [grant.strip().lower() for grant in args.also.split(",") if grant.strip()]
    span = "once"
    for request in control.request("ListGrants")["pending"]:
        if request["id"] == args.id:
            also = request["relatives"] if also == ["all"] else also
            if (also or request["grant"] in SESSION_BY_DEFAULT) and "session" in request["spans"]:
                span = "session"
    paths = [os.path.join(os.getcwd(), os.path.expanduser(path)) for path in args.path]
    return control.request("Allow", id=args.id, span=args.span or span, also=also, paths=paths)


def _render(listing: Any) -> list[str]:
    rows = [(grant["id"], grant["grant"], _lasts(grant), grant["scope"]) for grant in listing["grants"]]
    return [
        *([f"Problem: {printable(listing['problem'])}", ""] if listing["problem"] else []),
        *(render_pending(listing["pending"]) if listing["pending"] else ["No request is waiting."]),
        "",
        *table(("ID", "GRANT", "LASTS", "SCOPE"), rows, "No grant is live."),
    ]


def _lasts(grant: Any) -> str:
    if grant["span"] == "always":
        return "always"
    until = time.strftime("%H:%M", time.localtime(grant["expires_at"]))
    return f"{'once in' if grant['span'] == 'once' else 'all of'} {grant['session']}, until {until}"
