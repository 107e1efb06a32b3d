"""Whether the desktop tools would work. A lack is only a note, because the browser works without them."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from typing import Literal

from ...protocol.settings import Settings

PROBE_DEADLINE_S = 20


def check_desktop(settings: Settings, environ: Mapping[str, str]) -> Iterator[tuple[Literal["ok", "note"], str, str]]:
    # In another process, because the supervisor's package imports no actor.
    command = [sys.executable, "-P", "-m", "reins.actors.desktop_driver.probe", settings.desktop_driver]
    try:
        ran = subprocess.run(command, env=environ, capture_output=True, text=True, timeout=PROBE_DEADLINE_S)
    except subprocess.TimeoutExpired:
        yield "note", "desktop", f"it did not answer within {PROBE_DEADLINE_S} s"
        return
    for line in ran.stdout.splitlines():
        if line.startswith("["):
            verdict, text = json.loads(line)
            yield verdict, "desktop", text
    if ran.returncode:
        yield "note", "desktop", f"the check failed: {ran.stderr.strip()[-300:]}"
