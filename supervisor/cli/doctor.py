"""`reins doctor`: check what a session would need on this machine."""

import json
import os
import platform
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from ...protocol.errors import Refusal
from ...protocol.home.config import load_settings
from ...protocol.home.paths import Home
from ...protocol.settings import Settings
from ...protocol.system.desktop import has_display, with_desktop
from ...protocol.version import VERSION
from ..client import ServiceGone, ServiceTimeout
from .doctor_browser import check_browser
from .status import read_status
from .terminal import printable

DESKTOP_PROBE_DEADLINE_S = 20

Finding = tuple[Literal["ok", "note", "fail"], str, str]


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--fix", action="store_true", help="install a browser if there is none")
    parser.add_argument("--quiet", action="store_true", help="print only what fails")
    args = parser.parse_args(argv)
    has_failed = False
    for verdict, topic, text in _findings(Home(), args.fix):
        has_failed |= verdict == "fail"
        if verdict == "fail" or not args.quiet:
            print(f"{verdict:<5} {topic:<9} {printable(text)}", flush=True)
    sys.exit(has_failed)


def _findings(home: Home, fix: bool) -> Iterator[Finding]:
    yield "ok", "reins", f"{VERSION} on Python {platform.python_version()}, {platform.system()}"
    try:
        home.create()
        yield "ok", "home", str(home.root)
    except OSError as error:
        yield "fail", "home", f"{error}. Set REINS_HOME to a folder that you can write to."
    try:
        settings = load_settings(home.config, os.environ, (), Path.cwd())
        yield "ok", "settings", str(home.config) if home.config.exists() else f"the defaults (no {home.config})"
    except Refusal as refusal:
        settings = Settings()
        yield "fail", "settings", refusal.message
    environ = with_desktop(os.environ, os.getpid())
    if has_display(environ):
        yield "ok", "display", environ.get("WAYLAND_DISPLAY") or environ.get("DISPLAY") or "found"
        yield from _desktop_findings(settings, environ)
    else:
        yield "note", "display", "none found, so the browser runs headless and the desktop tools are off"
    works, text = check_browser(settings, environ, fix)
    yield "ok" if works else "fail", "browser", text
    yield from _service_findings(home)


def _desktop_findings(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    """A lack is only a note, because the browser works without the desktop tools."""
    # In another process, because the supervisor's package imports no actor.
    command = [sys.executable, "-P", "-m", "reins.actors.desktop_driver.probe", settings.desktop_driver]
    try:
        ran = subprocess.run(command, env=environ, capture_output=True, text=True, timeout=DESKTOP_PROBE_DEADLINE_S)
    except subprocess.TimeoutExpired:
        yield "note", "desktop", f"it did not answer within {DESKTOP_PROBE_DEADLINE_S} s"
        return
    for line in ran.stdout.splitlines():
        if line.startswith("["):
            verdict, text = json.loads(line)
            yield verdict, "desktop", text
    if ran.returncode:
        yield "note", "desktop", f"the check failed: {ran.stderr.strip()[-300:]}"


def _service_findings(home: Home) -> Iterator[Finding]:
    try:
        status = read_status(home)
    except ServiceGone:
        yield "ok", "service", "not running; the first client starts it"
        return
    except (ServiceTimeout, OSError) as error:
        yield "fail", "service", str(error)
        return
    if status["version"] == VERSION:
        yield "ok", "service", f"pid {status['pid']}, {len(status['sessions'])} session(s); its log is {home.log}"
    else:
        yield "note", "service", f"it runs {status['version']}; `reins service stop` lets {VERSION} take its place"
    if status["hold"]:
        yield "note", "service", f"every session is {status['hold'].replace('_', ' ')}; `reins resume` ends that"
    for problem in status["problems"]:
        yield "fail", "service", problem
