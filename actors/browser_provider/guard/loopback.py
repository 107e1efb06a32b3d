"""Keeps public pages from sending requests to this computer.

A browser does that by itself, but not for a page that came through a proxy, as names do with Reins's own.
"""

from collections import deque
from collections.abc import Iterable

from ....protocol.urls import Origin
from ..backends.base import Backend
from ..driver.traffic import Request
from ..policy.approvals import Approvals
from ..policy.origins import origin_in

NAVIGATIONS_KEPT_MAX = 100

# Over https, another name leads nowhere on this computer without a certificate for it.
_MAY_BE_LOOPBACK = ("http://*", "https://*localhost*", "https://*127.*", "https://[*")


class LoopbackGuard:
    """It is on only while a public page is open, because pausing requests slows local pages and their uploads."""

    def __init__(self, backend: Backend, approved: Approvals) -> None:
        self.is_on = False
        self._backend = backend
        self._policy = backend.policy
        self._approved = approved
        self._navigations: deque[Request] = deque(maxlen=NAVIGATIONS_KEPT_MAX)

    def _is_due_for(self, origin: Origin) -> bool:
        """Whether a page from this origin must start it."""
        policy = self._policy
        is_needed = self._backend.has_proxy and policy.asks_for_site and not policy.has_lists
        return is_needed and self._may_be_public(origin)

    def note_navigation(self, request: Request) -> None:
        self._navigations.append(request)

    def adjust(self, origin: Origin, open_urls: Iterable[str]) -> bool:
        """As this origin is connected to, opened or read. Returns whether the patterns have changed."""
        was_on = self.is_on
        if not was_on:
            self.is_on = self._is_due_for(origin)
        elif not self._may_be_public(origin):
            coming = [
                one for one in self._navigations if not (one.failure or one.is_redirected) and one.took_ms is None
            ]
            urls = [*(one.url for one in coming), *open_urls]
            self.is_on = any(map(self._may_be_public, filter(None, map(origin_in, urls))))
        return self.is_on != was_on

    def _may_be_public(self, origin: Origin) -> bool:
        return self._policy.networks.of(origin.host) in ("public", None)

    def patterns(self) -> list[dict[str, str]]:
        return [{"urlPattern": url} for url in _MAY_BE_LOOPBACK if self.is_on]

    def stops(self, origin: Origin, headers: dict[str, str], tab_url: str) -> bool:
        """A page can withhold its address but not forge it, and sends an Origin with all but a GET it cannot read."""
        if not self.is_on or self._policy.networks.of(origin.host) != "loopback":
            return False
        signs = (headers.get("Origin", ""), headers.get("Referer", ""), tab_url)
        if (sender := next(filter(None, map(origin_in, signs)), None)) is None:
            return "Origin" in headers
        network = self._policy.networks.of(sender.host)
        return not (network == "loopback" or (network == "private" and sender in self._approved))
