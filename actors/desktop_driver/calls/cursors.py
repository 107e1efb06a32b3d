"""Bounded replies. What does not fit is read only when its cursor is used."""

import itertools
from collections.abc import AsyncIterator

from msgspec import Struct

from ....protocol.observations import Item, Observation, Omission
from ...runtime.rendering import size_of
from ..common.backend import WindowKey, stale

REPLY_BYTES_MAX = 10_000
CURSORS_MAX = 32


class Unread(Struct, frozen=True):
    window: WindowKey
    first: Item
    rest: AsyncIterator[Item]
    is_clipboard: bool


class Cursors:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._unread: dict[str, Unread] = {}

    def clear(self) -> None:
        self._unread.clear()

    def find(self, cursor: str) -> Unread:
        if cursor not in self._unread:
            raise stale("That cursor is used up, or the window has been acted on since.")
        return self._unread[cursor]

    def drop(self, window: WindowKey) -> None:
        self._unread = {cursor: each for cursor, each in self._unread.items() if each.window != window}

    async def resume(self, reply: Observation, cursor: str) -> Observation:
        unread = self._unread.pop(cursor)
        reply.items.append(unread.first)
        return await self.fill(reply, unread.window, unread.rest, unread.is_clipboard)

    async def fill(
        self, reply: Observation, window: WindowKey, items: AsyncIterator[Item], is_clipboard: bool = False
    ) -> Observation:
        size = size_of(filter(None, [reply.header, *reply.items]))
        async for item in items:
            size += size_of([item])
            if size > REPLY_BYTES_MAX:
                if len(self._unread) >= CURSORS_MAX:
                    del self._unread[next(iter(self._unread))]
                cursor = f"c{next(self._numbers)}"
                self._unread[cursor] = Unread(window, item, items, is_clipboard)
                reply.items.append(Omission("more below: desktop_observe", cursor))
                break
            reply.items.append(item)
        return reply
