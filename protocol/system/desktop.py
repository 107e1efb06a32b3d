"""The person's desktop: its display, browser, proxy, notifications and settings folder."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from . import IS_MAC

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
            shown = subprocess.run(command, env=environ, capture_output=True, text=True, timeout=2).stdout
            return bool(re.search(sign, shown))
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
