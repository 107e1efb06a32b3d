"""Playwright's own Node process."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psutil
from playwright.async_api import Playwright, async_playwright

from ....protocol.home.paths import Home
from .bridge import Sent, wait

# It only passes messages on, and its default heaps keep 15 MB that it never uses again.
_SMALL_HEAPS = {"NODE_OPTIONS": "--max-semi-space-size=2", "MALLOC_ARENA_MAX": "1"}


class PlaywrightProcess:
    def __init__(self, playwright: Playwright) -> None:
        self.chromium = playwright.chromium
        self._playwright = playwright
        self._processes = psutil.Process().children()

    def probe(self) -> Sent[None]:
        """A call that involves no browser."""

        async def ask() -> None:
            await (await self._playwright.request.new_context()).dispose()

        return Sent(ask())

    def exit_if_dead(self) -> None:
        """Without it this actor can do nothing. The supervisor replaces the actor, and says what was lost."""
        for process in self._processes:
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    return
        os._exit(1)


@asynccontextmanager
async def open_playwright() -> AsyncIterator[PlaywrightProcess]:
    os.environ.update(_SMALL_HEAPS, NODE_COMPILE_CACHE=str(Home().node_cache))
    playwright = await wait(async_playwright().start())
    try:
        yield PlaywrightProcess(playwright)
    finally:
        await wait(playwright.stop())
