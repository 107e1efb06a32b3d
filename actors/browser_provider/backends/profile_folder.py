"""Prepares the private browser's folder, so that nothing typed reaches the disk unless a site stores it there."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....protocol.paths import write_atomically
from .chromium import PREFERENCES

CACHE_BYTES_MAX = 64 * 2**20
CACHE_SHARE_MAX = 1 / 8  # of the memory folder's free space, which in a container can be 64 MB

# The browser's own records hold what fields held, and addresses and titles that repeat it. No preference stops all of
# them: downloads go into History and shared_proto_db, and Sessions cannot be turned off.
_RECORD_FILES = (
    "Account Web Data",
    "Favicons",
    "History",
    "Login Data",
    "Login Data For Account",
    "Network Action Predictor",
    "Shortcuts",
    "Top Sites",
    "Web Data",
)
_DOWNLOADS_DATABASE = "shared_proto_db"
_RECORD_FOLDERS = ("Sessions", "Sessions_Encrypted", _DOWNLOADS_DATABASE)
# A profile from before the browser stopped writing these to its folder may have them.
_OLDER_RECORDS = ("Cache", "Code Cache", "Segmentation Platform", "Visited Links", "../segmentation_platform")


def prepare_profile(user_data: Path, memory_dir: Path | None) -> list[str]:
    """Before each launch; returns its flags. Records and caches go to `memory_dir`, or without one are not kept."""
    profile = user_data / "Default"
    for folder in (user_data, profile):
        folder.mkdir(mode=0o700, exist_ok=True)
    _set_preferences(profile / "Preferences")
    for name in (*_RECORD_FILES, *_RECORD_FOLDERS, *_OLDER_RECORDS):
        for suffix in ("", "-journal", "-wal", "-shm"):
            _remove(profile / f"{name}{suffix}")
    if memory_dir and not memory_dir.is_dir():  # systemd can remove it when the person logs out
        memory_dir = None
    elsewhere = memory_dir or Path(os.devnull)  # nothing can be made under it
    for name in (*_RECORD_FILES, *_RECORD_FOLDERS):
        (profile / name).symlink_to(elsewhere / name)
    if not memory_dir:
        # No download starts without this folder. They do if LevelDB cannot open it, as when CURRENT is no file.
        _remove(profile / _DOWNLOADS_DATABASE)
        (profile / _DOWNLOADS_DATABASE / "CURRENT").mkdir(parents=True)
        return [f"--disk-cache-dir={elsewhere}", "--noerrdialogs"]  # or it would warn of each record
    for name in _RECORD_FOLDERS:
        (memory_dir / name).mkdir(exist_ok=True)
    cache_bytes = min(CACHE_BYTES_MAX, int(shutil.disk_usage(memory_dir).free * CACHE_SHARE_MAX))
    return [f"--disk-cache-dir={memory_dir}", f"--disk-cache-size={max(1, cache_bytes)}"]  # 0 means no limit


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _set_preferences(path: Path) -> None:
    """A kept profile's other preferences, such as a site's permissions, stay."""
    stored: dict[str, Any] = {}
    with suppress(FileNotFoundError, ValueError):  # the browser too would start a damaged file anew
        stored = json.loads(path.read_bytes())
    for dotted, value in PREFERENCES.items():
        group, _, name = dotted.rpartition(".")
        (stored.setdefault(group, {}) if group else stored)[name] = value
    write_atomically(path, json.dumps(stored).encode())
