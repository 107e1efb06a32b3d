"""What the browser reports of a tab's requests and uncaught errors. Nothing is looked at until a tool asks."""

import itertools
import time
from collections import deque
from typing import NamedTuple

from playwright.async_api import Error, Request

from .tab import Tab

REQUESTS_KEPT_MAX = 500  # of each kind, so that a page's images cannot push out its fetches
ERRORS_KEPT_MAX = 100
ERROR_CHARS_MAX = 10_000

_MAIN_TYPES = frozenset({"document", "fetch", "xhr", "eventsource"})


class Logged(NamedTuple):
    id: int
    at: float
    request: Request


class TabLog:
    def __init__(self) -> None:
        self.main: deque[Logged] = deque(maxlen=REQUESTS_KEPT_MAX)
        self.assets: deque[Logged] = deque(maxlen=REQUESTS_KEPT_MAX)
        self.errors: deque[tuple[float, str, str]] = deque(maxlen=ERRORS_KEPT_MAX)
        self._numbers = itertools.count(1)

    def add_request(self, request: Request) -> None:
        kept = self.main if request.resource_type in _MAIN_TYPES else self.assets
        kept.append(Logged(next(self._numbers), time.time(), request))

    def add_error(self, error: Error, url: str) -> None:
        self.errors.append((time.time(), (error.stack or error.message)[:ERROR_CHARS_MAX], url))


class Logs:
    def __init__(self) -> None:
        self.of: dict[Tab, TabLog] = {}

    def watch(self, tab: Tab) -> None:
        def forget(_: object) -> None:
            self.of.pop(tab, None)

        log = self.of[tab] = TabLog()
        tab.page.on("request", log.add_request)
        tab.page.on("pageerror", lambda error: log.add_error(error, tab.url))
        tab.page.on("close", forget)
