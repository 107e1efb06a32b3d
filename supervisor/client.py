"""Finding, starting and talking to the service. The relay imports this, so it uses the standard library only."""

import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import Any, TextIO

from ..protocol.home.paths import Home
from ..protocol.system.locks import try_lock
from ..protocol.version import VERSION

START_DEADLINE_S = 30
ANSWER_DEADLINE_S = 40
LAST_ANSWERS_S = 10  # for the answers to finished calls to reach their clients, when the service stops


class ServiceError(Exception):
    """Its text is for the person."""


class ServiceGone(ServiceError):
    """The service is not there, or is on its way out."""


class ServiceTimeout(ServiceError):
    def __init__(self) -> None:
        super().__init__(f"The Reins service did not answer within {ANSWER_DEADLINE_S} s.")


def connect(home: Home, path: Path) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX)
    sock.settimeout(ANSWER_DEADLINE_S)
    try:
        home.check_run_dir()
        sock.connect(str(path))
    except (FileNotFoundError, ConnectionError):
        sock.close()
        raise ServiceGone("The Reins service is not running.") from None
    return sock


def take_lock(home: Home) -> TextIO | None:
    """The lock that makes its holder this home's one service, or None if there is one already."""
    home.create()
    return try_lock(home.lock)


def is_running(home: Home) -> bool:
    if lock := take_lock(home):
        lock.close()
    return lock is None


def spawn_service(home: Home, lock: int) -> None:
    import subprocess  # slow to import, and a warm start has no use for it

    environ = {name: value for name, value in os.environ.items() if not name.startswith("REINS_")}
    with home.open_log() as log:
        subprocess.run(
            [sys.executable, "-P", "-m", str(__package__), str(lock)],
            cwd="/",
            env=environ | {"REINS_HOME": str(home.root)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
        )


class Control:
    """A connection to the control socket."""

    services_started = 0  # by this process

    def __init__(self, home: Home) -> None:
        self.socket = connect(home, home.control_socket)

    @classmethod
    def starting(cls, home: Home) -> "Control":
        """Connect, starting the service if there is none. Whoever gets the lock starts it; the others wait."""
        deadline = time.monotonic() + START_DEADLINE_S
        starts_max = cls.services_started + 3
        while time.monotonic() < deadline and cls.services_started < starts_max:
            try:
                return cls(home)
            except ServiceGone:
                lock = take_lock(home)
            if lock:
                cls.services_started += 1
                with lock:
                    spawn_service(home, lock.fileno())
            time.sleep(0.01)
        raise ServiceError(f"The Reins service did not start; see {home.log}.")

    def request(self, kind: str, **fields: Any) -> Any:
        envelope = {"version": VERSION, "request": {"type": kind, **fields}}
        try:
            # Environment variables and paths need not be valid UTF-8.
            self.socket.sendall(json.dumps(envelope, ensure_ascii=False).encode(errors="replace") + b"\n")
            with self.socket.makefile("rb") as answers:
                line = answers.readline()
        except TimeoutError:
            raise ServiceTimeout from None
        except ConnectionError:
            line = b""
        if not line.endswith(b"\n"):
            raise ServiceGone("The Reins service ended before it answered.")
        answer = json.loads(line)
        if "error" in answer:
            raise (ServiceGone if answer.get("restarting") else ServiceError)(answer["error"])
        return answer["ok"]

    def close(self) -> None:
        self.socket.close()
