"""Downloads that wait for a destination. They are on disk, so they outlive their session and the service."""

import contextlib
import itertools
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ...protocol.errors import Refusal
from ...protocol.home.paths import write_atomically
from ...protocol.messages.broker import Pending
from ...protocol.messages.worker import NeedGrant
from .session_grants import new_id, new_pending


class _Source(Struct):
    v: Literal[1]
    origin: str
    session: str


@dataclass
class Download:
    file: Path
    pending: Pending


class Quarantine:
    """Each download is the only file in `<id>/`; `<id>.json` says where it came from."""

    def __init__(self, folder: Path) -> None:
        self.waiting: dict[str, Download] = {}
        self._folder = folder
        for download in sorted(folder.glob("*/")):
            try:
                source = msgspec.json.decode(download.with_suffix(".json").read_bytes(), type=_Source)
            except (OSError, ValueError):  # it arrived while the broker was down
                source = _Source(1, "an unknown site", "")
            with contextlib.suppress(OSError, StopIteration):
                self._list(download.name, source)

    def add(self, download: str, origin: str, session: str) -> Pending:
        source = _Source(1, origin, session)
        self._list(download, source)
        with contextlib.suppress(OSError):  # on a full disk it can still be saved elsewhere while the service runs
            write_atomically(self._folder / f"{download}.json", msgspec.json.encode(source))
        return self.waiting[download].pending

    def find(self, request_id: str) -> str | None:
        return next((key for key, download in self.waiting.items() if download.pending.id == request_id), None)

    def propose(self, download: str, paths: tuple[str, ...]) -> None:
        """A new proposal is a new request, so that an answer to the old one cannot approve it."""
        found = self.waiting[download]
        if paths and paths != found.pending.paths:
            found.pending = msgspec.structs.replace(found.pending, id=new_id("r"), paths=paths)

    def remove(self, download: str) -> None:
        del self.waiting[download]
        (self._folder / f"{download}.json").unlink(missing_ok=True)
        shutil.rmtree(self._folder / download, ignore_errors=True)

    def _list(self, download: str, source: _Source) -> None:
        file = next((self._folder / download).iterdir())
        detail = f"{file.name} ({file.stat().st_size:,} bytes)"
        need = NeedGrant(0, "download", source.origin, detail, paths=(os.path.join(Path.home(), "Downloads", ""),))
        self.waiting[download] = Download(file, new_pending(source.session, need, None))


def move_out(file: Path, destination: str) -> Path:
    """Move `file` into a folder, or to a file name. A name that is taken gets a number."""
    is_folder = destination.endswith("/") or os.path.isdir(destination)
    wanted = Path(destination, file.name.lstrip(".") or "download") if is_folder else Path(destination)
    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        target = _create_unused(wanted)
        try:
            shutil.move(file, target)
        except OSError:
            target.unlink()
            raise
    except (OSError, ValueError) as error:
        raise Refusal("TOOL_ERROR", f"The download is still in quarantine, as saving it failed: {error}") from None
    return target


def _create_unused(wanted: Path) -> Path:
    for number in itertools.count():
        target = wanted.with_stem(f"{wanted.stem} ({number})") if number else wanted
        with contextlib.suppress(FileExistsError):
            target.open("x").close()
            break
    return target
