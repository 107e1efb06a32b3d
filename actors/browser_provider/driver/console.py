"""A page's console messages and uncaught errors."""

import time
from collections import deque
from typing import NamedTuple

from playwright import async_api as playwright

from .bridge import wait
from .navigation import Navigation

ERRORS_KEPT_MAX = 100
ERROR_CHARS_MAX = 10_000


class UncaughtError(NamedTuple):
    at: float
    text: str
    url: str  # of the tab at the time
    document: int


class ConsoleMessage(NamedTuple):
    is_current: bool  # of the document that the tab shows now
    at: float
    kind: str
    text: str
    url: str = ""
    line: int = 0


class ConsoleLog:
    def __init__(self, page: playwright.Page, navigation: Navigation) -> None:
        self.errors: deque[UncaughtError] = deque(maxlen=ERRORS_KEPT_MAX)
        self._page = page
        self._navigation = navigation
        page.on("pageerror", self._on_error)

    def _on_error(self, error: playwright.Error) -> None:
        text = (error.stack or error.message)[:ERROR_CHARS_MAX]
        self.errors.append(UncaughtError(time.time(), text, self._navigation.url, self._navigation.documents))

    async def messages(self) -> list[ConsoleMessage]:
        """Playwright keeps the last 200 by itself. Listening for each would slow every step on a talkative page."""
        messages = await wait(self._page.console_messages(filter="all"))
        current = await wait(self._page.console_messages(filter="since-navigation"))
        seen = {(message.timestamp, message.text) for message in current}
        earlier = [message for message in messages if (message.timestamp, message.text) not in seen]
        return [
            ConsoleMessage(is_current, one.timestamp / 1000, one.type, one.text, place["url"], place["lineNumber"])
            for is_current, group in ((False, earlier), (True, current))
            for one in group
            if (place := one.location)
        ]
