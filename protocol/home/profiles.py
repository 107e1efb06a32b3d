"""Kept logins on disk. `profiles/NAME/` has a versioned label, the browser's own folder and a copy of its cookies."""

import shutil
import time
from pathlib import Path
from typing import IO, Literal

import msgspec
from msgspec import Struct

from ..errors import Refusal
from ..settings import ProfileName
from ..system.locks import try_lock
from .paths import Home, write_atomically


class _Label(Struct):
    v: Literal[1]
    created_at: float


class Profile:
    def __init__(self, home: Home, name: str) -> None:
        try:
            self.name: str = msgspec.convert(name, ProfileName)
        except ValueError:
            rule = "up to 64 letters, digits, _ . and -, starting with a letter or digit"
            raise Refusal("INVALID_ARGUMENT", f"A profile's name has {rule}.") from None
        self.folder = home.profiles / name
        self.browser = self.folder / "browser"
        self.cookies = self.folder / "cookies.json"
        self._label = self.folder / "profile.json"
        self._lock_path = home.profiles / f".{name}.lock"  # outside the folder, which can be deleted under it
        self._lock: IO[str] | None = None

    @classmethod
    def all(cls, home: Home) -> list["Profile"]:
        return [cls(home, label.parent.name) for label in sorted(home.profiles.glob("[A-Za-z0-9]*/profile.json"))]

    def claim(self, holder: str) -> None:
        """Held until `release`, or until this process ends in any way."""
        if self._lock:
            return
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        if not (lock := try_lock(self._lock_path)):
            raise Refusal("BUSY", f"The profile {self.name} is in use by {self._holder()}, until that ends.")
        lock.truncate(0)
        lock.write(holder)
        lock.flush()
        self._lock = lock

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def used_by(self) -> str | None:
        try:
            self.claim("the command line")
        except Refusal:
            return self._holder()
        self.release()
        return None

    def create_or_check(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            msgspec.json.decode(self._label.read_bytes(), type=_Label)
        except FileNotFoundError:
            write_atomically(self._label, msgspec.json.encode(_Label(1, time.time())))
        except ValueError as error:
            raise unreadable(self._label, error) from None

    def delete(self) -> None:
        if not self.folder.exists():
            raise Refusal("INVALID_ARGUMENT", f"There is no profile {self.name}; see `reins profile list`.")
        self.claim("`reins profile delete`")
        shutil.rmtree(self.folder)
        self.release()

    def _holder(self) -> str:
        return self._lock_path.read_text() or "another session"


def unreadable(path: Path, error: Exception) -> Refusal:
    return Refusal("TOOL_ERROR", f"{path} is damaged or from a later release, and was left untouched: {error}")
