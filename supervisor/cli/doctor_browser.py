"""Whether there is a browser that runs, and installing one."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping

from ...protocol.settings import Settings
from ...protocol.system.desktop import find_browser
from . import apt

VERSION_DEADLINE_S = 30

# In another process, because the supervisor's package never imports Playwright.
_PRINT_PLAYWRIGHTS_BROWSER = (
    "from playwright.sync_api import sync_playwright\n"
    "with sync_playwright() as playwright: print(playwright.chromium.executable_path)"
)


def check_browser(settings: Settings, environ: Mapping[str, str], fix: bool) -> tuple[bool, str]:
    browser = settings.executable_path or _find(environ)
    if not browser and fix:
        _install()
        browser = _find(environ)
    if not browser:
        remedy = "Install one of them, or set executable_path" if fix else "`reins doctor --fix` installs one"
        return False, f"no Chrome, Chromium or Edge was found. {remedy}."
    try:
        ran = subprocess.run([browser, "--version"], capture_output=True, text=True, timeout=VERSION_DEADLINE_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, f"{browser} does not run: {error}. Correct executable_path, or reinstall the browser."
    if ran.returncode:
        return False, f"{browser} does not run: {ran.stderr.strip()[-400:]}"
    return True, f"{ran.stdout.strip()} at {browser}"


def _find(environ: Mapping[str, str]) -> str | None:
    if installed := find_browser(environ):
        return installed
    ran = subprocess.run([sys.executable, "-P", "-c", _PRINT_PLAYWRIGHTS_BROWSER], capture_output=True, text=True)
    return shutil.which(ran.stdout.strip())


def _install() -> None:
    """The system's own package where we may install it, as that gets security updates; else Playwright's build."""
    is_root = os.geteuid() == 0
    print("Installing Chromium …", file=sys.stderr, flush=True)
    if is_root and shutil.which("apt-get"):
        try:
            apt.install("chromium", "fonts-liberation")
        except apt.AptError as error:
            print(error, file=sys.stderr)
        if find_browser(os.environ):
            return
    libraries = ["--with-deps"] if is_root else []
    subprocess.run([sys.executable, "-P", "-m", "playwright", "install", "--no-shell", *libraries, "chromium"])
