"""Notices a frozen browser, or a frozen Playwright, which would otherwise make every later call time out."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from . import timing
from .engine.browser import Browser

CHECKS_MISSED_MAX = 4

log = logging.getLogger(__name__)


class Liveness:
    """Checks only while a call is slow, so it costs an idle session and a quick step nothing."""

    def __init__(self, browser: Browser) -> None:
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
            await trio.sleep(timing.BROWSER_CHECK_EVERY_S)
            if self._calls:
                await self._exit_unless_answered()
            else:
                self._called = trio.Event()

    async def _exit_unless_answered(self) -> None:
        """The supervisor then clears this actor's processes, and tells the next call what was lost."""
        connection, backend = self._browser.connection, self._browser.backend
        # Neither question involves a page, so a stuck page or an open dialog does not count.
        probe = (connection if connection and backend.owns_browser else backend.process).probe()
        for _ in range(CHECKS_MISSED_MAX):
            await trio.sleep(timing.BROWSER_CHECK_EVERY_S)
            if probe.is_done:
                return
        log.warning("the browser or Playwright does not answer")
        os._exit(1)
