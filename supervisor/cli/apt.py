"""Installing Debian packages on a machine that may be updating itself."""

import os
import subprocess
import sys
import time

LOCK_WAIT_S = 600
LOCK_RETRY_S = 1


class AptError(Exception):
    """Its text is for the person."""


def install(*names: str) -> None:
    """Goes through sudo where the user is not root."""
    deadline = time.monotonic() + LOCK_WAIT_S
    stale = _apt_get(deadline, "update")  # one broken source fails this, and the others may still be enough
    if problem := _apt_get(deadline, "install", "--no-install-recommends", *names):
        raise AptError(f"apt-get did not install {' '.join(names)}:\n{stale}{problem}")


def _apt_get(deadline: float, *arguments: str) -> str:
    """What went wrong, if anything. Apt's own lock timeout covers only one of its three locks."""
    sudo = ["sudo"] if os.geteuid() else []
    command = [*sudo, "env", "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", *arguments]
    is_waiting = False
    while (ran := subprocess.run(command, capture_output=True, text=True, errors="replace")).returncode:
        if "Could not get lock" not in ran.stderr or time.monotonic() > deadline:
            return ran.stderr or f"It ended with status {ran.returncode}.\n"
        if not is_waiting:
            print(f"Another program is using apt. Waiting up to {LOCK_WAIT_S // 60} minutes …", file=sys.stderr)
            is_waiting = True
        time.sleep(LOCK_RETRY_S)
    return ""
