"""Telling processes apart, and ending them."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import psutil

from . import IS_MAC


def is_own_connection(client_port: int, server_port: int) -> bool:
    """Whether a process of this user made the connection between these ports of 127.0.0.1."""
    if IS_MAC:
        ends = (("127.0.0.1", client_port), ("127.0.0.1", server_port))
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.uids().real == os.getuid() and any(
                    (found.laddr, found.raddr) == ends for found in process.net_connections("tcp4")
                ):
                    return True
        return False
    loopback = int.from_bytes(bytes((127, 0, 0, 1)), sys.byteorder)
    established = [f"{loopback:08X}:{client_port:04X}", f"{loopback:08X}:{server_port:04X}", "01"]
    with contextlib.suppress(OSError), open("/proc/net/tcp") as table:
        return any(row[1:4] == established and int(row[7]) == os.getuid() for row in map(str.split, table))
    return False


def process_identity(pid: int) -> str | None:
    """Names a process even after its pid has been reused, the clock has been set or the machine has restarted."""
    try:
        if IS_MAC:
            return str(psutil.Process(pid).create_time())
        ticks_since_boot = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19].decode()
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}+{ticks_since_boot}"
    except (psutil.Error, OSError, IndexError):
        return None


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def group_mentions(leader: int, folder: Path) -> bool:
    """Whether a member of the process group has something in this folder on its command line."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == leader and f"{folder}{os.sep}" in " ".join(process.cmdline()):
                return True
    return False


def kill_group(leader: int, leader_identity: str | None) -> None:
    """Kill a process group, frozen or not. A pid is not reused while its group has members."""
    if process_identity(leader) in (None, leader_identity):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
