"""What the browser reports of a tab's requests and uncaught errors. Nothing is looked at until a call asks."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from playwright.async_api import Error, Request

from ..engine.tab import Tab
from .excerpts import logged

REQUESTS_KEPT_MAX = 500  # of each kind, so that a page's images cannot push out its fetches
ERRORS_KEPT_MAX = 100
ERROR_CHARS_MAX = 10_000
REMARKED_MAX = 2  # errors, and as many requests, in an action's reply
REMARK_CHARS = 160

_MAIN_TYPES = frozenset({"document", "fetch", "xhr", "eventsource"})


class Logged(NamedTuple):
    id: int
    at: float
    request: Request
    document: int


class Uncaught(NamedTuple):
    at: float
    text: str
    url: str
    document: int


class TabLog:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._idle_since = 0.0
        self.main: deque[Logged] = deque(maxlen=REQUESTS_KEPT_MAX)
        self.assets: deque[Logged] = deque(maxlen=REQUESTS_KEPT_MAX)
        self.errors: deque[Uncaught] = deque(maxlen=ERRORS_KEPT_MAX)
        self._numbers = itertools.count(1)

    def add_request(self, request: Request) -> None:
        kept = self.main if request.resource_type in _MAIN_TYPES else self.assets
        kept.append(Logged(next(self._numbers), time.time(), request, self._tab.documents))

    def add_error(self, error: Error) -> None:
        text = (error.stack or error.message)[:ERROR_CHARS_MAX]
        self.errors.append(Uncaught(time.time(), text, self._tab.url, self._tab.documents))

    def troubles(self, began_at: float, may_show: Callable[[str], bool]) -> list[str]:
        """Remarks on what went wrong during an action. What also went wrong just before it is the page's own doing."""
        since, self._idle_since = self._idle_since, time.time()
        errors = [(one.at, one.text.partition("\n")[0]) for one in self.errors if one.at >= since and may_show(one.url)]
        fetches = [(one.at, one.request) for one in self.main if one.at >= since and _is_failed_fetch(one.request)]
        usual = {text for at, text in errors if at < began_at}
        usual |= {_endpoint(request) for at, request in fetches if at < began_at}
        thrown = list(dict.fromkeys(text for _, text in errors if text not in usual))
        failed = {_endpoint(one): one for _, one in fetches if _endpoint(one) not in usual and may_show(one.url)}
        remarks = [f"request failed: {outcome_line(one, REMARK_CHARS)}" for one in [*failed.values()][:REMARKED_MAX]]
        if len(failed) > REMARKED_MAX:
            remarks[-1] += f", and {len(failed) - REMARKED_MAX} more in browser_network_log"
        remarks += [f"uncaught error: {logged(text, REMARK_CHARS)}" for text in thrown[:REMARKED_MAX]]
        if len(thrown) > REMARKED_MAX:
            remarks[-1] += f", and {len(thrown) - REMARKED_MAX} more in browser_console"
        return remarks


def has_failed(request: Request) -> bool:
    return bool(request.failure or ((response := request.existing_response) and response.status >= 400))


def outcome_line(request: Request, url_chars: int) -> str:
    response = request.existing_response
    result = response.status if response else request.failure or "pending"
    return f"{request.method[:20]} {logged(request.url, url_chars)} {result}"


def _is_failed_fetch(request: Request) -> bool:
    """Pages cancel requests as a matter of course, and the fence speaks for those that it blocks."""
    if request.resource_type == "document":
        return False
    if response := request.existing_response:
        return response.status >= 400
    failure = request.failure or ""
    return bool(failure) and "ABORTED" not in failure and "BLOCKED_BY_CLIENT" not in failure


def _endpoint(request: Request) -> str:
    return f"{request.method} {request.url.partition('?')[0]}"


class Logs:
    def __init__(self) -> None:
        self.of: dict[Tab, TabLog] = {}

    def watch(self, tab: Tab) -> None:
        def forget(_: object) -> None:
            self.of.pop(tab, None)

        log = self.of[tab] = TabLog(tab)
        tab.page.on("request", log.add_request)
        tab.page.on("pageerror", log.add_error)
        tab.page.on("close", forget)
