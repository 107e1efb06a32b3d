"""Finding the processes and files that belong to a session."""

import contextlib
import os
import resource
import signal
from pathlib import Path

import psutil

from reins.protocol.system.processes import is_running


def family(*pids):
    """These processes and all their descendants."""
    found = set(pids)
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            found |= {child.pid for child in psutil.Process(pid).children(recursive=True)}
    return found


def _command_lines(pids):
    for pid in sorted(pids):
        with contextlib.suppress(psutil.Error):
            yield pid, " ".join(psutil.Process(pid).cmdline())


def browser_of(provider):
    lines = _command_lines(family(provider))
    return next(pid for pid, line in lines if "--remote-debugging-pipe" in line and "--type=" not in line)


def _helpers_of(provider, kind):
    return [pid for pid, line in _command_lines(family(provider)) if f"--type={kind}" in line]


def renderers_of(provider):
    return _helpers_of(provider, "renderer")


def compositor_of(provider):
    return _helpers_of(provider, "gpu-process")[0]


def relays_of(reins):
    """The `reins mcp` processes that this test process started on this home."""
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if "mcp" in child.cmdline() and Path(child.environ()["REINS_HOME"]).resolve() == reins.home.root:
                found.append(child.pid)
    return found


def folders_of(*pids):
    """The profile and temporary folders of these actors."""
    actors = [psutil.Process(pid) for pid in pids]
    return [Path(folder) for actor in actors for folder in (actor.cwd(), actor.environ()["TMPDIR"])]


def are_gone(pids, folders=()):
    return not any(map(is_running, pids)) and not any(folder.exists() for folder in folders)


def send(number, *pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def kill(*pids):
    send(signal.SIGKILL, *pids)


def freeze(*pids):
    send(signal.SIGSTOP, *pids)


@contextlib.contextmanager
def little_room():
    """As on a disk that fills up, this process's writes fail after a file's first few bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
