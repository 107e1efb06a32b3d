"""Remarks on the requests that failed and the errors that were thrown during an action."""

import time
from collections.abc import Callable

from ....protocol.observations import Remark
from ..driver.page import Page
from ..driver.traffic import Request
from ..policy.shown_text import logged

REMARKED_MAX = 2  # errors, and as many requests, in an action's reply
REMARK_CHARS = 160


class Failures:
    def __init__(self, page: Page, may_show: Callable[[str], bool]) -> None:
        self._page = page
        self._may_show = may_show
        self._idle_since = 0.0

    def during_action(self, began_at: float) -> list[Remark]:
        """What also went wrong just before the action is the page's own doing."""
        since, self._idle_since = self._idle_since, time.time()
        recent = [one for one in self._page.console.errors if one.at >= since and self._may_show(one.url)]
        errors = [(one.at, one.text.partition("\n")[0]) for one in recent]
        fetches = [one for one in self._page.traffic.main if one.at >= since and _is_failed_fetch(one)]
        usual = {text for at, text in errors if at < began_at}
        usual |= {_endpoint(one) for one in fetches if one.at < began_at}
        thrown = list(dict.fromkeys(text for _, text in errors if text not in usual))
        failed = {_endpoint(one): one for one in fetches if _endpoint(one) not in usual and self._may_show(one.url)}
        remarks = [f"request failed: {outcome_line(one, REMARK_CHARS)}" for one in [*failed.values()][:REMARKED_MAX]]
        if len(failed) > REMARKED_MAX:
            remarks[-1] += f", and {len(failed) - REMARKED_MAX} more in browser_network_log"
        remarks += [f"uncaught error: {logged(text, REMARK_CHARS)}" for text in thrown[:REMARKED_MAX]]
        if len(thrown) > REMARKED_MAX:
            remarks[-1] += f", and {len(thrown) - REMARKED_MAX} more in browser_console"
        return [*map(Remark, remarks)]


def outcome_line(request: Request, url_chars: int) -> str:
    result = request.failure or "pending" if request.status is None else request.status
    return f"{request.method[:20]} {logged(request.url, url_chars)} {result}"


def _is_failed_fetch(request: Request) -> bool:
    """Pages cancel requests as a matter of course, and the network guard reports those that it blocks."""
    if request.kind == "document":
        return False
    if request.status is not None:
        return request.status >= 400
    return bool(request.failure) and not (request.failure.is_aborted or request.failure.is_blocked)


def _endpoint(request: Request) -> str:
    return f"{request.method} {request.url.partition('?')[0]}"
