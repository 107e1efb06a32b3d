"""Every call that differs between Linux and macOS."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

IS_MAC = sys.platform == "darwin"
MEMORY_ROOT = Path("/dev/shm")  # its files are on no disk; macOS has no such folder

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY")
_DESKTOP_VARIABLES = (
    *_DISPLAY_VARIABLES,
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_TYPE",
    "XDG_CURRENT_DESKTOP",
    "XDG_DATA_DIRS",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
)
_BROWSER_COMMANDS = ("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge")
_MAC_BROWSERS = ("Google Chrome", "Chromium", "Microsoft Edge")


def has_display(environ: Mapping[str, str]) -> bool:
    return IS_MAC or any(environ.get(name) for name in _DISPLAY_VARIABLES)


def with_desktop(environ: Mapping[str, str], client_pid: int) -> dict[str, str]:
    """Fill in the desktop variables that a client stripped. An empty DISPLAY means "none", and is kept."""
    if not IS_MAC:
        own = {name: environ[name] for name in _DISPLAY_VARIABLES if name in environ}
        for found in _desktop_environments(client_pid):
            if has_display(found) and all(found.get(name) == value for name, value in own.items()):
                return {name: found[name] for name in _DESKTOP_VARIABLES if name in found} | dict(environ)
    return dict(environ)


def _desktop_environments(client_pid: int) -> Iterator[dict[str, str]]:
    """The client's ancestors know best. After them, the user's login session, but never an unrelated X server."""
    with contextlib.suppress(psutil.Error):
        for ancestor in psutil.Process(client_pid).parents():
            with contextlib.suppress(psutil.Error):
                environ = ancestor.environ()
                if "SSH_CONNECTION" in environ and not has_display(environ):
                    return  # the person is not at this machine's screen
                yield environ
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.uids().real == os.getuid():
                environ = process.environ()
                if environ.get("XDG_SESSION_TYPE") in ("x11", "wayland") and "XDG_SESSION_ID" in environ:
                    yield environ


def find_browser(environ: Mapping[str, str]) -> str | None:
    """An installed Chrome, Chromium or Edge. Playwright's own download is the caller's last resort."""
    search_path = os.pathsep.join([environ.get("PATH", ""), "/usr/bin", "/usr/local/bin", "/snap/bin"])
    applications = [Path("/Applications"), Path.home() / "Applications"] if IS_MAC else []
    bundles = [f"{folder}/{name}.app/Contents/MacOS/{name}" for name in _MAC_BROWSERS for folder in applications]
    found = (shutil.which(candidate, path=search_path) for candidate in (*bundles, *_BROWSER_COMMANDS))
    return next(filter(None, found), None)


def uses_proxy(environ: Mapping[str, str]) -> bool:
    """Whether a browser started here would take a proxy from the environment or the desktop's settings."""
    if any(
        value and re.fullmatch("(https?|all|auto)_proxy|socks_server", name.lower()) for name, value in environ.items()
    ):
        return True
    desktop = environ.get("XDG_CURRENT_DESKTOP", "")
    if IS_MAC:
        command, sign = ["scutil", "--proxy"], "Enable : 1"
    elif "KDE" in desktop:
        command, sign = ["cat", os.path.expanduser("~/.config/kioslaverc")], "ProxyType=[1-4]"
    else:
        command, sign = ["gsettings", "get", "org.gnome.system.proxy", "mode"], "manual|auto"
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        if IS_MAC or desktop:
            return bool(
                re.search(sign, subprocess.run(command, env=environ, capture_output=True, text=True, timeout=2).stdout)
            )
    return False


def open_command(url: str) -> list[str]:
    """The command that shows a URL in the person's own browser."""
    return ["open" if IS_MAC else "xdg-open", url]


def notification_command(title: str, text: str) -> list[str] | None:
    """The command that shows a desktop notification, or None where D-Bus does that."""
    script = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
    return ["osascript", *(part for line in script for part in ("-e", line)), title, text] if IS_MAC else None


def application_settings(environ: Mapping[str, str]) -> Path:
    """The folder in which desktop applications keep the user's settings."""
    if IS_MAC:
        return Path.home() / "Library" / "Application Support"
    return Path(environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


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


def identity(pid: int) -> str | None:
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
    if identity(leader) in (None, leader_identity):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
