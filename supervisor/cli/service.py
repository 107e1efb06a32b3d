"""`reins service`."""

import contextlib
import time
from argparse import ArgumentParser

from ...protocol.home.paths import Home
from ...protocol.system import processes
from ..client import START_DEADLINE_S, Control, ServiceError, ServiceGone, is_running, take_lock
from .status import read_status


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    help_text = "start: in the background, until stopped; stop: settle admitted work, then exit; run: in the foreground"
    parser.add_argument("action", choices=("start", "stop", "run"), help=help_text)
    args = parser.parse_args(argv)
    {"start": _start, "stop": _stop, "run": _run}[args.action](Home())


def _start(home: Home) -> None:
    Control.starting(home).request("StayWarm")
    deadline = time.monotonic() + START_DEADLINE_S
    while not (status := read_status(home))["warm"] and time.monotonic() < deadline:
        time.sleep(0.05)
    if not status["warm"]:
        raise ServiceError(
            f"The service is running (pid {status['pid']}), but its actors do not start; see {home.log}."
        )
    print(f"The service is running (pid {status['pid']}).")


def _stop(home: Home) -> None:
    deadline = time.monotonic() + START_DEADLINE_S
    pid = None
    while processes.is_running(pid) if pid else home.lock.exists() and is_running(home):
        if time.monotonic() > deadline:
            raise ServiceError(f"The service did not stop within {START_DEADLINE_S} s; see {home.log}.")
        with contextlib.suppress(ServiceGone):  # still starting, or already leaving
            pid = pid or Control(home).request("Shutdown")
        time.sleep(0.02)
    print("The service has stopped." if pid else "The service is not running.")


def _run(home: Home) -> None:
    from ..service.main import run

    if not (lock := take_lock(home)):
        raise ServiceError(f"A service is already running for {home.root}.")
    with lock:
        run(home, on_demand=False)
