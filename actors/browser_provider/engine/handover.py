"""While a session is stopped or taken over, its pages are the person's: their keys, clipboard and prompts work."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio
from playwright.async_api import BrowserContext, Error

from ..backends.base import Backend
from ..bridge import start, wait
from .tab import Tab
from .world import hook_command


class Handover:
    def __init__(self, backend: Backend, tabs: dict[int, Tab]) -> None:
        self._backend = backend
        self._tabs = tabs
        self._undo: list[Callable[[], Awaitable[None]]] = []
        self._turn = trio.Lock()

    async def set(self, context: BrowserContext | None, to_person: bool) -> None:
        command = hook_command("held", to_person)
        self._backend.give_input(to_person)
        async with self._turn:
            with suppress(Error):  # the browser has gone
                while self._undo:
                    await wait(self._undo.pop()())
            with suppress(Error):
                if context and to_person:  # for the documents that are yet to come
                    self._undo.append((await wait(context.add_init_script(command))).close)
            for tab in self._tabs.values():
                if to_person:
                    tab.chooser.stop_intercepting()
                for frame in tab.page.frames:
                    start(frame.evaluate(command))
