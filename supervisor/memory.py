"""The little that must outlive a crash of the service: who is held, and which refs have been given out."""

import itertools
import string
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ..protocol.paths import write_atomically
from ..protocol.states import Hold

_LETTERS = string.ascii_lowercase
REF_PREFIXES = (*_LETTERS[4:], *("".join(pair) for pair in itertools.product(_LETTERS, repeat=2)))


class KnownSession(Struct):
    hold: Hold | None
    relay_pid: int


class Stored(Struct):
    v: Literal[1] = 1
    hold: Hold | None = None
    sessions: dict[str, KnownSession] = {}
    prefixes_given: int = 0


class Memory:
    def __init__(self, path: Path) -> None:
        self.problem: str | None = None
        self._path = path
        try:
            self.stored = msgspec.json.decode(path.read_bytes(), type=Stored)
        except FileNotFoundError:
            self.stored = Stored()
        except (OSError, ValueError) as error:
            # It may have recorded a stop.
            self.stored = Stored(hold="stopped")
            self.problem = f"{path} cannot be read ({error}), so every session is stopped until `reins resume`."

    def save(self) -> None:
        try:
            write_atomically(
                self._path, msgspec.json.encode(self.stored), sync=False
            )  # a stop must not wait for the disk
            self.problem = None
        except OSError as error:
            self.problem = f"{self._path} cannot be written ({error.strerror}), so a stop would not survive a crash."

    def next_ref_prefix(self, in_use: Collection[str]) -> str:
        prefix = REF_PREFIXES[self.stored.prefixes_given % len(REF_PREFIXES)]
        self.stored.prefixes_given += 1
        self.save()
        while prefix in in_use:
            prefix += "z"
        return prefix
