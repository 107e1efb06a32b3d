"""`reins status`."""

import contextlib
import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ...protocol.home.paths import Home
from ..client import ServiceGone, ServiceTimeout, connect
from .terminal import printable, redraw, table

NOT_RUNNING = "The Reins service is not running. It starts with the first client, or with `reins service start`."


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--json", action="store_true", help="print it as one line of JSON")
    parser.add_argument("--watch", action="store_true", help="keep showing it as it changes")
    args = parser.parse_args(argv)
    if not args.watch:
        status = read_status(Home())
        print(json.dumps(status) if args.json else "\n".join(render(status)))
        return
    is_shown_down = False
    while True:
        with contextlib.suppress(ServiceGone):
            for status in statuses(Home(), watch=True):
                _show(args, status)
                is_shown_down = False
        if not is_shown_down:
            _show(args, None)
            is_shown_down = True
        time.sleep(0.5)


def _show(args: Namespace, status: Any) -> None:
    lines = render(status) if status else [NOT_RUNNING]
    if args.json:
        print(json.dumps(status), flush=True)
    elif sys.stdout.isatty():
        redraw(lines)
    else:
        print("\n".join(lines), end="\n\n", flush=True)


def statuses(home: Home, watch: bool = False) -> Iterator[Any]:
    try:
        with connect(home, home.status_socket) as sock, sock.makefile("rb") as lines:
            if watch:
                sock.settimeout(None)
            yield from (json.loads(line) for line in lines if line.endswith(b"\n"))
    except (ServiceGone, ConnectionResetError):
        pass
    except TimeoutError:
        raise ServiceTimeout from None
    raise ServiceGone(NOT_RUNNING)


def read_status(home: Home) -> Any:
    return next(statuses(home))


def render(status: Any) -> list[str]:
    lines = [f"Reins {status['version']} · pid {status['pid']} · {'warm' if status['warm'] else 'not warm'}"]
    if status["hold"]:
        lines.append(f"Every session is {status['hold'].replace('_', ' ')}, new ones too. `reins resume` ends that.")
    lines += [f"Problem: {printable(problem)}" for problem in status["problems"]]
    sessions = [
        (session["id"], session["client"] or "-", session["state"], session["backend"], _doing(session))
        for session in status["sessions"]
    ]
    lines += ["", *table(("SESSION", "CLIENT", "STATE", "BACKEND", "NOW"), sessions, "No sessions.")]
    if status["pending"]:
        lines += ["", *render_pending(status["pending"])]
    actors = [
        (actor["kind"], actor["pid"], actor["session"] or ("spare" if actor["spare"] else "shared"), actor["restarts"])
        for actor in status["actors"]
    ]
    return [*lines, "", *table(("ACTOR", "PID", "SESSION", "RESTARTS"), actors)]


def _doing(session: Any) -> str:
    parts = [
        session["help"] and f"asks for help: {session['help']}",
        not session["connected"] and "its client has left",
        session["desktop"] and "has the desktop",
        ", ".join(session["running"]),
        session["place"],
    ]
    return " · ".join(str(part) for part in parts if part) or "idle"


def render_pending(pending: Any) -> list[str]:
    rows = []
    for request in pending:
        rows.append((request["id"], request["session"] or "-", request["grant"], request["wish"]))
        rows += [("", "", "", f"  {line}") for line in (*request["detail"].splitlines(), *request["paths"])]
    header = ("REQUEST", "SESSION", "GRANT", "THE AGENT WANTS TO")
    return [*table(header, rows), "Answer with `reins allow ID [--once|--session|--always]` or `reins deny ID`."]
