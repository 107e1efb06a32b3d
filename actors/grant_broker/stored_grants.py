"""Approvals given for always, in grants.json."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ...protocol.errors import Refusal
from ...protocol.grants import Grant
from ...protocol.home.paths import write_atomically
from ...protocol.messages.broker import Granted
from .session_grants import new_id


class _Entry(Struct):
    id: str
    grant: Grant
    scope: str


class _File(Struct):
    v: Literal[1]
    grants: list[_Entry]


class StoredGrants:
    """Reads the file each time, so that repairing it takes effect at once. An unreadable file is never replaced."""

    def __init__(self, path: Path) -> None:
        self.problem: str | None = None
        self._path = path

    def live(self) -> list[Granted]:
        return [Granted(entry.id, entry.grant, entry.scope, "always") for entry in self._read()]

    def covers(self, grant: Grant, scope: str) -> bool:
        return any((entry.grant, entry.scope) == (grant, scope) for entry in self._read())

    def give(self, grants: tuple[Grant, ...], scope: str) -> None:
        new = [_Entry(new_id("g"), grant, scope) for grant in grants if not self.covers(grant, scope)]
        self._write(self._read() + new)

    def revoke(self, grant_id: str) -> None:
        self._write([entry for entry in self._read() if entry.id != grant_id])

    def _read(self) -> list[_Entry]:
        self.problem = None
        try:
            return msgspec.json.decode(self._path.read_text(encoding="utf-8-sig"), type=_File).grants
        except FileNotFoundError:
            return []
        except (OSError, ValueError) as error:
            self.problem = f"{self._path} cannot be read ({error}), so its grants do not apply. Repair or delete it."
            return []

    def _write(self, entries: list[_Entry]) -> None:
        if self.problem:
            raise Refusal("INTERNAL", self.problem)
        try:
            write_atomically(self._path, msgspec.json.format(msgspec.json.encode(_File(1, entries))) + b"\n")
        except OSError as error:
            raise Refusal("INTERNAL", f"{self._path} cannot be written ({error.strerror}); it is unchanged.") from None
