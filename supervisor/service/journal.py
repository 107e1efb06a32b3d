"""Appends to the journal, and keeps it bounded."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any, Literal

import msgspec

from ...protocol.home.journal import FORMAT_VERSION, Entry, older_half
from .changes import ChangeSignal

HALF_BYTES_MAX = 8 * 2**20
TEXT_CHARS_MAX = 500


class Journal:
    def __init__(self, path: Path, changes: ChangeSignal) -> None:
        self.problem: str | None = None
        self._path = path
        self._changes = changes
        self._descriptor: int | None = None

    def append(self, event: Literal["begin", "end", "control"], session: str, name: str, **fields: Any) -> bool:
        """Whether the entry was written. If not, `problem` says why."""
        fields = {key: value[:TEXT_CHARS_MAX] if isinstance(value, str) else value for key, value in fields.items()}
        entry = Entry(FORMAT_VERSION, round(time.time(), 3), event, session, name, **fields)
        try:
            self._write(msgspec.json.encode(entry) + b"\n")
            self.problem = None
        except OSError as error:
            self.problem = f"The journal {self._path} cannot be written: {error.strerror}"
            self._close()
        self._changes.notify()
        return self.problem is None

    def _close(self) -> None:
        if self._descriptor is not None:
            with contextlib.suppress(OSError):
                os.close(self._descriptor)
            self._descriptor = None

    def _write(self, line: bytes) -> None:
        if self._descriptor is not None:
            found = os.fstat(self._descriptor)
            if not found.st_nlink:  # the person deleted it
                self._close()
            elif found.st_size > HALF_BYTES_MAX:
                self._close()
                self._path.replace(older_half(self._path))
        if self._descriptor is None:
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            size = os.fstat(self._descriptor).st_size
            if size and os.pread(self._descriptor, 1, size - 1) != b"\n":
                line = b"\n" + line  # a torn last line must not swallow this one
        while line:
            line = line[os.write(self._descriptor, line) :]
