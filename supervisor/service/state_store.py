"""The little that must outlive a crash of the service: who is held, and which refs and tab numbers are used."""

import contextlib
import itertools
import random
import string
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ...protocol.home.paths import write_atomically
from ...protocol.states import Hold
from ...protocol.system.processes import is_running

_LETTERS = string.ascii_lowercase
REF_PREFIXES = (*_LETTERS[4:], *("".join(pair) for pair in itertools.product(_LETTERS, repeat=2)))
UNUSED_TAB_NUMBERS = range(10_000, 100_000)  # for a session whose own count is lost


class StoredSession(Struct):
    hold: Hold | None
    relay_pid: int
    last_tab: int | None = None  # None if it is not known, as in a file of release 0.1.0


class StoredState(Struct):
    """No field has a default: a file that lacks one may have lost a stop."""

    v: Literal[1]
    hold: Hold | None
    sessions: dict[str, StoredSession]
    prefixes_given: int


class StateStore:
    """A file that cannot be read stays as it is until the person resumes, so a restart finds the same stop."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read_problem: str | None = None
        self._write_problem: str | None = None
        try:
            self.stored = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=StoredState)
        except FileNotFoundError:
            self.stored = StoredState(1, hold=None, sessions={}, prefixes_given=0)
        except (OSError, ValueError) as error:
            # It may have recorded a stop. Counting from 0 again would repeat the refs of a session that comes back.
            self.stored = StoredState(1, "stopped", sessions={}, prefixes_given=random.randrange(len(REF_PREFIXES)))
            self._read_problem = f"{path} cannot be read ({error}), so every session is stopped until `reins resume`."

    @property
    def problem(self) -> str | None:
        return self._write_problem or self._read_problem

    def save(self) -> None:
        try:
            if self._read_problem:
                if self.stored.hold:
                    return
                self._set_aside()
            # A stop must not wait for the disk.
            write_atomically(self._path, msgspec.json.encode(self.stored), sync=False)
            self._write_problem = None
        except OSError as error:
            self._write_problem = (
                f"{self._path} cannot be written ({error.strerror}), so a stop or resume would not survive a crash."
            )

    def _set_aside(self) -> None:
        names = (self._path.with_suffix(f".unreadable-{number}.json") for number in itertools.count(1))
        with contextlib.suppress(FileNotFoundError):
            self._path.rename(next(name for name in names if not name.exists()))
        self._read_problem = None

    def forget_ended_sessions(self, open_ids: Collection[str]) -> None:
        """A session whose relay still runs may come back."""
        for session_id, known in list(self.stored.sessions.items()):
            if session_id not in open_ids and not is_running(known.relay_pid):
                del self.stored.sessions[session_id]

    def register(self, session_id: str, relay_pid: int) -> Hold | None:
        """The hold that a session starts in, or comes back to. From now on it can be held even while it is away."""
        known = self.stored.sessions.setdefault(session_id, StoredSession(self.stored.hold, relay_pid))
        self.save()
        return known.hold

    def start_tab_count(self, session_id: str, is_returning: bool) -> None:
        if self.stored.sessions[session_id].last_tab is None:
            self.record_tab(session_id, random.choice(UNUSED_TAB_NUMBERS) if is_returning else 0)

    def last_tab(self, session_id: str) -> int:
        known = self.stored.sessions.get(session_id)  # a driver that releases keys can outlast its session
        return (known and known.last_tab) or 0

    def record_tab(self, session_id: str, number: int) -> None:
        self.stored.sessions[session_id].last_tab = max(number, self.last_tab(session_id))
        self.save()

    def next_ref_prefix(self, in_use: Collection[str]) -> str:
        prefix = REF_PREFIXES[self.stored.prefixes_given % len(REF_PREFIXES)]
        self.stored.prefixes_given += 1
        self.save()
        while prefix in in_use:
            prefix += "z"
        return prefix
