"""Prepares the private browser's folder, so that nothing typed reaches the disk unless a site stores it there."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....protocol.home.paths import write_atomically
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
_RECORDS = (*_RECORD_FILES, *_RECORD_FOLDERS)
# A profile from before the browser stopped writing these to its folder may have them.
_OLDER_RECORDS = ("Cache", "Code Cache", "Segmentation Platform", "Visited Links", "../segmentation_platform")


def prepare_profile(user_data: Path, memory_dir: Path | None) -> list[str]:
    """Before each launch; returns its flags. Records and caches go to `memory_dir`, or without one are not kept."""
    profile = user_data / "Default"
    for folder in (user_data, profile):
        folder.mkdir(mode=0o700, exist_ok=True)
    _set_preferences(profile / "Preferences")
    for name in (*_RECORDS, *_OLDER_RECORDS):
        for suffix in ("", "-journal", "-wal", "-shm"):
            _remove(profile / f"{name}{suffix}")
    if memory_dir and memory_dir.is_dir():  # systemd can remove it when the person logs out
        return _keep_in_memory(profile, memory_dir)
    return _keep_nothing(profile)


def _keep_in_memory(profile: Path, memory_dir: Path) -> list[str]:
    for name in _RECORDS:
        (profile / name).symlink_to(memory_dir / name)
    for name in _RECORD_FOLDERS:
        (memory_dir / name).mkdir(exist_ok=True)
    cache_bytes = min(CACHE_BYTES_MAX, int(shutil.disk_usage(memory_dir).free * CACHE_SHARE_MAX))
    return [f"--disk-cache-dir={memory_dir}", f"--disk-cache-size={max(1, cache_bytes)}"]  # 0 means no limit


def _keep_nothing(profile: Path) -> list[str]:
    for name in _RECORDS:
        if name == _DOWNLOADS_DATABASE:
            # No download starts without this folder. They do if LevelDB cannot open it, as when CURRENT is no file.
            (profile / name / "CURRENT").mkdir(parents=True)
        else:
            (profile / name).symlink_to(Path(os.devnull, name))  # nothing can be made there
    return [f"--disk-cache-dir={os.devnull}", "--noerrdialogs"]  # or it would warn of each record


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
