"""File choosers. One that the agent's click opens is held here instead of appearing on the person's screen."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import trio
from playwright.async_api import FileChooser

if TYPE_CHECKING:
    from .tab import Tab

OPENED = "a file chooser opened; browser_upload_file without a target answers it"
OPENING_S = 2
# A page may open a chooser for 5 s after a click. Then the window's own chooser works again, for the person.
LINGER_S = 6


class Chooser:
    """Of one tab."""

    def __init__(self, tab: "Tab") -> None:
        self._tab = tab
        self._opened: FileChooser | None = None
        self._commits = 0
        self._is_listening = False
        self._release: asyncio.TimerHandle | None = None

    @property
    def opened(self) -> FileChooser | None:
        return self._opened if self._commits == self._tab.commits else None

    async def await_opening(self) -> None:
        with trio.move_on_after(OPENING_S):
            await self._tab.until(lambda: self.opened)

    def take(self) -> FileChooser | None:
        opened, self._opened = self.opened, None
        self._tab.notices.withdraw("chooser")
        return opened

    @contextmanager
    def intercepting(self, has_window: bool) -> Iterator[None]:
        if self._release:
            self._release.cancel()
        if not self._is_listening:
            self._is_listening = True
            self._tab.page.on("filechooser", self._on_opened)
        try:
            yield
        finally:
            if has_window:
                self._release = asyncio.get_running_loop().call_later(LINGER_S, self.stop_intercepting)

    def stop_intercepting(self) -> None:
        if self._is_listening:
            self._is_listening = False
            self._tab.page.remove_listener("filechooser", self._on_opened)

    def _on_opened(self, chooser: FileChooser) -> None:
        self.take()
        self._opened, self._commits = chooser, self._tab.commits
        self._tab.notices.add(OPENED, "chooser")
        self._tab.wake()
