"""Where long readings go on."""

from typing import NamedTuple

from .document import Document

CURSORS_KEPT_MAX = 100


class Unread(NamedTuple):
    """Something still to be read: a document from its start, a scope in it, or the rest of an earlier reading."""

    document: Document
    reading: int | None = None
    scope: int | None = None


class Cursor(NamedTuple):
    tab_id: int
    parts: tuple[Unread, ...]  # the last comes first
    markdown: bool


class Cursors(dict[str, Cursor]):
    _count = 0

    def keep(self, cursor: Cursor) -> str:
        self._count += 1
        self.pop(f"c{self._count - CURSORS_KEPT_MAX}", None)
        self[name := f"c{self._count}"] = cursor
        return name
