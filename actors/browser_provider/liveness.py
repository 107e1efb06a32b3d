"""Notices a frozen browser, or a frozen Playwright, which would otherwise make every later call time out."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import trio
from playwright.async_api import Playwright

from .bridge import start
from .browser import Browser

CHECK_EVERY_S = 2
CHECKS_MISSED_MAX = 4

log = logging.getLogger(__name__)


class Liveness:
    """Checks only while a call is slow, so it costs an idle session and a quick step nothing."""

    def __init__(self, playwright: Playwright, browser: Browser) -> None:
        self._playwright = playwright
        self._browser = browser
        self._calls = 0
        self._called = trio.Event()

    @contextmanager
    def during_call(self) -> Iterator[None]:
        self._calls += 1
        self._called.set()
        try:
            yield
        finally:
            self._calls -= 1

    async def watch(self) -> None:
        while True:
            await self._called.wait()
            await trio.sleep(CHECK_EVERY_S)
            if self._calls:
                await self._exit_unless_answered()
            else:
                self._called = trio.Event()

    async def _exit_unless_answered(self) -> None:
        """The supervisor then clears this actor's processes, and tells the next call what was lost."""
        probe = start(self._probe())
        for _ in range(CHECKS_MISSED_MAX):
            await trio.sleep(CHECK_EVERY_S)
            if probe.done():
                return
        log.warning("the browser or Playwright does not answer")
        os._exit(1)

    async def _probe(self) -> None:
        """Neither question involves a page, so a stuck page or an open dialog does not count."""
        if self._browser.context and self._browser.backend.owns_browser:
            await self._browser.probe()
        else:
            await (await self._playwright.request.new_context()).dispose()
