"""Bounded replies. What does not fit is read only when its cursor is used."""

import itertools
from collections.abc import AsyncIterator, Iterable

from msgspec import Struct

from ..common.backend import WindowKey, stale

REPLY_BYTES_MAX = 10_000
CURSORS_MAX = 32


class Rest(Struct, frozen=True):
    window: WindowKey
    first: str
    lines: AsyncIterator[str]
    is_clipboard: bool


async def each_of(lines: Iterable[str]) -> AsyncIterator[str]:
    for line in lines:
        yield line


class Pages:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._rests: dict[str, Rest] = {}

    def void(self) -> None:
        self._rests.clear()

    def find(self, cursor: str) -> Rest:
        if cursor not in self._rests:
            raise stale("That cursor is used up, or the window has been acted on since.")
        return self._rests[cursor]

    def drop(self, window: WindowKey) -> None:
        self._rests = {cursor: rest for cursor, rest in self._rests.items() if rest.window != window}

    async def resume(self, cursor: str, head: str) -> str:
        rest = self._rests.pop(cursor)
        return await self.fill(rest.window, [head, rest.first], rest.lines, rest.is_clipboard)

    async def fill(
        self, window: WindowKey, head: list[str], lines: AsyncIterator[str], is_clipboard: bool = False
    ) -> str:
        page = list(head)
        size = sum(len(line.encode()) + 1 for line in page)
        async for line in lines:
            size += len(line.encode()) + 1
            if size > REPLY_BYTES_MAX:
                if len(self._rests) >= CURSORS_MAX:
                    del self._rests[next(iter(self._rests))]
                cursor = f"c{next(self._numbers)}"
                self._rests[cursor] = Rest(window, line, lines, is_clipboard)
                page.append(f'… more below: desktop_observe cursor="{cursor}"')
                break
            page.append(line)
        return "\n".join(page)
