"""File locks. The relay imports this, so it uses the standard library only."""

import fcntl
import os
from pathlib import Path
from typing import TextIO


def try_lock(path: Path) -> TextIO | None:
    """The file, locked until it is closed or this process ends. None if somebody else has the lock."""
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
